"""Instance files read by the workers, and the totals that are all the client learns of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crfrank.cluster.tasks import Cluster, Future, for_workers
from crfrank.errors import InputError
from crfrank.features.column_statistics import ColumnStatistics
from crfrank.features.text import TermCounts
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.labels import usual_spellings
from crfrank.formats.options import TYPED_BY_HAND, ReadOptions
from crfrank.formats.read import read_dataset
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.runtime.files import PathName


class Stretch(NamedTuple):
    """One of so many equal parts of a file's rows."""

    place: int  # of the file among the sources
    part: int
    parts: int
    source: PathName


class Survey(NamedTuple):
    """The totals of one stretch."""

    stretch: Stretch
    blank: Dataset  # no rows, but how they were read, and the names of their features
    sets: Counter[LabelSet]
    statistics: ColumnStatistics
    terms: TermCounts | None


@dataclass(frozen=True, eq=False)
class Shards:
    cluster: Cluster
    held: list[Future]  # per shard, a list of Datasets
    outline: Dataset  # a row without values for each distinct label set
    counts: np.ndarray  # how many rows have each of those sets
    statistics: ColumnStatistics
    terms: TermCounts | None


def read_shards(
    cluster: Cluster, sources: Sequence[PathName], options: ReadOptions | None = None
) -> Shards:
    """A shard for each worker. Every worker must see the files under the same path."""
    options = options or ReadOptions()
    options = replace(options, taxonomy=options.taxonomy and for_workers(options.taxonomy))
    shards = _deal(list(map(for_workers, sources)), len(cluster.workers))
    held, surveys = _read_on_workers(cluster, shards, options)
    reading = _common_reading(surveys)
    if not all(_agrees(survey.blank.reading, reading) for survey in surveys):
        held, surveys = _read_on_workers(cluster, shards, options.like(reading))
    return _merged(cluster, held, surveys, reading)


def _deal(sources: Sequence[PathName], workers: int) -> list[list[Stretch]]:
    """Large files first, each to the smallest shard. Too few files are cut into stretches."""
    parts = math.ceil(workers / len(sources))
    sizes = [Path(source).stat().st_size if Path(source).is_file() else 1 for source in sources]
    shards: list[list[Stretch]] = [[] for _ in range(workers)]
    loads = np.zeros(workers)
    for place in sorted(range(len(sources)), key=lambda place: -sizes[place]):
        for part in range(parts):
            shards[loads.argmin()].append(Stretch(place, part, parts, sources[place]))
            loads[loads.argmin()] += sizes[place] + 1
    return shards


def _read_on_workers(
    cluster: Cluster, shards: list[list[Stretch]], options: ReadOptions
) -> tuple[list[Future], list[Survey]]:
    held = cluster.hold_one_each(_read, [(shard, options) for shard in shards])
    asked = zip(held, shards, strict=True)
    surveys = cluster.results([cluster.beside([part], _survey, shard) for part, shard in asked])
    filled = [part for part, found in zip(held, surveys, strict=True) if found]
    return filled, sorted(chain.from_iterable(surveys), key=lambda survey: survey.stretch[:2])


def _read(shard: list[Stretch], options: ReadOptions) -> list[Dataset]:
    datasets = []
    for _, part, parts, source in shard:
        data = read_dataset(source, options)
        rows = slice(len(data) * part // parts, len(data) * (part + 1) // parts)
        datasets.append(data if parts == 1 else data[rows])
    return datasets


def _survey(datasets: list[Dataset], shard: list[Stretch]) -> list[Survey]:
    surveys = []
    for data, stretch in zip(datasets, shard, strict=True):
        if len(data):
            weights, texts = np.ones(len(data)), data.instances.texts
            statistics = ColumnStatistics.of(data.instances.values, weights)
            terms = None if texts is None else TermCounts.of(texts, weights)[0]
            surveys.append(Survey(stretch, data[:0], Counter(data.gold), statistics, terms))
    return surveys


def _common_reading(surveys: list[Survey]) -> dict[str, Any]:
    """The first file's roles for the columns, and one spelling for each label and category."""
    readings = [survey.blank.reading for survey in surveys]
    labels: Counter[str] = Counter()
    for survey in surveys:
        for label_set, rows in survey.sets.items():
            labels.update(dict.fromkeys(label_set, rows))
    categories = Counter(chain.from_iterable(reading["categories"] for reading in readings))
    common = dict(readings[0])
    is_typed = common["format"] in TYPED_BY_HAND and not common["keep_case"]
    for key, uses in [("labels", labels), ("categories", categories)]:
        names = usual_spellings(uses, [], "the shards").values() if is_typed else uses
        common[key] = sorted(set(names))
    common["roles"] = {}
    for name, role in chain.from_iterable(reading["roles"].items() for reading in readings):
        common["roles"].setdefault(name, role)
    return common


def _agrees(reading: Any, common: dict[str, Any]) -> bool:
    spelled_alike = all(set(reading[key]) <= set(common[key]) for key in ("labels", "categories"))
    return spelled_alike and reading["roles"].items() <= common["roles"].items()


def _merged(
    cluster: Cluster, held: list[Future], surveys: list[Survey], reading: dict[str, Any]
) -> Shards:
    first = surveys[0].blank
    for blank in (survey.blank for survey in surveys):
        if blank.separator != first.separator:
            cause = f"labels are not divided as in {first.source}: say how with --path-separator"
            raise InputError(cause, blank.source)
        if (blank.instances.texts is None) != (first.instances.texts is None):
            raise InputError(f"only one of this file and {first.source} has text", blank.source)
    columns: defaultdict[str, int] = defaultdict(count().__next__)
    places = [
        np.fromiter(map(columns.__getitem__, survey.blank.instances.names or ()), np.intp)
        for survey in surveys
    ]
    statistics = ColumnStatistics.merged([s.statistics for s in surveys], places, len(columns))
    terms = [survey.terms for survey in surveys if survey.terms]
    sets = sum((survey.sets for survey in surveys), Counter[LabelSet]())
    values = sparse.csr_array((len(sets), len(columns)), dtype=np.float32)
    outline = Dataset(
        first.source,
        Instances(values, list(columns), [""] * len(sets) if terms else None),
        range(len(sets)),
        list(sets),
        separator=first.separator,
        taxonomy=tuple(dict.fromkeys(chain.from_iterable(s.blank.taxonomy for s in surveys))),
        reading=reading,
    )
    counts = np.fromiter(sets.values(), float)
    return Shards(
        cluster, held, outline, counts, statistics, TermCounts.merged(terms) if terms else None
    )
