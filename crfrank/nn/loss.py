"""The forest's likelihood as a function that autograd can differentiate."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from crfrank.errors import InputError
from crfrank.forest.forest import Forest
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.likelihood import SetLikelihood


def set_loss(
    scores: torch.Tensor,
    constants: torch.Tensor,
    forest: Forest,
    sets: Sequence[LabelSet],
    row_weights: np.ndarray,
) -> torch.Tensor:
    """Σ weight · -log P(set | scores), for allowable sets that may be partial.

    `scores` is (rows, forest.columns), and `constants` is (forest.n_constants,).
    """
    shapes = (len(sets), forest.columns), (forest.n_constants,), (len(sets),)
    if (given := (tuple(scores.shape), tuple(constants.shape), row_weights.shape)) != shapes:
        raise InputError(
            f"scores, constants and weights must have the shapes {shapes}, not {given}"
        )
    return _SetLoss.apply(scores, constants, SetLikelihood(forest, sets, row_weights))


def to_array(tensor: torch.Tensor) -> np.ndarray:
    """As the kernels take it: float32, contiguous and on the CPU."""
    return tensor.detach().to("cpu", torch.float32).contiguous().numpy()


class _SetLoss(torch.autograd.Function):
    """The pass that gives the loss gives its derivatives too, so `backward` only scales them."""

    @staticmethod
    def forward(
        context: Any, scores: torch.Tensor, constants: torch.Tensor, likelihood: SetLikelihood
    ) -> torch.Tensor:
        rows, of_scores = slice(0, len(scores)), np.empty(scores.shape, np.float32)
        values = to_array(scores), to_array(constants).astype(np.float64)
        loss, of_constants = likelihood(rows, *values, of_scores)
        # Half precision would lose small gradients before a gradient scaler has enlarged them.
        exact = {"dtype": torch.promote_types(scores.dtype, torch.float32), "device": scores.device}
        context.save_for_backward(*(torch.as_tensor(x, **exact) for x in (of_scores, of_constants)))
        context.constants_device = constants.device
        return torch.as_tensor(loss, **exact)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, above: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        of_scores, of_constants = context.saved_tensors
        return above * of_scores, (above * of_constants).to(context.constants_device), None
