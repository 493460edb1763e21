"""Retraining on the decisions so far, in a thread that the page never waits for."""

import threading
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.models.crf import CRFRanker
from crfrank.rows.instances import Instances
from crfrank.web.order import POOL_SIZE, by_margin, rows_except
from crfrank.web.task import AnnotationTask

_FEWEST_TESTED, _FOLDS, _POINTS = 15, 3, 5
# The curve takes many fits, so it is redrawn only once the labels have changed by this factor.
_CURVE_GROWTH = 1.1


class Snapshot(NamedTuple):
    """The decisions at one moment."""

    labels: Mapping[int, LabelSet | None]  # by row, oldest first; None for a skipped row
    taxonomy: Taxonomy
    unchosen: Collection[int]  # the rows that were drawn at random, or that the input had labelled


class AccuracyCurve(NamedTuple):
    points: Sequence[tuple[int, float]] = ()  # labels trained on, and exact match
    tested: int = 0  # rows


@dataclass(frozen=True, eq=False)
class LatestModel:
    """A model, with the features of the rows that the page is likely to show."""

    model: CRFRanker | None = None
    instances: Instances | None = None
    places: Mapping[int, int] = field(default_factory=dict)  # of rows, in `instances`
    most_uncertain: Sequence[int] = ()  # undecided rows, in the order in which to ask for them
    trained_on: int = 0


def refitted(
    ranker: CRFRanker, earlier: CRFRanker | None, instances: Instances, gold: Sequence[LabelSet]
) -> CRFRanker | None:
    """A fit with the ranker's settings. The earlier model, which stays as it is, saves it time.

    None while neither the rows nor the labels' names tell two sets apart.
    """
    is_varied = len(set(map(frozenset, set(gold)))) > 1
    has_texts = instances.texts is not None
    if not (is_varied or (has_texts and len(ranker.taxonomy or ()) > 1)):
        return None
    if (
        earlier
        and has_texts
        and set(earlier.label_names_) <= set(ranker.taxonomy or ()).union(*gold)
    ):
        ranker = copy(earlier).set_params(**ranker.get_params())
    try:
        return ranker.set_params(warm_start=has_texts, n_jobs=1).fit(instances, gold)
    except InputError:
        if is_varied:
            raise
        return None  # the names are no words


class BackgroundTrainer:
    """`latest`, `curve` and `error` are replaced as a whole, so any thread may read them."""

    def __init__(self, task: AnnotationTask, order: Sequence[int]) -> None:
        self.latest, self.curve, self.error = LatestModel(), AccuracyCurve(), ""
        self._task, self._order = task, order
        self._snapshot: Snapshot | None = None
        self._pool_size = self._curve_labels = 0
        self._needs_training = self._is_busy = self._is_stopped = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def retrain(self, snapshot: Snapshot) -> None:
        with self._changed:
            self._snapshot, self._needs_training = snapshot, True
            self._changed.notify_all()

    @property
    def is_training(self) -> bool:
        with self._changed:
            return self._needs_training or self._is_busy

    def features_of(self, row: int, latest: LatestModel) -> Instances | None:
        """None for a row that would have to be parsed first."""
        if latest.instances is not None and row in latest.places:
            return latest.instances[[latest.places[row]]]
        return None if self._task.items.is_concordance else self._task.instances([row], ())

    def wait(self, seconds: float | None = None) -> None:
        """Until the latest snapshot has been trained on."""
        with self._changed:
            self._changed.wait_for(lambda: not self.is_training, seconds)

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        while snapshot := self._next_snapshot():
            try:
                self._train(snapshot)
                self.error = ""
            except Exception as error:  # annotating goes on without proposals
                self.latest, self.error = LatestModel(), f"Training failed: {error}"

    def _next_snapshot(self) -> Snapshot | None:
        with self._changed:
            self._is_busy = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._needs_training or self._is_stopped)
            self._needs_training, self._is_busy = False, not self._is_stopped
            return None if self._is_stopped else self._snapshot

    def _train(self, snapshot: Snapshot) -> None:
        self._pool_size = min(self._pool_size + self._task.rows_at_once, POOL_SIZE)
        pool = list(islice(rows_except(self._order, snapshot.labels), self._pool_size))
        rows = [*pool, *snapshot.labels]
        decided = [row for row, labels in snapshot.labels.items() if labels is not None]
        instances = self._task.instances(rows, decided)
        model = self._fitted(self.latest.model, decided, snapshot)
        most_uncertain = by_margin(model, pool, instances[: len(pool)]) if model and pool else ()
        if model and not self.latest.model:  # compile now, not when the first label is ticked
            model.predict_rows(instances[:1], 2)
            model.predict_rows(instances[:1], 2, known=[model.label_names_[:1]])
        places = {row: place for place, row in enumerate(rows)}
        self.latest = LatestModel(model, instances, places, most_uncertain, len(decided))
        last = self._curve_labels
        if not last / _CURVE_GROWTH < len(decided) < last * _CURVE_GROWTH:
            self.curve, self._curve_labels = self._accuracy_curve(decided, snapshot), len(decided)
        if len(pool) == self._pool_size < POOL_SIZE:
            self._needs_training = True  # for the next part of the pool

    def _fitted(
        self, earlier: CRFRanker | None, rows: Sequence[int], snapshot: Snapshot
    ) -> CRFRanker | None:
        declared = {name: self._task.descriptions.get(name) for name in snapshot.taxonomy.declared}
        gold = [snapshot.labels[row] or () for row in rows]
        settings = {"separator": snapshot.taxonomy.separator, "taxonomy": declared or None}
        model = self._task.ranker().set_params(**settings)
        return refitted(model, earlier, self._task.instances(rows, rows), gold)

    def _accuracy_curve(self, decided: Sequence[int], snapshot: Snapshot) -> AccuracyCurve:
        """Cross-validated on the random rows alone, since the others were chosen as hard."""
        drawn = takewhile(snapshot.labels.__contains__, self._order)
        fair = {*drawn, *snapshot.unchosen}
        tested = [row for row in decided if row in fair]
        if len(tested) < _FEWEST_TESTED:
            return AccuracyCurve()
        points = []
        for size in np.linspace(0, len(decided), _POINTS + 1)[1:].astype(int).tolist():
            hits, sizes = 0, []
            for fold in (tested[start::_FOLDS] for start in range(_FOLDS)):
                if self._is_stopped:
                    return AccuracyCurve()
                training = list(rows_except(decided[:size], set(fold))) or decided[:1]
                model = self._fitted(None, training, snapshot)
                constant = [snapshot.labels[training[0]] or ()] * len(fold)
                features = self._task.instances(fold, training)
                sets = model.predict_sets(features) if model else constant
                gold = (snapshot.labels[row] or () for row in fold)
                hits += sum(set(a) == set(b) for a, b in zip(sets, gold, strict=True))
                sizes.append(len(training))
            points.append((round(sum(sizes) / _FOLDS), hits / len(tested)))
        return AccuracyCurve(points, len(tested))
