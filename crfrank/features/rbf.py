"""An RBF kernel as features: each row's similarity to some centres (the Nyström method).

A row x becomes the point z = span · tanh((x - mean) / deviation), and its similarity to a centre c
is exp(-|z - c|²). The tanh tames long tails. The spans give each input back its deviation, in
units of the kernel's width.
"""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import scipy

from crfrank.errors import InputError
from crfrank.learn.products import Matrix
from crfrank.learn.terms import Moments
from crfrank.runtime import limits
from crfrank.runtime.state import State, checked_array, expect
from crfrank.runtime.workers import Workers, blas_on_one_thread, even_tasks

_MOST_INPUTS = 2000
_FEWEST_CENTRES, _MOST_CENTRES = 256, 2000
_MOST_SIMILARITIES = 100_000_000  # training rows times centres
_ROWS_PER_CENTRE = 3
# The squared width is this quantile of the squared distances between rows. In many dimensions
# that is near their median; in few, where a narrower kernel pays, it is far below.
_WIDTH_QUANTILE, _WIDTH_ROWS = 0.1, 1000
_NARROWEST = 0.02  # of their mean: near copies of a few rows must not decide
_LEAST_EIGENVALUE = 1e-6  # as a share of the largest; what is below is rounding
_LEAST_DEVIATION, _LARGEST = 1e-15, 1e15
_PATH_NODES = 24


@dataclass(frozen=True, eq=False)
class RbfFeatures:
    inputs: np.ndarray  # int64, rising: the features that the kernel reads
    means: np.ndarray  # float32 (inputs,), as are the next two
    deviations: np.ndarray
    spans: np.ndarray
    centres: np.ndarray  # float32 (centres, inputs)

    @classmethod
    def fit(cls, matrix: Matrix, numeric: np.ndarray, seed: int | None) -> Self:
        """A kernel on those of the `numeric` features that vary. It sees no labels."""
        rows, random = matrix.shape[0], np.random.default_rng(seed)
        limits.KERNEL_ROWS.check(rows)
        n_centres = np.clip(_MOST_SIMILARITIES // rows, _FEWEST_CENTRES, _MOST_CENTRES)
        sample = matrix[random.permutation(rows)[: _ROWS_PER_CENTRE * n_centres]]
        inputs, values = _varying(sample, numeric)
        if not len(inputs):
            raise InputError(
                '`kernel="rbf"` needs numeric features that vary, or texts and an `encoder=`, '
                "and these rows have neither"
            )
        means, deviations = values.mean(axis=0), values.std(axis=0)
        squashed = np.tanh((values - means) / deviations)
        spans = deviations / squashed.std(axis=0)
        spans /= np.linalg.norm(spans)
        points = random.permutation(np.unique((squashed * spans).astype(np.float32), axis=0))
        with blas_on_one_thread():
            width = _width(points[:_WIDTH_ROWS])
            centres = _group_means(points)
        n_random = max(_FEWEST_CENTRES - len(centres), 0)
        drawn = random.normal(points.mean(axis=0), points.std(axis=0), (n_random, len(inputs)))
        arrays = means, deviations, spans / width, np.vstack([centres, drawn]) / width
        return cls(inputs, *(array.astype(np.float32) for array in arrays))

    def __len__(self) -> int:
        return len(self.centres)

    def feature_names(self) -> list[str]:
        return [f"kernel:{number}" for number in range(len(self))]

    def basis(self) -> np.ndarray:
        """(centres, components), which turns similarities into features to train on.

        Their dot products approximate the kernel, so a penalty on their weights is the kernel's
        own, and they are nearly uncorrelated, so a fit takes few steps.
        """
        with blas_on_one_thread():
            values, vectors = scipy.linalg.eigh(self._similarities(self.centres), driver="evd")
        kept = values > _LEAST_EIGENVALUE * values[-1]
        return vectors[:, kept] / np.sqrt(values[kept])

    def transform(
        self, matrix: Matrix, n_jobs: int | None, basis: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's similarity to each centre, times the `basis` if one is given."""
        rows = matrix.shape[0]
        out = np.empty((rows, len(self) if basis is None else basis.shape[1]), np.float32)

        def run(part: slice) -> None:
            similarities = self._similarities(self._points(matrix[part]))
            out[part] = similarities if basis is None else similarities @ basis

        with Workers(n_jobs) as workers, blas_on_one_thread():
            workers.run(run, even_tasks(rows, rows * self.centres.size, fewest=rows // 1024))
        return out

    def attribute(self, row: Matrix, weights: np.ndarray) -> np.ndarray:
        """Each input's share in how `similarities @ weights` differs from that of a row of zeros.

        These are integrated gradients, along the straight path between the two points.
        """
        start, end = self._points(np.zeros(row.shape, np.float32)), self._points(row)
        nodes, node_weights = np.polynomial.legendre.leggauss(_PATH_NODES)
        path = start + (nodes[:, None] + 1) / 2 * (end - start)
        terms = self._similarities(path) * weights
        gradients = 2 * (terms @ self.centres - terms.sum(axis=1, keepdims=True) * path)
        return (end - start)[0] * (node_weights / 2 @ gradients)

    def _points(self, matrix: Matrix) -> np.ndarray:
        standard = (_dense(matrix[:, self.inputs]) - self.means) / self.deviations
        return self.spans * np.tanh(standard)

    def _similarities(self, points: np.ndarray) -> np.ndarray:
        return np.exp(-_squared_distances(points, self.centres))

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State, features: int) -> Self:
        inputs = checked_array(state, "inputs", np.int64, (None,), below=features)
        means, deviations, spans = (
            checked_array(state, key, np.float32, inputs.shape)
            for key in ("means", "deviations", "spans")
        )
        centres = checked_array(state, "centres", np.float32, (None, len(inputs)))
        expect(centres.size and (np.diff(inputs) > 0).all() and deviations.min() > 0, "kernel")
        expect(max(np.abs(spans).max(), np.abs(centres).max()) < _LARGEST, "kernel")
        return cls(inputs, means, deviations, spans, centres)


def _varying(sample: Matrix, numeric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features that vary most, and their values in float64."""
    variances = Moments.of(sample, np.ones(sample.shape[0])).variances[numeric]
    inputs = np.sort(numeric[np.argsort(-variances, kind="stable")[:_MOST_INPUTS]])
    values = _dense(sample[:, inputs]).astype(np.float64)
    varies = values.std(axis=0) > _LEAST_DEVIATION
    return inputs[varies], values[:, varies]


def _width(points: np.ndarray) -> float:
    squares = _squared_distances(points, points)[np.triu_indices(len(points), 1)]
    return float(np.sqrt(max(np.quantile(squares, _WIDTH_QUANTILE), _NARROWEST * squares.mean())))


def _group_means(points: np.ndarray) -> np.ndarray:
    """The means of disjoint groups: one of these distinct points and the nearest that are left.

    Unlike k-means, this makes no cluster of one row, which would put that row in the model file.
    """
    distances, taken = _squared_distances(points, points), np.zeros(len(points), np.float32)
    groups: list[np.ndarray] = []
    for point in range(len(points)):
        if not taken[point] and len(groups) < len(points) // _ROWS_PER_CENTRE:
            nearest = np.argpartition(distances[point] + taken, _ROWS_PER_CENTRE - 1)
            groups.append(nearest[:_ROWS_PER_CENTRE].copy())
            taken[groups[-1]] = np.inf
    members = points[np.array(groups, np.intp).reshape(-1, _ROWS_PER_CENTRE)]
    means = members.mean(axis=1)
    is_member = np.isclose(members, means[:, None], atol=1e-6).all(axis=2).any(axis=1)
    return means[~is_member]


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = points @ (-2 * others).T
    distances += np.square(points).sum(axis=1, keepdims=True)
    distances += np.square(others).sum(axis=1)
    return np.maximum(distances, 0, out=distances)


def _dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
