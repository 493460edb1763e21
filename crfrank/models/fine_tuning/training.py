"""Fine-tuning the encoder of fitted CRFs through the forest's loss. It needs torch.

A CRF knows its own training rows too well to leave the encoder anything to learn. So the network
learns the labels by itself, and its scores are then mixed with those of the other features, in the
shares that suit held-out rows. The result is again linear, so prediction needs nothing new.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from threading import Lock

import numpy as np

from crfrank.encoder.span_vectors import SpanVectors
from crfrank.encoder.training import Training
from crfrank.encoder.vectors import Encoder, Spans
from crfrank.errors import InputError, Notice
from crfrank.models.fine_tuning.heads import Heads
from crfrank.models.fine_tuning.task import FineTuned, Task
from crfrank.scoring.folds import inner_folds

_FEWEST_ROWS = 20
_HELD_OUT_PARTS, _MOST_HELD_OUT = 10, 2000  # one row in ten, up to about that many

_training = Lock()  # torch uses every core, and parallel folds would multiply the memory


def fine_tune(
    encoder: Encoder, tasks: Sequence[Task], seed: int
) -> tuple[Encoder, list[FineTuned]]:
    """The encoder, changed to serve all the tasks, and each task's weights to match."""
    spans = Spans.stacked([task.columns.spans for task in tasks])
    with _training:
        vectors = SpanVectors(encoder, spans)
        held_out = _held_out(vectors.rows, tasks, seed)
        heads = Heads(tasks, held_out)
        labels = [(task.rows.gold, task.rescale) for task in tasks]
        identity = encoder, spans.passages, labels, held_out.tolist(), heads.digest()
        before, *checks = Training(vectors, heads, held_out, seed).run(identity)
    frozen = sum(head.frozen_loss for head in heads.each) / len(held_out)
    encoder, losses = replace(encoder, frozen=None), [frozen, *checks]
    if min(checks) >= min(before, frozen):
        message = "fine-tuning did not help on held-out rows, so the encoder stays as it was"
        warnings.warn(message, Notice, stacklevel=2)
        return encoder, [FineTuned(losses, None) for _ in tasks]
    results = [FineTuned(losses, head.solution()) for head in heads.cpu().each]
    return replace(encoder, changes=vectors.layers.changes()), results


def _held_out(with_vectors: np.ndarray, tasks: Sequence[Task], seed: int) -> np.ndarray:
    """Some of the rows, which are numbered through the spans of all tasks. Groups span tasks."""
    if (count := len(with_vectors)) < _FEWEST_ROWS:
        raise InputError(
            f"`fine_tune=True` needs at least {_FEWEST_ROWS} rows with words, but there are {count}"
        )
    gold = [labels for task in tasks for labels in task.rows.gold[: task.size]]
    groups = [group for task in tasks for group in (task.rows.groups or ())[: task.size]]
    parts = max(_HELD_OUT_PARTS, count // len(tasks) // _MOST_HELD_OUT)
    own_groups = [groups[row] for row in with_vectors] if groups else None
    splits = inner_folds([gold[row] for row in with_vectors], parts, seed, own_groups)
    tests = (test for _, test in splits if len(test))
    return with_vectors[min(tests, key=lambda test: abs(len(test) - count / parts))]
