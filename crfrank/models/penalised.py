"""The steps of training that the CRF and one-vs-all share."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from crfrank.errors import InputError
from crfrank.features.text.names import LabelText, without_shared_words
from crfrank.features.vectoriser import TrainingMatrix, Vectoriser
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.linear import Fit, Penalty
from crfrank.learn.shared import LabelFacts
from crfrank.models.learner import Learner, Likelihood
from crfrank.models.linear_ranker import ProbabilisticRanker
from crfrank.models.linear_scorer import LinearScorer
from crfrank.models.parameters import check_choice, check_count, check_number
from crfrank.models.training_rows import TrainingRows
from crfrank.models.tuning.held_out import TrainingSet
from crfrank.models.tuning.tuner import LADDER, TUNING_METRICS, Choices, TuningGoal, TuningMetric
from crfrank.rows.instances import Instances

# Further steps mostly scale the weights up, which the shared weights do better.
_TEXT_TOL = 0.01


class Names(NamedTuple):
    """The labels as texts. Each that has words, or no row, is also one more row of its label."""

    labels: Sequence[LabelText] = ()
    examples: Sequence[str] = ()
    gold: Sequence[LabelSet] = ()


class PenalisedRanker(ProbabilisticRanker):
    usual_l2: ClassVar[float]  # what "auto" is for rows without text
    reads_names = True
    l2: float | Literal["auto"]
    adaptive: bool | float | None
    tune: TuningMetric | None
    precision: float | None
    tol: float | None
    max_iter: int
    l1: float = 0.0
    _has_text: bool  # of the rows of the last fit

    def _labels_with_names(self, counts: Mapping[LabelSet, float]) -> set[str]:
        """Those that have rows, and the others that a text could be matched with."""
        if not self._has_text:
            return set()
        leaves = set(self.label_names_) - self.taxonomy_.inner_labels(self.label_names_)
        return leaves.union(*counts)

    def _names(
        self,
        labels: Sequence[str],
        counts: Mapping[LabelSet, float],
        allows: Callable[[LabelSet], bool],
    ) -> Names:
        paths, have_rows = map(self.taxonomy_.path, labels), set().union(*counts)
        texts = without_shared_words([LabelText.of(p, self._descriptions.get(p)) for p in paths])
        examples = {
            label: str(text)
            for label, text in zip(labels, texts, strict=True)
            if (str(text) or label not in have_rows) and allows((label,))
        }
        if not counts and not any(examples.values()):
            raise InputError("without rows, the labels need names that are words, or descriptions")
        return Names(texts, list(examples.values()), [(label,) for label in examples])

    def _training_set(
        self,
        rows: TrainingRows[Instances],
        names: Names,
        vectoriser: Vectoriser,
        training: TrainingMatrix,
    ) -> TrainingSet:
        added = len(names.gold)
        weight = min(rows.weights.mean(), 1) if len(rows) else 1
        weights = np.append(rows.weights, np.full(added, weight))
        groups = rows.groups and [*rows.groups, *[None] * added]
        with_names = TrainingRows(training.matrix, [*rows.gold, *names.gold], weights, groups)
        return TrainingSet(with_names, added, training.matches, vectoriser.encoder_features)

    @property
    def _is_adaptive(self) -> bool:
        return self.degree == 1 and bool(
            self.scale if self.adaptive is None else self.adaptive is not False
        )

    def _learner(self, likelihood: Likelihood) -> Learner:
        is_rough = (
            self.tol is None and self._has_text and self._is_adaptive and not (self.tune or self.l1)
        )
        return Learner(
            likelihood, self._is_adaptive, _TEXT_TOL if is_rough else self.tol, self.max_iter
        )

    def _goal(self, l1: float = 0.0, tries_l1: bool = False) -> TuningGoal:
        ladder = LADDER if self._has_text else [(self.usual_l2, 1.0)]
        penalties = list(
            dict.fromkeys(
                Penalty(
                    l2 if self.l2 == "auto" else float(self.l2),
                    float(l1),
                    float(
                        adaptivity
                        if self.adaptive is None and self._is_adaptive
                        else self.adaptive or 0
                    ),
                )
                for l2, adaptivity in ladder
            )
        )
        return TuningGoal(self.tune, self.precision, penalties, tries_l1)

    def _solution(
        self, fit: Fit, choices: Choices, label_rows: np.ndarray, encoder: slice
    ) -> tuple[Fit, np.ndarray | None]:
        """The fit under the shared weights, and the weights of the matches."""
        if not choices.shared:
            return fit, None
        facts = LabelFacts.of(label_rows, choices.rarities)
        return choices.shared.applied(fit, facts, encoder), choices.shared.match_weights(facts)

    def _keep(
        self, vectoriser: Vectoriser, fit: Fit, choices: Choices, label_rows: np.ndarray
    ) -> np.ndarray:
        """`fit` has the weights of the features. Returns the constants after the intercepts."""
        fit, match_weights = self._solution(fit, choices, label_rows, vectoriser.encoder_features)
        intercepts, offsets = np.split(fit.constants, [fit.weights.layout.columns])
        match_weights = match_weights if vectoriser.names else None
        self.scorer_ = LinearScorer(vectoriser, fit.weights, intercepts, match_weights)
        self.l2_, _, self.adaptive_ = choices.penalty
        self._record_steps(fit.steps, fit.converged, "raise l2")
        return offsets

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.l2 != "auto":
            check_number("l2", self.l2, 0)
        if self.adaptive is not None and not (
            isinstance(self.adaptive, Real) and 0 <= self.adaptive <= 1
        ):
            raise InputError(
                f"adaptive must be True, False, None or from 0 to 1, not {self.adaptive!r}"
            )
        check_choice("tune", self.tune, (None, *TUNING_METRICS))
        if self.precision is not None:
            check_number("precision", self.precision, 0, above=True, below=1)
        check_count("max_iter", self.max_iter, 1)
        if self.tol is not None:
            check_number("tol", self.tol, 0)
