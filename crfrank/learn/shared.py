"""The few weights that all labels share, fitted on rows that the labels' own weights never saw.

    score = a · (the label's own score) + b · log(its share of the rows) + Σ θ · match

Each kind of match has one θ for all labels, and three by which that varies between them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import scipy
from scipy import sparse

from crfrank.learn.lbfgs import UNIT, Search
from crfrank.learn.linear import Fit
from crfrank.learn.terms import RowLoss
from crfrank.runtime.lanes import aligned_zeros
from crfrank.runtime.workers import Workers, blas_on_one_thread

# The priors' means and deviations. The means serve alone where no rows can be held out.
_SCALE = 0.0, 0.7  # of log a, and of the logarithm of the encoder's factor beside it
_OF_LABELS = np.array([[0, 0, -0.5], [3, 1, 1]])  # of 1, "has no row", and the log of the share
# For each kind of match: of 1, "has no row", log(1 + rows) / 2, and how rare the match is.
_OF_MATCHES = np.array([[3, 1, -0.5, 1], [1, 0, -0.5, 0.5], [2, 1, -0.5, 0.5], [8, 2, -1, 0]])
_MATCH_DEVIATIONS = np.array([1.5, 1, 1.5, 5])[:, None] * [1, 0.7, 0.5, 0.5]
_SIZE_DEVIATION = 1.0
# With no rows: a, the cost of each label in a set, and the kinds' θ without and with an encoder.
_ROWLESS_SCALE, _ROWLESS_COST, _ROWLESS_MATCHES = 0.5, 2.0, ((4, 4, 3, 0), (1, 4, 1, 10))
_TOL, _MOST_STEPS = 1e-4, 50


class LabelFacts(NamedTuple):
    """What the rows of one fit say of each label."""

    of_labels: np.ndarray  # (labels, 3), as in `_OF_LABELS`
    of_matches: np.ndarray  # (kinds · labels, 4), as in `_OF_MATCHES`

    @classmethod
    def of(cls, rows: np.ndarray, rarities: np.ndarray) -> Self:
        """From each label's rows, and from `match_rarities`."""
        shares = (rows + 1) / (rows + 1).sum()
        own = np.column_stack(
            [np.ones(len(rows)), rows == 0, np.log(shares) - shares @ np.log(shares)]
        )
        by_kind = np.tile(np.column_stack([own[:, :2], np.log1p(rows) / 2]), (len(_OF_MATCHES), 1))
        return cls(own, np.column_stack([by_kind, rarities]))


def match_rarities(matches: sparse.csr_array | None, labels: int) -> np.ndarray:
    """A name that is in many texts says little. 0 stands for about 1 text in 50."""
    if matches is None or not matches.shape[0]:
        return np.zeros(len(_OF_MATCHES) * labels)
    return -np.log((matches.sum(axis=0) + 0.5) / (matches.shape[0] + 1)) / 2 - 2


class SharedWeights(NamedTuple):
    scale: float  # a
    encoder_factor: float  # on the scores from an encoder's vectors, beside a
    of_labels: np.ndarray
    of_matches: np.ndarray
    of_sizes: np.ndarray  # added to the constants that follow the intercepts

    @classmethod
    def prior(cls, sizes: int) -> Self:
        return cls.from_vector(_prior(sizes)[0])

    @classmethod
    def without_rows(cls, labels: int, sizes: int, has_encoder: bool) -> Self:
        """For constants of 0, since nothing shows how frequent a label or a size is."""
        of_labels = np.array([-np.log(labels) - _ROWLESS_COST, 0, 0])
        of_matches = np.zeros(_OF_MATCHES.shape)
        of_matches[:, 0] = _ROWLESS_MATCHES[has_encoder]
        return cls(_ROWLESS_SCALE, 1.0, of_labels, of_matches, np.zeros(sizes))

    @classmethod
    def from_vector(cls, vector: np.ndarray) -> Self:
        scales, of_labels, of_matches, of_sizes = np.split(
            vector, np.cumsum([2, 3, _OF_MATCHES.size])
        )
        a, encoder_factor = np.exp(np.clip(scales, -10, 10)).tolist()
        return cls(a, encoder_factor, of_labels, of_matches.reshape(_OF_MATCHES.shape), of_sizes)

    def to_vector(self) -> np.ndarray:
        return np.concatenate(
            [np.log(self[:2]), self.of_labels, self.of_matches.ravel(), self.of_sizes]
        )

    def applied(self, fit: Fit, facts: LabelFacts, encoder: slice) -> Fit:
        """The fit whose scores are these, but for the matches. `encoder` are its features."""
        layout = fit.weights.layout
        factors = np.full(layout.features, self.scale)
        factors[encoder] *= self.encoder_factor
        weights = fit.weights.scaled(factors)
        return fit._replace(
            weights=weights, constants=self.constants(fit.constants, facts, layout.columns)
        )

    def constants(self, own: np.ndarray, facts: LabelFacts, columns: int) -> np.ndarray:
        constants = self.scale * own
        constants[: len(facts.of_labels)] += facts.of_labels @ self.of_labels
        constants[columns : columns + len(self.of_sizes)] += self.of_sizes
        return constants

    def match_weights(self, facts: LabelFacts) -> np.ndarray:
        """float32 (kinds, labels)."""
        by_kind = facts.of_matches.reshape(len(self.of_matches), -1, self.of_matches.shape[1])
        return np.einsum("klf,kf->kl", by_kind, self.of_matches).astype(np.float32)


def add_matches(scores: np.ndarray, matches: sparse.csr_array, weights: np.ndarray) -> None:
    """`weights` are (kinds, labels), and the labels are the first columns of `scores`."""
    rows = np.arange(len(scores)).repeat(np.diff(matches.indptr))
    places = rows * scores.shape[1] + matches.indices % weights.shape[1]
    np.add.at(scores.reshape(-1), places, matches.data * weights.take(matches.indices))


class HeldOutScores(NamedTuple):
    """Some rows under a fit that did not see them."""

    scores: np.ndarray  # float32 (rows, columns), without intercepts
    of_encoder: np.ndarray | None  # the part of those that comes from an encoder's vectors
    constants: np.ndarray
    matches: sparse.csr_array | None
    facts: LabelFacts
    loss: RowLoss


def fit_shared(
    parts: Sequence[HeldOutScores], size_rows: np.ndarray, start: SharedWeights, workers: Workers
) -> tuple[SharedWeights, float]:
    """The most probable shared weights, and the loss under them. `size_rows` have each size."""
    means, deviations = _prior(len(size_rows))
    origin = start.to_vector()

    def evaluate(vector: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
        shared = SharedWeights.from_vector(vector)
        losses, gradients, by_row = zip(
            *workers.run(lambda part: _loss(part, shared), parts), strict=True
        )
        distances = (vector - means) / deviations
        return (
            float(sum(losses) + distances @ distances / 2),
            sum(gradients) + distances / deviations,
            np.vstack(by_row),
        )

    with blas_on_one_thread():
        # The rows' own gradients estimate the Hessian. In its coordinates a few steps are enough.
        first = evaluate(origin)
        hessian = first[2].T @ first[2] + np.diag(deviations**-2)
        sizes = np.arange(len(origin) - len(size_rows), len(origin))
        hessian[sizes, sizes] += size_rows / 2
        basis = scipy.linalg.inv(scipy.linalg.cholesky(hessian))

        def objective(point: np.ndarray, gradient: np.ndarray) -> float:
            value, own, _ = (
                evaluate(origin + basis @ point[: len(origin)]) if point.any() else first
            )
            gradient[: len(origin)] = own @ basis
            return value

        point = aligned_zeros(-(-len(origin) // UNIT) * UNIT)
        scales = aligned_zeros(len(point)) + np.float32(1)
        minimum = Search(objective, point, scales, workers).run(_TOL, _MOST_STEPS)
    return SharedWeights.from_vector(origin + basis @ point[: len(origin)]), minimum.value


def _prior(sizes: int) -> tuple[np.ndarray, np.ndarray]:
    means = [_SCALE[0]] * 2, _OF_LABELS[0], _OF_MATCHES.ravel(), np.zeros(sizes)
    deviations = (
        [_SCALE[1]] * 2,
        _OF_LABELS[1],
        _MATCH_DEVIATIONS.ravel(),
        [_SIZE_DEVIATION] * sizes,
    )
    return np.concatenate(means), np.concatenate(deviations)


def _loss(part: HeldOutScores, shared: SharedWeights) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, its gradient, and each row's gradient but for what it has in the offsets."""
    (rows, columns), labels = part.scores.shape, len(part.facts.of_labels)
    scores = part.scores * np.float32(shared.scale)
    if part.of_encoder is not None:
        scores += part.of_encoder * np.float32(shared.scale * (shared.encoder_factor - 1))
    own = scores.copy() if part.matches is not None else scores
    if part.matches is not None:
        add_matches(scores, part.matches, shared.match_weights(part.facts))
    residuals = np.empty_like(scores)
    constants = shared.constants(part.constants, part.facts, columns)
    loss, of_constants = part.loss(slice(0, rows), scores, constants, residuals)

    by_row = np.zeros((rows, len(shared.to_vector())))
    intercepts, offsets = np.split(shared.scale * part.constants, [columns])
    by_row[:, 0] = np.einsum("rc,rc->r", residuals, own) + residuals @ intercepts.astype(np.float32)
    if part.of_encoder is not None:
        by_row[:, 1] = (
            np.einsum("rc,rc->r", residuals, part.of_encoder) * shared.scale * shared.encoder_factor
        )
    by_row[:, 2:5] = residuals[:, :labels] @ part.facts.of_labels.astype(np.float32)
    if (matches := part.matches) is not None:
        at_row = np.arange(rows).repeat(np.diff(matches.indptr))
        kinds, at_label = np.divmod(matches.indices, labels)
        flows = residuals[at_row, at_label] * matches.data
        places, size = at_row * len(_OF_MATCHES) + kinds, rows * len(_OF_MATCHES)
        sums = [
            np.bincount(places, flows * fact.take(matches.indices), size)
            for fact in part.facts.of_matches.T
        ]
        by_row[:, 5 : 5 + _OF_MATCHES.size] = np.column_stack(sums).reshape(rows, -1)
    gradient = by_row.sum(axis=0)
    gradient[0] += of_constants[columns:] @ offsets
    gradient[5 + _OF_MATCHES.size :] = of_constants[columns : columns + len(shared.of_sizes)]
    return loss, gradient, by_row
