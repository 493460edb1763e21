"""What fine-tuning changes in an encoder, and the architectures whose layers it knows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from crfrank.errors import InputError
from crfrank.runtime.state import State, checked_array, expect


class Layer(NamedTuple):
    """The torch modules of a transformer layer that normalises after each of its two halves."""

    query: Any
    key: Any
    value: Any
    attention_output: Any
    attention_norm: Any
    widen: Any
    activation: Any
    narrow: Any
    output_norm: Any


_BERT = Layer(
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "intermediate.intermediate_act_fn",
    "output.dense",
    "output.LayerNorm",
)
_DISTILBERT = Layer(
    "attention.q_lin",
    "attention.k_lin",
    "attention.v_lin",
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.activation",
    "ffn.lin2",
    "output_layer_norm",
)
# Where each model type keeps those modules. MiniLM is a BERT.
FAMILIES = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "camembert": _BERT,
    "electra": _BERT,
    "distilbert": _DISTILBERT,
}


def layers_of(blocks: Any, config: Any, name: str) -> list[Layer]:
    """The modules in a model's list of blocks."""
    kind = config.model_type + (" as a decoder" if getattr(config, "is_decoder", False) else "")
    if kind not in FAMILIES:
        raise InputError(
            f"`fine_tune=True` takes an encoder of the type {', '.join(FAMILIES)}, "
            f"but this one is {kind}. It can still be used frozen",
            name,
        )
    return [Layer(*attrgetter(*FAMILIES[kind])(block)) for block in blocks]


def named_parameters(layers: Mapping[int, Layer]) -> dict[str, Any]:
    """By names such as `11.query.weight`, which no version of transformers can alter."""
    return {
        f"{number}.{part}.{kind}": getattr(module, kind)
        for number, layer in layers.items()
        for part, module in layer._asdict().items()
        if part != "activation"
        for kind in ("weight", "bias")
    }


@dataclass(frozen=True)
class Changes:
    """What is added to the pretrained tensors. Differences are small, so float16 holds them."""

    tensors: Mapping[str, np.ndarray] = field(compare=False, repr=False)
    digest: bytes

    @classmethod
    def of(cls, tensors: Mapping[str, np.ndarray]) -> Self:
        rounded = {name: np.ascontiguousarray(tensors[name], "<f2") for name in sorted(tensors)}
        digest = sha256()
        for name, tensor in rounded.items():
            digest.update(name.encode() + tensor.tobytes())
        return cls(rounded, digest.digest())

    def to_state(self) -> State:
        return dict(self.tensors)

    @classmethod
    def from_state(cls, state: State) -> Self:
        expect(isinstance(state, dict), "changed tensors")
        shapes = {name: (None,) * np.ndim(tensor) for name, tensor in state.items()}
        return cls.of(
            {name: checked_array(state, name, np.float16, shapes[name]) for name in state}
        )
