"""Retraining on the decisions so far, in a thread that the page never waits for."""

import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.web.material import Material
from crfrank.web.order import POOL_SIZE, by_doubt, open_rows

_FEWEST_TESTED, _FOLDS, _POINTS = 15, 3, 5
_CURVE_GROWTH = (
    1.1  # the curve takes many fits, so it is drawn again only after so many more labels
)


class Lesson(NamedTuple):
    """The decisions at one moment."""

    labels: Mapping[int, LabelSet | None]  # by row, oldest first; None for a skipped row
    taxonomy: Taxonomy
    given: Collection[int]  # the rows that the input had labelled


class Curve(NamedTuple):
    points: Sequence[tuple[int, float]] = ()  # labels trained on, and exact match
    tested: int = 0


@dataclass(frozen=True, eq=False)
class Guide:
    """A model, with the features of the rows that the page is likely to show."""

    model: CRFRanker | None = None
    instances: Instances | None = None
    places: Mapping[int, int] = field(default_factory=dict)  # of rows, in `instances`
    doubtful: Sequence[int] = ()
    trained_on: int = 0


class Tutor:
    """`guide`, `curve` and `trouble` are replaced as a whole, so any thread may read them."""

    def __init__(self, material: Material, order: Sequence[int]) -> None:
        self.guide, self.curve, self.trouble = Guide(), Curve(), ""
        self._material, self._order = material, order
        self._lesson: Lesson | None = None
        self._pool_size = self._curve_labels = 0
        self._is_due = self._is_busy = self._is_stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def teach(self, lesson: Lesson) -> None:
        with self._changed:
            self._lesson, self._is_due = lesson, True
            self._changed.notify_all()

    def wait(self) -> None:
        """Until the last lesson is learnt."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._is_due or self._is_busy))

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        while lesson := self._next_lesson():
            try:
                self._learn(lesson)
                self.trouble = ""
            except Exception as error:  # annotating goes on without proposals
                self.guide, self.trouble = Guide(), f"Training failed: {error}"

    def _next_lesson(self) -> Lesson | None:
        with self._changed:
            self._is_busy = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._is_due or self._is_stopped)
            self._is_due, self._is_busy = False, not self._is_stopped
            return None if self._is_stopped else self._lesson

    def _learn(self, lesson: Lesson) -> None:
        self._pool_size = min(self._pool_size + self._material.rows_at_once, POOL_SIZE)
        pool = list(islice(open_rows(self._order, lesson.labels), self._pool_size))
        rows = [*pool, *lesson.labels]
        decided = [row for row, labels in lesson.labels.items() if labels is not None]
        instances = self._material.instances(rows, decided)
        model = self._fitted(decided, lesson)
        doubtful = by_doubt(model, pool, instances[: len(pool)]) if model and pool else ()
        if model and not self.guide.model:  # or else the first tick would wait for the compiler
            model.predict_rows(instances[:1], 2)
            model.predict_rows(instances[:1], 2, known=[model.label_names_[:1]])
        places = {row: place for place, row in enumerate(rows)}
        self.guide = Guide(model, instances, places, doubtful, len(decided))
        if (
            not self._curve_labels / _CURVE_GROWTH
            < len(decided)
            < self._curve_labels * _CURVE_GROWTH
        ):
            self.curve, self._curve_labels = self._traced(decided, lesson), len(decided)
        if len(pool) == self._pool_size < POOL_SIZE:
            self._is_due = True  # for the next part of the pool

    def _fitted(self, rows: Sequence[int], lesson: Lesson) -> CRFRanker | None:
        """None while all rows have one set, since the model would be sure of it."""
        gold = [lesson.labels[row] or () for row in rows]
        if len(set(map(frozenset, set(gold)))) < 2:
            return None
        separator, declared = lesson.taxonomy.separator, lesson.taxonomy.declared or None
        model = self._material.ranker().set_params(separator=separator, taxonomy=declared, n_jobs=1)
        return model.fit(self._material.instances(rows, rows), gold)

    def _traced(self, decided: Sequence[int], lesson: Lesson) -> Curve:
        """Cross-validated on the start of the order, since the other rows were chosen as hard."""
        drawn = takewhile(lesson.labels.__contains__, self._order)
        fair = {*drawn, *lesson.given}
        tested = [row for row in decided if row in fair]
        if len(tested) < _FEWEST_TESTED:
            return Curve()
        points = []
        for size in np.linspace(0, len(decided), _POINTS + 1)[1:].astype(int).tolist():
            hits, sizes = 0, []
            for fold in (tested[start::_FOLDS] for start in range(_FOLDS)):
                if self._is_stopped:
                    return Curve()
                training = list(open_rows(decided[:size], set(fold))) or decided[:1]
                model = self._fitted(training, lesson)
                constant = [lesson.labels[training[0]] or ()] * len(fold)
                features = self._material.instances(fold, training)
                sets = model.predict_sets(features) if model else constant
                gold = (lesson.labels[row] or () for row in fold)
                hits += sum(set(a) == set(b) for a, b in zip(sets, gold, strict=True))
                sizes.append(len(training))
            points.append((round(sum(sizes) / _FOLDS), hits / len(tested)))
        return Curve(points, len(tested))
