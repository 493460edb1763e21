"""The heads under which an encoder is fine-tuned: one for each CRF that it serves."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from crfrank.encoder.training import Head
from crfrank.forest.building import count_sets
from crfrank.learn.likelihood import forest_constants
from crfrank.learn.weights import Weights
from crfrank.models.fine_tuning.task import Solution, Task
from crfrank.nn.loss import set_loss

_LENGTH = 20.0  # of a typical row's components in the head, to suit its learning rate
_EVEN_SHARE, _SHARE_DEVIATION = 0.5, 0.25  # the shares' prior, which matters for few held-out rows


class Heads(Head):
    """Passes each row to the head of its task, and adds up their losses."""

    def __init__(self, tasks: Sequence[Task], held_out: np.ndarray) -> None:
        super().__init__()
        self.bounds = list(pairwise(np.cumsum([0, *(task.size for task in tasks)])))
        self.each = [
            _TaskHead(task, held_out[(held_out >= start) & (held_out < stop)] - start)
            for task, (start, stop) in zip(tasks, self.bounds, strict=True)
        ]
        self.registered = nn.ModuleList(self.each)

    def forward(self, vectors: Tensor, rows: np.ndarray) -> Tensor:
        return torch.stack([head(*own) for head, *own in self._by_task(vectors, rows)]).sum()

    def held_out_loss(self, vectors: Tensor, rows: np.ndarray) -> float:
        return sum(head.held_out_loss(*own) for head, *own in self._by_task(vectors, rows))

    def digest(self) -> bytes:
        return sha256(b"".join(buffer.numpy().tobytes() for buffer in self.buffers())).digest()

    def _by_task(
        self, vectors: Tensor, rows: np.ndarray
    ) -> Iterator[tuple["_TaskHead", Tensor, np.ndarray]]:
        for head, (start, stop) in zip(self.each, self.bounds, strict=True):
            if len(own := np.flatnonzero((rows >= start) & (rows < stop))):
                yield head, vectors[own], rows[own] - start


class _TaskHead(Head):
    """The network's scores are components · weights. It is trained on those alone.

    On held-out rows, they are mixed with the scores of a CRF that has only the other features.
    """

    mean: Tensor
    basis: Tensor
    feature_scores: Tensor  # (held-out rows, columns)
    feature_constants: Tensor
    shares: Tensor  # of the features, and of the network

    def __init__(self, task: Task, held_out: np.ndarray) -> None:
        super().__init__()
        self.task, self.held_out = task, np.sort(held_out)
        rows, columns, forest = task.rows, task.columns, task.forest
        matrix = sparse.csr_array(rows.x)
        is_feature = ~np.isin(np.arange(matrix.shape[1]), [*columns.shared, *columns.copies])
        self.features = sparse.csr_array(matrix @ sparse.diags_array(is_feature.astype("f4")))
        self.row_weights = rows.weights / rows.weights.mean()
        self.placing = _selector(columns.shared, matrix.shape[1]).T
        length = np.linalg.norm((matrix @ self.placing).data) / np.sqrt(task.size)
        self.scale = _LENGTH / (length or 1)

        others = np.setdiff1d(np.arange(len(rows.gold)), held_out)
        self.frozen_loss = float(self._loss(*self._predicted(matrix, others), self.held_out))
        scores, constants = self._predicted(self.features, others)
        self.register_buffer("feature_scores", scores, persistent=False)
        self.register_buffer("feature_constants", constants, persistent=False)
        for name, values in columns.components.to_state().items():
            self.register_buffer(name, _tensor(values), persistent=False)
        self.register_buffer("shares", torch.full((2,), _EVEN_SHARE))
        self.weights = nn.Parameter(torch.zeros(len(columns.shared), forest.columns))
        start = forest_constants(forest, count_sets(rows.gold, rows.weights)).start
        self.constants = nn.Parameter(_tensor(start))

    def forward(self, vectors: Tensor, rows: np.ndarray) -> Tensor:
        return self._loss(self._scores(vectors), self.constants, rows)

    def held_out_loss(self, vectors: Tensor, rows: np.ndarray) -> float:
        """That of the best mixture, whose shares are kept."""
        features = self.feature_scores[np.searchsorted(self.held_out, rows)]
        network = self._scores(vectors)
        if not network.isfinite().all():
            return np.inf

        def loss(shares: Tensor) -> Tensor:
            of_features, of_network, constants = self._mixture(shares, self.feature_constants)
            return self._loss(of_features * features + of_network * network, constants, rows)

        def objective() -> Tensor:
            optimiser.zero_grad()
            value = loss(shares) + ((shares - _EVEN_SHARE) / _SHARE_DEVIATION).square().sum() / 2
            value.backward()
            return value

        shares = torch.full_like(self.shares, _EVEN_SHARE, requires_grad=True)
        optimiser = torch.optim.LBFGS([shares], max_iter=12, line_search_fn="strong_wolfe")
        optimiser.step(objective)
        self.shares.copy_(shares)
        return float(loss(self.shares))

    @torch.no_grad()
    def solution(self) -> Solution:
        """The features are fitted anew, now on all rows."""
        weights, constants = self._fitted(self.features, np.arange(len(self.row_weights)))
        of_features, of_network, all_constants = self._mixture(self.shares, _tensor(constants))
        added = self.placing @ sparse.csr_array(self.scale * self.weights.numpy())
        mixed = sparse.csr_array(float(of_features) * weights + float(of_network) * added)
        return Weights.from_sparse(mixed), all_constants.numpy().astype(np.float64)

    def _scores(self, vectors: Tensor) -> Tensor:
        return self.scale * (vectors - self.mean) @ self.basis @ self.weights

    def _mixture(self, shares: Tensor, constants: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The factors for the features and for the network, and the constants of both together."""
        of_features, of_network = shares
        if not self.task.rescale:
            return torch.ones_like(of_features), of_network, constants
        mixed = of_features * constants + of_network * self.constants.detach()
        return of_features, of_network, mixed

    def _loss(self, scores: Tensor, constants: Tensor, rows: np.ndarray) -> Tensor:
        gold, forest = [self.task.rows.gold[row] for row in rows], self.task.forest
        return set_loss(scores, constants, forest, gold, self.row_weights[rows])

    def _predicted(self, matrix: sparse.csr_array, train: np.ndarray) -> tuple[Tensor, Tensor]:
        """The scores of the held-out rows, and the constants, from a fit on the others."""
        weights, constants = self._fitted(matrix, train)
        return _tensor((matrix[self.held_out] @ weights).toarray()), _tensor(constants)

    def _fitted(
        self, matrix: sparse.csr_array, train: np.ndarray
    ) -> tuple[sparse.csr_array, np.ndarray]:
        weights, constants = self.task.fit(self.task.rows.with_x(matrix)[train])
        return weights.matrix, constants


def _tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _selector(places: np.ndarray, width: int) -> sparse.csr_array:
    """A row for each place, with a 1 there, or with none for -1."""
    (kept,) = np.nonzero(places >= 0)
    return sparse.csr_array((np.ones(len(kept)), (kept, places[kept])), (len(places), width))
