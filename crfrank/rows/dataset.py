"""What every instance file is read into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from crfrank.errors import InputError
from crfrank.forest.partial import label_set
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.rows.instances import Instances
from crfrank.rows.schema import Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows with their ids, labels and groups. Every method of an estimator takes one as X."""

    source: str  # the file or corpus name, for messages
    instances: Instances
    ids: Sequence[str | int]
    labels: Sequence[LabelSet] | None = None  # in the file's order: the first is the primary one
    groups: Sequence[str] | None = None  # rows of one group stay in one fold
    separator: str | None = "."  # between the steps of a label's path; None for flat labels
    taxonomy: tuple[str, ...] = ()  # the paths of a declared hierarchy
    schema: Schema = field(default_factory=Schema)
    unknown: Sequence[LabelSet] | None = None  # for each row, the labels that are unknown
    lines: Sequence[int] | np.ndarray | None = None  # where each row starts in its file
    ancestors: Mapping[str, LabelSet] = field(default_factory=dict)  # if labels have two parents
    has_ambiguous_blanks: bool = False  # blank label cells may be empty sets or unlabelled rows
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of the paths in `taxonomy`

    def __len__(self) -> int:
        return len(self.instances)

    @property
    def shape(self) -> tuple[int, int]:
        """With this, scikit-learn's splitters select rows by an array of indexes."""
        return self.instances.shape

    def __getitem__(self, rows: Any) -> "Dataset":
        chosen = np.arange(len(self))[rows]

        def pick(column: Sequence[Any] | None) -> Any:
            return None if column is None else [column[row] for row in chosen]

        return replace(
            self,
            instances=self.instances[chosen],
            ids=pick(self.ids),
            labels=pick(self.labels),
            groups=pick(self.groups),
            unknown=unknown if any(unknown := pick(self.unknown) or ()) else None,
            lines=None if self.lines is None else np.asarray(self.lines)[chosen],
        )

    @cached_property
    def gold(self) -> Sequence[LabelSet]:
        """The labels, for work that cannot do without them. Some may be a `PartialSet`."""
        if self.labels is None:
            raise InputError("there are no labels to train on or to score against", self.source)
        if not self.unknown:
            return self.labels
        for row in filter(
            self._is_unlabelled, range(len(self) if self.has_ambiguous_blanks else 0)
        ):
            cause = "this row does not say what its labels are: `blank='unlabelled'` leaves "
            cause += "such rows out, and `blank='empty'` takes a blank for the empty set"
            raise self.error(cause, row)
        return list(map(label_set, self.labels, self.unknown))

    def refuse_unknown(self, reason: str) -> None:
        """Name the first unknown label, for work that needs whole sets."""
        if self.unknown:
            row = next(row for row, labels in enumerate(self.unknown) if labels)
            cause = f"this row does not say whether it has the label {self.unknown[row][0]!r}, "
            raise self.error(f"{cause}and {reason}: mark it 0 or 1, or remove the row", row)

    def error(self, cause: str, row: int) -> InputError:
        if self.lines is None:
            return InputError(f"row {self.ids[row]}: {cause}", self.source)
        return InputError(cause, self.source, int(self.lines[row]))

    def labelled(self) -> "Dataset":
        """Without the rows that say nothing of any label."""
        if not self.unknown or self.has_ambiguous_blanks:
            return self
        return self[[row for row in range(len(self)) if not self._is_unlabelled(row)]]

    def _is_unlabelled(self, row: int) -> bool:
        unknown = self.unknown[row] if self.unknown else ()
        return bool(unknown) and len(unknown) >= len(self.schema.labels)

    def infer_taxonomy(self) -> Taxonomy:
        """How a model will read these labels. Only rows that no reader has seen are examined."""
        if self.separator == self.schema.path_separator:
            return Taxonomy(self.separator or None, self.taxonomy)
        return Taxonomy.infer(self.gold, self.separator, self.taxonomy)

    def coarse_classes(self) -> set[str]:
        taxonomy = self.infer_taxonomy()
        return set(taxonomy.classes(set(taxonomy.declared).union(*set(self.gold))))

    def primary_only(self, taxonomy: Taxonomy | None = None) -> "Dataset":
        """Each row with its first label alone, as for Versley's primary-relation accuracy."""
        self.refuse_unknown("`primary=True` needs its first label")
        taxonomy = taxonomy or self.infer_taxonomy()
        first = [taxonomy.reduce(labels)[:1] for labels in self.gold]
        schema = replace(self.schema, primary=True)
        return replace(self, labels=first, separator=taxonomy.separator, schema=schema)
