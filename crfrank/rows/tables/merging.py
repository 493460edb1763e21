"""Several files as one dataset, though they were labelled for different labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from crfrank.errors import InputError
from crfrank.rows.dataset import Dataset
from crfrank.rows.stacking import stack_rows
from crfrank.rows.tables.table import CellTable


@dataclass(frozen=True)
class Tables:
    """The training rows of several files, from which one schema is inferred."""

    tables: Sequence[CellTable]

    def gather(self, summarise: Callable[..., Any], decide: Callable[..., Any], *given: Any) -> Any:
        return decide([summarise(table, *given) for table in self.tables], *given)


def check_alike(datasets: Sequence[Dataset]) -> None:
    first = datasets[0]
    for data in datasets:
        if data.separator != first.separator:
            cause = f"labels are not divided as in {first.source}: say how with `path_separator=`"
            raise InputError(cause, data.source)
        if (data.instances.texts is None) != (first.instances.texts is None):
            raise InputError(f"only one of this file and {first.source} has text", data.source)


def merge(datasets: Sequence[Dataset]) -> Dataset:
    """All rows, with features matched by name. Ids that are not unique get their file's name."""
    check_alike(datasets)
    ids = [name for data in datasets for name in data.ids]
    named = [f"{data.source}:{name}" for data in datasets for name in data.ids]
    groups = chain.from_iterable(data.groups or [""] * len(data) for data in datasets)
    unknown = [labels for data in datasets for labels in data.unknown or [()] * len(data)]
    has_groups = any(data.groups for data in datasets)
    return replace(
        datasets[0],
        source=", ".join(data.source for data in datasets),
        instances=stack_rows(data.instances for data in datasets),
        ids=ids if len(set(ids)) == len(ids) else named,
        labels=[tuple(labels) for data in datasets for labels in data.gold],
        groups=[g or name for g, name in zip(groups, named, strict=True)] if has_groups else None,
        taxonomy=tuple(dict.fromkeys(chain.from_iterable(data.taxonomy for data in datasets))),
        unknown=unknown if any(unknown) else None,
        lines=None,
    )
