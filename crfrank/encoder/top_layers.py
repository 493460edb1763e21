"""A trainable copy of an encoder's top layers."""

from collections.abc import Mapping
from copy import deepcopy
from itertools import chain

import torch
from torch import Tensor, nn

from crfrank.encoder.changes import Changes, Layer, named_parameters

_DROPOUT = 0.1


class TopLayers(nn.Module):
    """Gives what transformers gives, with less work.

    Padding exists only inside attention, and the last layer computes only the wanted positions.
    """

    def __init__(self, pretrained: Mapping[int, Layer], heads: int) -> None:
        super().__init__()
        self.heads, self._pretrained, self._layers = heads, pretrained, deepcopy(dict(pretrained))
        parts = chain.from_iterable(self._layers.values())
        self.parts = nn.ModuleList(part for part in parts if isinstance(part, nn.Module)).float()

    def forward(
        self, states: Tensor, present: Tensor, wanted: Tensor, noise: torch.Generator | None = None
    ) -> Tensor:
        """From (present positions, width) to (wanted positions, width).

        `present` and `wanted` are masks of (chunks, positions). With `noise` there is dropout.
        """
        *lower, last = self._layers.values()
        for layer in lower:
            states = self._apply_layer(layer, states, present, present, noise)
        return self._apply_layer(last, states, present, wanted, noise)

    def changes(self) -> Changes:
        before, after = named_parameters(self._pretrained), named_parameters(self._layers)
        return Changes.of({name: (after[name] - before[name]).numpy(force=True) for name in after})

    def _apply_layer(
        self,
        layer: Layer,
        states: Tensor,
        present: Tensor,
        wanted: Tensor,
        noise: torch.Generator | None,
    ) -> Tensor:
        own = states[wanted[present]]
        attended = nn.functional.scaled_dot_product_attention(
            self._padded(layer.query(own), wanted),
            self._padded(layer.key(states), present),
            self._padded(layer.value(states), present),
            attn_mask=present[:, None, None, :],
        )
        attended = layer.attention_output(attended.transpose(1, 2)[wanted].flatten(1))
        own = layer.attention_norm(own + _dropped(attended, noise))
        transformed = layer.narrow(layer.activation(layer.widen(own)))
        return layer.output_norm(own + _dropped(transformed, noise))

    def _padded(self, values: Tensor, mask: Tensor) -> Tensor:
        """(chunks, heads, positions, width of a head)"""
        padded = values.new_zeros((*mask.shape, values.shape[1])).index_put((mask,), values)
        return padded.unflatten(2, (self.heads, -1)).transpose(1, 2)


def _dropped(values: Tensor, noise: torch.Generator | None) -> Tensor:
    """Torch's own dropout draws from a global generator, which is the user's."""
    if noise is None:
        return values
    kept = torch.rand(values.shape, generator=noise, device=values.device) >= _DROPOUT
    return values * kept / (1 - _DROPOUT)
