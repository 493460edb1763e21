"""A torch module that puts a distribution over label sets on any network's scores."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch

from crfrank.errors import InputError
from crfrank.forest.building import count_sets, forest_for
from crfrank.forest.combinations import Combinations
from crfrank.forest.partial import unknown_in
from crfrank.forest.posterior import Posterior, Ranking
from crfrank.forest.rule_settings import broken_rules, check_classes, checked_rules, rows_that_break
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.learn.likelihood import forest_constants
from crfrank.nn.loss import set_loss, to_array
from crfrank.rows.arrays.known_labels import read_conditions
from crfrank.rows.arrays.labels import LabelForm

_DECODERS = {
    "map": Posterior.most_probable,
    "dice": Posterior.best_expected_dice,
    "mixed": Posterior.mixed,
}


class SetCRF(torch.nn.Module):
    """The output layer for label sets. The network below gives `n_scores` numbers for each row.

    `y` holds the labels of all training rows, in a form that `CRFRanker.fit` takes. With the
    keywords, which are that estimator's too, it settles the allowable sets. The module's own
    parameters are the intercepts of labels, sizes and combinations.

    The kernels run on the CPU. Tensors may be on any device, and results go back there.
    """

    def __init__(
        self,
        y: Any,
        *,
        separator: str | None = ".",
        taxonomy: Sequence[str] | None = None,
        combinations: Combinations = "auto",
        never: Sequence[tuple[str, str]] | None = None,
        requires: Sequence[tuple[str, str]] | None = None,
        inner_labels: str = "own",
    ) -> None:
        super().__init__()
        if inner_labels not in ("own", "below"):
            raise InputError(f"inner_labels must be 'own' or 'below', not {inner_labels!r}")
        self._form, given = LabelForm.read(_untensored(y))
        self.labels, rules = self._form.names, checked_rules(never, requires)
        has_paths = taxonomy or any(isinstance(label, str) for label in self._form.classes)
        tree = Taxonomy.infer(given, separator if has_paths else None, taxonomy)
        settled = tree.settle_unknown(given, self.labels)
        self._settles_unknown, sets = settled != given, tree.reduce_each(settled)
        check_classes(rules, self.labels, tree)
        broken = rows_that_break(rules, sets, range(len(sets)), tree)
        sets = [labels for row, labels in enumerate(sets) if row not in broken]
        if not any(sets):
            raise InputError("no row has a label, so there is nothing to learn")
        counts = count_sets(sets, np.ones(len(sets)))
        self.forest = forest_for(counts, tree, combinations, rules, inner_labels == "own")
        start = forest_constants(self.forest, counts).start
        self.constants = torch.nn.Parameter(torch.as_tensor(start, dtype=torch.float32))

    @property
    def n_scores(self) -> int:
        """One for each label, and then one for each frequent combination."""
        return self.forest.columns

    def loss(
        self, scores: torch.Tensor, y: Any, weights: Any = None, reduction: str = "mean"
    ) -> torch.Tensor:
        """The weighted "mean" or "sum" of -log P(set), without the rows that break a rule."""
        if reduction not in ("mean", "sum"):
            raise InputError(f"reduction must be 'mean' or 'sum', not {reduction!r}")
        self._check_shape(scores)
        sets, forest = self._read_sets(y), self.forest
        weights = np.ones(len(sets)) if weights is None else np.array(_untensored(weights), float)
        if len(sets) != len(scores) or weights.shape != (len(sets),) or not (weights >= 0).all():
            raise InputError(f"each of {len(scores)} rows needs its labels, and no weight below 0")
        broken = broken_rules(forest.allowable.rules, sets, forest.all_labels, forest.taxonomy)
        rows = [row for row, labels in enumerate(sets) if not broken[labels]]
        for row in rows:
            self._check_allowed(sets[row], row)
        kept = [sets[row] for row in rows]
        total = set_loss(scores[rows], self.constants, forest, kept, weights[rows])
        return total if reduction == "sum" else total / (weights[rows].sum() or 1)

    forward = loss

    def decode(self, scores: torch.Tensor, known: Any = None, how: str = "map") -> list[LabelSet]:
        """Each row's set of label names, by the decoder "map", "dice" or "mixed"."""
        if how not in _DECODERS:
            raise InputError(f"how must be 'map', 'dice' or 'mixed', not {how!r}")
        return _DECODERS[how](self._posterior(scores, known))

    def rank(self, scores: torch.Tensor, k: int = 5, known: Any = None) -> list[Ranking]:
        """Each row's `k` most probable sets, as (labels, probability)."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        return self._posterior(scores, known).ranked(k)

    def marginals(self, scores: torch.Tensor, known: Any = None) -> torch.Tensor:
        """(rows, labels): the probability of each label or one below it. It has no gradient."""
        marginals = self._posterior(scores, known).marginals(self.labels)
        return torch.as_tensor(marginals, dtype=scores.dtype, device=scores.device)

    def extra_repr(self) -> str:
        return f"labels={len(self.labels)}, n_scores={self.n_scores}"

    def _posterior(self, scores: torch.Tensor, known: Any) -> Posterior:
        self._check_shape(scores)
        intercepts, offsets = np.split(to_array(self.constants), [self.n_scores])
        values = to_array(scores) + intercepts
        if not np.isfinite(values).all():
            raise InputError("the scores must be finite; to forbid a label, use `known=`")
        known = _untensored(known)
        conditions = read_conditions(known, None, len(values), self.forest, self.labels, {})
        return Posterior(self.forest, values, offsets.astype(np.float64), conditions)

    def _read_sets(self, y: Any) -> list[LabelSet]:
        sets, taxonomy = self._form.read_like(_untensored(y)), self.forest.taxonomy
        if self._settles_unknown:
            sets = taxonomy.settle_unknown(sets, self.labels)
        if new := set(chain.from_iterable(sets)).difference(self.labels):
            raise InputError(f"this SetCRF was not made for the label {min(new)!r}")
        return taxonomy.reduce_each(sets)

    def _check_allowed(self, labels: LabelSet, row: int) -> None:
        is_partial = unknown_in(labels) and set(labels) <= set(self.forest.all_labels)
        if not (is_partial or self.forest.allows(labels)):
            raise InputError(
                f"row {row} has the set {list(labels)}, which is not allowable: "
                "make the SetCRF from all rows, or allow more with `combinations=`"
            )

    def _check_shape(self, scores: torch.Tensor) -> None:
        if scores.ndim != 2 or scores.shape[1] != self.n_scores:
            shape = tuple(scores.shape)
            raise InputError(f"scores must have the shape (rows, {self.n_scores}), not {shape}")


def _untensored(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return to_array(value) if value.is_floating_point() else value.cpu().numpy()
