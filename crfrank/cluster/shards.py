"""Instance files read by the workers, and the totals that are all the client learns of them."""

import math
from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crfrank.cluster.contradictions import fingerprints, report_contradictions
from crfrank.cluster.tasks import Cluster, Future, for_workers
from crfrank.features.columns.statistics import ColumnStatistics
from crfrank.features.text.terms import TermCounts, Tokens
from crfrank.forest.partial import unknown_in
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.read import whole_table
from crfrank.formats.renames import with_renames
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.schema import ReadOptions, Schema
from crfrank.rows.tables.applying import whole_dataset
from crfrank.rows.tables.inference import infer_schema
from crfrank.rows.tables.merging import check_alike
from crfrank.rows.tables.table import CellTable
from crfrank.runtime.files import PathName
from crfrank.runtime.workers import Workers


class FilePart(NamedTuple):
    """One of several equal parts of a file's rows."""

    place: int  # of the file among the sources
    number: int  # counted from 0
    parts: int
    source: PathName


class PartTotals(NamedTuple):
    """The totals of one part of a file."""

    part: FilePart
    empty: Dataset  # no rows, but how they were read, and the names of their features
    sets: Counter[LabelSet]
    statistics: ColumnStatistics
    terms: TermCounts | None


@dataclass(frozen=True, eq=False)
class Shards:
    cluster: Cluster
    held: list[Future]  # per shard, a list of Datasets
    parts: list[list[FilePart]]  # where each of those comes from
    outline: Dataset  # a row without values for each distinct label set
    counts: np.ndarray  # how many rows have each of those sets
    statistics: ColumnStatistics
    terms: TermCounts | None


def read_shards(cluster: Cluster, sources: Sequence[PathName], **options: Any) -> Shards:
    """A shard for each worker, read with the keywords of `read_dataset`.

    Every worker must see the files under the same path.
    """
    if options.get("taxonomy"):
        options["taxonomy"] = for_workers(options["taxonomy"])
    shards = _assign(list(map(for_workers, sources)), len(cluster.workers))
    chosen = with_renames(ReadOptions(**options))
    tables = cluster.hold_one_each(_read, [(shard, chosen) for shard in shards])
    # Shards are parts of one data set, so a label that one of them never uses raises no question.
    schema = infer_schema(
        _HeldTables(cluster, tables), replace(chosen, unused=chosen.unused or "absent")
    )
    held = [cluster.submit_near([own], _datasets, schema, chosen) for own in tables]
    asked = zip(held, shards, strict=True)
    totals = cluster.results([cluster.submit_near([part], _totals, shard) for part, shard in asked])
    filled = [part for part, found in zip(held, totals, strict=True) if found]
    ordered = sorted(chain.from_iterable(totals), key=lambda total: total.part[:2])
    if len(sources) > 1:
        asked = zip(held, shards, strict=True)
        hashed = [cluster.submit_near([part], _fingerprints, shard) for part, shard in asked]
        cluster.results([cluster.submit_near(hashed, _compare, sources)])
    parts = [shard for shard, found in zip(shards, totals, strict=True) if found]
    return _merged(cluster, filled, parts, ordered)


@dataclass(frozen=True)
class _HeldTables:
    """The files' tables on the workers. A worker decides, so that no row reaches the client."""

    cluster: Cluster
    held: list[Future]

    def gather(self, summarise: Callable[..., Any], decide: Callable[..., Any], *given: Any) -> Any:
        summaries = [
            self.cluster.submit_near([own], _summaries, summarise, given) for own in self.held
        ]
        return self.cluster.results(
            [self.cluster.submit_near(summaries, _decision, decide, given)]
        )[0]


def _summaries(tables: dict[FilePart, CellTable], summarise: Callable[..., Any], given: Any) -> Any:
    """Every part of a file has the whole table, so the first speaks for all."""
    return {p.place: summarise(table, *given) for p, table in tables.items() if not p.number}


def _decision(*arguments: Any) -> Any:
    *shards, decide, given = arguments
    by_place = ChainMap(*shards)
    return decide([by_place[place] for place in sorted(by_place)], *given)


def _assign(sources: Sequence[PathName], workers: int) -> list[list[FilePart]]:
    """Large files first, each to the smallest shard. Too few files are cut into parts."""
    parts = math.ceil(workers / len(sources))
    sizes = [Path(source).stat().st_size if Path(source).is_file() else 1 for source in sources]
    shards: list[list[FilePart]] = [[] for _ in range(workers)]
    loads = np.zeros(workers)
    for place in sorted(range(len(sources)), key=lambda place: -sizes[place]):
        for part in range(parts):
            shards[loads.argmin()].append(FilePart(place, part, parts, sources[place]))
            loads[loads.argmin()] += sizes[place] + 1
    return shards


def _read(shard: list[FilePart], options: ReadOptions) -> dict[FilePart, CellTable]:
    return {part: whole_table(part.source, options) for part in shard}


def _datasets(
    tables: dict[FilePart, CellTable], schema: Schema, options: ReadOptions
) -> list[Dataset]:
    datasets = []
    for (_, part, parts, _), table in tables.items():
        data = whole_dataset(table, schema, options)
        rows = slice(len(data) * part // parts, len(data) * (part + 1) // parts)
        datasets.append(data if parts == 1 else data[rows])
    return datasets


def _totals(datasets: list[Dataset], shard: list[FilePart]) -> list[PartTotals]:
    totals = []
    for data, part in zip(datasets, shard, strict=True):
        if len(data):
            weights, texts = np.ones(len(data)), data.instances.texts
            statistics = ColumnStatistics.of(data.instances.values, weights)
            terms = (
                None if texts is None else TermCounts.of(Tokens.of(texts, Workers(1)), weights)[0]
            )
            totals.append(PartTotals(part, data[:0], Counter(data.gold), statistics, terms))
    return totals


def _fingerprints(datasets: list[Dataset], shard: list[FilePart]) -> list[np.ndarray]:
    return [fingerprints(data, part.place) for data, part in zip(datasets, shard, strict=True)]


def _compare(*arguments: Any) -> None:
    *shards, sources = arguments
    report_contradictions(list(chain.from_iterable(shards)), sources)


def _merged(
    cluster: Cluster, held: list[Future], parts: list[list[FilePart]], totals: list[PartTotals]
) -> Shards:
    first = totals[0].empty
    check_alike([total.empty for total in totals])
    columns: defaultdict[str, int] = defaultdict(count().__next__)
    places = [
        np.fromiter(map(columns.__getitem__, total.empty.instances.names or ()), np.intp)
        for total in totals
    ]
    statistics = ColumnStatistics.merged([t.statistics for t in totals], places, len(columns))
    terms = [total.terms for total in totals if total.terms]
    sets = sum((total.sets for total in totals), Counter[LabelSet]())
    values = sparse.csr_array((len(sets), len(columns)), dtype=np.float32)
    outline = Dataset(
        first.source,
        Instances(values, list(columns), [""] * len(sets) if terms else None),
        [f"those with set {number}: {' + '.join(labels)}" for number, labels in enumerate(sets, 1)],
        list(map(tuple, sets)),
        separator=first.separator,
        taxonomy=tuple(dict.fromkeys(chain.from_iterable(t.empty.taxonomy for t in totals))),
        schema=first.schema,
        unknown=unknown if any(unknown := list(map(unknown_in, sets))) else None,
        ancestors=first.ancestors,
        descriptions=first.descriptions,
    )
    counts = np.fromiter(sets.values(), float)
    return Shards(
        cluster,
        held,
        parts,
        outline,
        counts,
        statistics,
        TermCounts.merged(terms) if terms else None,
    )
