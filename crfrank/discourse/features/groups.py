"""Groups of features, and the matrix that they make. Identification and senses share this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crfrank.discourse.text.document import Document
from crfrank.errors import InputError
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features, narrowed

# One connective's features: the name of each group, with what the group extracted.
GroupedFeatures = Iterable[tuple[str, Iterable[str]]]

has_words = attrgetter("words")


class FeatureGroup(NamedTuple):
    """The larger a feature's value, the weaker the penalty on its weight."""

    extract: Callable[..., Iterable[str]]
    needs: Callable[[Document], object]  # the group is left out where this is false
    shared: float  # the value of each feature
    specific: float  # the value of its copy for one connective; 0 makes no copy
    resource: str = ""  # a lexicon or the like that `extract` takes as well


@dataclass(frozen=True)
class FeatureCatalogue:
    """The feature groups of one task."""

    title: str  # for messages
    groups: Mapping[str, FeatureGroup]
    presets: Mapping[str, tuple[str, ...]]  # "all" lists every group, in order
    crossed_group: str | None = None  # holds the copies per connective, if not their own groups

    def named(self, names: str | Iterable[str]) -> tuple[str, ...]:
        """The groups that these names of groups and presets stand for. Commas may join names."""
        chosen = {group for name in split_names(names) for group in self.presets.get(name, [name])}
        if unknown := sorted(chosen.difference(self.presets["all"])):
            known = ", ".join([*self.presets, *self.presets["all"]])
            raise InputError(f"there is no group of {self.title} named {unknown[0]!r}; use {known}")
        if self.crossed_group and not chosen - {self.crossed_group}:
            raise InputError(f"name at least one group of features besides {self.crossed_group}")
        return tuple(group for group in self.presets["all"] if group in chosen)

    def instances(
        self, rows: Iterable[GroupedFeatures], forms: Sequence[str] = (), plain: bool = False
    ) -> Instances:
        """A column `group:feature` for each feature and, given each row's form, their copies.

        With `plain`, every value is 1 and there are no copies.
        """
        counts = from_named_features(
            [f"{group}:{feature}" for group, features in row for feature in features]
            for row in rows
        )
        groups = [self.groups[name.partition(":")[0]] for name in counts.names or ()]
        shared = _with_values(counts, [1.0 if plain else group.shared for group in groups])
        if plain or not forms:
            return shared
        specific = _with_values(counts, [group.specific for group in groups])
        return side_by_side(shared, per_connective(specific, forms, self.crossed_group))


def per_connective(
    instances: Instances, forms: Sequence[str], group: str | None = None
) -> Instances:
    """Each row's values, in columns that only rows of the same connective use.

    The copy of `tense:past` is named `tense:weil&past`, or `crosses:weil&tense:past` if `group`
    is "crosses". A row with an empty form, which is an implicit relation, stays empty.
    """
    matrix, width = sparse.csr_array(instances.values), instances.shape[1]
    numbers = {form: number for number, form in enumerate(dict.fromkeys(forms))}
    if "" in numbers:
        matrix = sparse.diags_array([float(bool(form)) for form in forms], format="csr") @ matrix
    # Pairing column numbers is far quicker than joining two names for every entry.
    form_of_row = np.array([numbers[form] for form in forms], np.int64)
    pairs = np.repeat(form_of_row, np.diff(matrix.indptr)) * width + matrix.indices
    used, columns = np.unique(pairs, return_inverse=True)
    copies = (matrix.data, columns.astype(matrix.indices.dtype), matrix.indptr)
    distinct = list(numbers)
    parts = [(group, name) if group else name.split(":", 1) for name in instances.names or ()]
    names = [
        f"{parts[column][0]}:{distinct[form]}&{parts[column][1]}"
        for form, column in zip((used // width).tolist(), (used % width).tolist(), strict=True)
    ]
    return Instances(sparse.csr_array(copies, (len(forms), len(used))).sorted_indices(), names)


def side_by_side(*parts: Instances) -> Instances:
    """The named columns of the same rows."""
    values = sparse.hstack([sparse.csr_array(part.values) for part in parts], "csr")
    return Instances(values, [name for part in parts for name in part.names or ()])


def split_names(names: str | Iterable[str]) -> list[str]:
    """The names in lower case, from a list or from strings that join them by commas or spaces."""
    joined = names if isinstance(names, str) else " ".join(names)
    return joined.lower().replace(",", " ").split()


def _with_values(counts: Instances, values: list[float]) -> Instances:
    """The instances with each column's value in place of its counts."""
    matrix = sparse.csr_array(counts.values, copy=True)
    matrix.data = narrowed(np.array(values, np.float64))[matrix.indices]
    matrix.eliminate_zeros()
    return Instances(matrix, counts.names)
