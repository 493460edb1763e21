"""Fine-tuning the encoder of a fitted CRF through the forest's loss. It needs torch.

A CRF knows its own training rows too well to leave the encoder anything to learn. So each row is
scored by a CRF that was fitted without it, and the encoder learns to mend such unseen rows.
The result is again linear in the features, so prediction needs nothing new.
"""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from hashlib import sha256
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from crfrank.encoder.span_vectors import SpanVectors
from crfrank.encoder.training import Training
from crfrank.encoder.vectors import Encoder, Spans
from crfrank.errors import InputError, Notice
from crfrank.features.components import Components
from crfrank.forest.building import count_sets
from crfrank.forest.taxonomy import LabelSet
from crfrank.learn.likelihood import likelihood_term
from crfrank.learn.products import Matrix
from crfrank.learn.weights import Weights
from crfrank.nn.loss import set_loss
from crfrank.rows.instances import Instances
from crfrank.runtime.progress import track
from crfrank.runtime.workers import Workers
from crfrank.scoring.folds import inner_folds, inner_groups

if TYPE_CHECKING:
    from crfrank.models.crf import CRFRanker

_FOLDS = 5
_FEWEST_ROWS = 20
_HELD_OUT_PARTS, _MOST_HELD_OUT = 10, 2000  # one row in ten, up to about that many

_training = Lock()  # torch uses every core, and parallel folds would multiply the memory


class Rows(NamedTuple):
    matrix: Matrix
    gold: Sequence[LabelSet]
    weights: np.ndarray
    groups: Sequence[Hashable] | None


class VectorColumns(NamedTuple):
    """How the matrix depends on the encoder. A column of -1 is one that the matrix lacks."""

    encoder: Encoder
    spans: Spans  # what it reads for the first rows; any others have no vector
    components: Components
    shared: np.ndarray  # (components,): the column of each
    copies: np.ndarray  # (kinds, components): their further columns, for rows of one kind
    kinds: np.ndarray  # (rows,)


def fine_tune_on_texts(ranker: "CRFRanker", instances: Instances, rows: Rows) -> None:
    vectoriser = ranker.scorer_.vectoriser
    vectors = vectoriser.vectors
    assert vectors is not None and instances.texts is not None
    shared = np.arange(vectoriser.width - len(vectors), vectoriser.width)
    no_copies = np.full((1, len(shared)), -1), np.zeros(len(instances), int)
    spans = Spans.of_texts(instances.texts)
    columns = VectorColumns(vectors.encoder, spans, vectors.components, shared, *no_copies)
    rows = rows._replace(groups=inner_groups(instances, rows.groups))
    vectoriser.vectors = replace(vectors, encoder=fine_tune(ranker, rows, columns))


def fine_tune(
    ranker: "CRFRanker", rows: Rows, columns: VectorColumns, rescale: bool = True
) -> Encoder:
    """The changed encoder. The ranker, which was fitted on these rows, gets weights to match.

    Without `rescale`, rows that have no vector keep their scores.
    """
    seed = ranker.random_state or 0
    with _training:
        vectors = SpanVectors(columns.encoder, columns.spans)
        held_out = _held_out(vectors.rows, rows, seed)
        head = _Head(ranker, rows, columns, rescale)
        identity = columns.encoder, columns.spans.passages, rows.gold, held_out.tolist()
        losses = Training(vectors, head, held_out, seed).run((identity, rescale, head.digest()))
    ranker.held_out_losses_ = losses
    encoder = replace(columns.encoder, frozen=None)
    if np.nanargmin(losses) == 0:
        message = "fine-tuning did not help on held-out rows, so the encoder stays as it was"
        warnings.warn(message, Notice, stacklevel=2)
        return encoder
    head.cpu().write_into(ranker)
    return replace(encoder, changes=vectors.layers.changes())


def _held_out(with_vectors: np.ndarray, rows: Rows, seed: int) -> np.ndarray:
    if (count := len(with_vectors)) < _FEWEST_ROWS:
        raise InputError(
            f"`fine_tune=True` needs at least {_FEWEST_ROWS} rows with words, but there are {count}"
        )
    gold = [rows.gold[row] for row in with_vectors]
    groups = rows.groups and [rows.groups[row] for row in with_vectors]
    parts = max(_HELD_OUT_PARTS, count // _MOST_HELD_OUT)
    tests = (test for _, test in inner_folds(gold, parts, seed, groups) if len(test))
    return with_vectors[min(tests, key=lambda test: abs(len(test) - count / parts))]


class _Head(nn.Module):
    """scores = factor · rest + components · (weights + added) + intercepts

    `rest` is what the other features give, centred. It, `weights` and `intercepts` come from the
    fold that did not see the row. `factor`, `added` and the forest's constants are trained.
    """

    mean: Tensor
    basis: Tensor
    rest: Tensor  # (rows, columns)
    weights: Tensor  # (folds, kinds, components, columns)
    intercepts: Tensor  # (folds, columns)

    def __init__(
        self, ranker: "CRFRanker", rows: Rows, columns: VectorColumns, rescale: bool
    ) -> None:
        super().__init__()
        matrix, scorer = sparse.csr_array(rows.matrix), ranker.scorer_
        self.forest, self.gold, self.columns = ranker.forest_, rows.gold, columns
        self.row_weights = rows.weights / rows.weights.mean()
        self.is_rest = ~np.isin(np.arange(matrix.shape[1]), [columns.shared, *columns.copies])
        self.mean_row = rows.weights @ matrix / rows.weights.sum()
        mean_scores = self.mean_row @ scorer.weights.matrix
        self.folds = np.zeros(len(rows.gold), int)
        rest = np.zeros((len(rows.gold), ranker.forest_.columns), np.float32)
        weights, intercepts = [], []
        splits = inner_folds(rows.gold, _FOLDS, ranker.random_state or 0, rows.groups)
        for fold, (train, test) in enumerate(track(splits, "fitting folds")):
            fitted = _fitted_weights(ranker, rows, train)
            of_rest = sparse.csr_array(fitted * self.is_rest[:, None])
            self.folds[test] = fold
            rest[test] = (matrix[test] @ of_rest).toarray() - self.mean_row @ of_rest
            weights.append(_rows_of(fitted, columns.shared) + _rows_of(fitted, columns.copies))
            # All folds use the constants of the whole fit, so they need its mean scores too.
            intercepts.append(mean_scores - self.mean_row @ (fitted - of_rest))
        fixed = {"rest": rest, "weights": weights, "intercepts": intercepts}
        for name, values in {**fixed, **columns.components.to_state()}.items():
            self.register_buffer(name, torch.tensor(np.array(values, "f4")), persistent=False)
        self.added = nn.Parameter(torch.zeros(self.weights.shape[2:]))
        self.factor = nn.Parameter(torch.ones(()), rescale)
        constants = torch.tensor(np.append(scorer.intercepts, ranker.offsets_), dtype=torch.float32)
        self.constants = nn.Parameter(constants, rescale)

    def forward(self, vectors: Tensor, rows: np.ndarray) -> Tensor:
        folds, components = self.folds[rows], (vectors - self.mean) @ self.basis
        weights = self.weights[folds, self.columns.kinds[rows]] + self.added
        scores = torch.einsum("rk,rkc->rc", components, weights) + self.factor * self.rest[rows]
        labels = self.forest, [self.gold[row] for row in rows], self.row_weights[rows]
        return set_loss(scores + self.intercepts[folds], self.constants, *labels)

    def digest(self) -> bytes:
        return sha256(b"".join(buffer.numpy().tobytes() for buffer in self.buffers())).digest()

    def write_into(self, ranker: "CRFRanker") -> None:
        scorer, factor, shared = ranker.scorer_, self.factor.item(), self.columns.shared
        before = scorer.weights.matrix
        scaled = before * np.where(self.is_rest, factor, 1)[:, None]
        added = _selector(shared, before.shape[0]).T @ sparse.csr_array(self.added.detach().numpy())
        intercepts, offsets = np.split(self.constants.detach().numpy(), [self.forest.columns])
        intercepts = intercepts + self.mean_row @ (before - scaled)  # `rest` was centred
        weights = Weights.from_sparse(sparse.csr_array(scaled + added))
        ranker.scorer_ = replace(scorer, weights=weights, intercepts=intercepts)
        ranker.offsets_ = offsets.astype(np.float64)


def _fitted_weights(ranker: "CRFRanker", rows: Rows, train: np.ndarray) -> sparse.csr_array:
    """Those of the ranker's forest and settings, from some of the rows."""
    forest, gold, weights = ranker.forest_, [rows.gold[row] for row in train], rows.weights[train]
    with Workers(ranker.n_jobs) as workers:
        term = likelihood_term(forest, rows.matrix[train], gold, weights, workers)
        trainer = ranker._trainer_for(forest, count_sets(gold, weights), term, workers)
        return trainer.fit(ranker.l2_, ranker.l1_).weights.matrix / ranker.temperature_


def _rows_of(matrix: sparse.csr_array, places: np.ndarray) -> np.ndarray:
    """`matrix[places]` as an array, with zeros for -1."""
    chosen = _selector(places.ravel(), matrix.shape[0]) @ matrix
    return chosen.toarray().reshape(*places.shape, matrix.shape[1])


def _selector(places: np.ndarray, width: int) -> sparse.csr_array:
    (kept,) = np.nonzero(places >= 0)
    return sparse.csr_array((np.ones(len(kept)), (kept, places[kept])), (len(places), width))
