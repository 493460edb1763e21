"""What a step of training on shards costs in work and in traffic, and where the two break even."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.measure import Seconds, timed
from benchmarks.sections import Settings
from crfrank import CRFRanker
from crfrank.cluster.connection import connect
from crfrank.cluster.shards import read_shards
from crfrank.cluster.tasks import Cluster
from crfrank.cluster.training import fit_on_shards
from crfrank.formats.read import read_dataset
from crfrank.learn.likelihood import likelihood_term
from crfrank.learn.products import padded
from crfrank.learn.weights import Weights
from crfrank.reports.tables import Table
from crfrank.rows.dataset import Dataset
from crfrank.runtime.workers import Workers, blas_on_one_thread


def cluster(settings: Settings) -> Iterator[Table]:
    start = perf_counter()
    with connect("local") as local:
        workers = len(local.workers)
        fit_on_shards(CRFRanker(), read_shards(local, ["emotions:train"]))
        ready = perf_counter() - start
        names = settings.among(("enron", "tmc2007-500", "goemotions"))
        rows = [[name, *_measured(local, f"{name}:train")] for name in names]
    yield Table(
        f"Training on {workers} worker processes on loopback",
        [
            *("Set", "Rows", "Weights, MB", "Work per step, ms", "Round trip, ms"),
            *("Break-even rows", "Fit here, one thread, s", "Fit on shards, s"),
        ],
        rows,
        f"Starting the workers and a first small fit took {ready:.1f} s.",
    )


def _measured(cluster: Cluster, source: str) -> list[Any]:
    data, shards = read_dataset(source), read_shards(cluster, [source])
    model = CRFRanker(separator=data.separator, taxonomy=data.taxonomy or None, n_jobs=1)
    here, _ = timed(lambda: model.fit(data.instances, data.gold))
    there, _ = timed(lambda: fit_on_shards(model, shards))
    weights = model.scorer_.weights.with_columns(padded(model.forest_.columns))
    work = _seconds_of_work(model, data, weights)
    trip, _ = timed(
        lambda: cluster.ask_each(shards.held, lambda _, sent: sent, weights.values), 1, 20
    )
    saved = work * (1 - 1 / max(len(shards.held), 2))
    even = int(float(f"{len(data) * trip / saved:.2g}"))
    figures = map(Seconds, (weights.values.nbytes / 1e6, 1000 * work, 1000 * trip))
    return [len(data), *figures, even, Seconds(here), Seconds(there)]


def _seconds_of_work(model: CRFRanker, data: Dataset, weights: Weights) -> float:
    """The loss and gradient of all rows on one thread: the part of a step that shards share."""
    matrix = model.scorer_.vectoriser.transform(data.instances)
    gold = list(map(model.taxonomy_.reduce, data.gold))
    term = likelihood_term(model.forest_, matrix, gold, np.ones(len(data)), Workers(1))
    loss = term.loss(weights.layout)
    constants, gradient = np.zeros(model.forest_.n_constants), np.empty_like(weights.values)
    with blas_on_one_thread():
        return timed(lambda: loss(weights.values, constants, gradient))[0]
