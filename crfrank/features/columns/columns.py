"""The numeric columns that a model uses, and how to find and scale them in new data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat

import numpy as np
import scipy

from crfrank.errors import InputError
from crfrank.features.columns.outliers import Outliers
from crfrank.features.columns.scaling import (
    ColumnMap,
    fit_scaling,
    map_columns,
    scaling_from_state,
    scaling_to_state,
)
from crfrank.features.columns.statistics import ColumnStatistics
from crfrank.learn.products import Matrix
from crfrank.rows.instances import Instances
from crfrank.runtime import limits
from crfrank.runtime.state import State, checked_array, checked_strings, expect

_DENSE_SHARE = 0.3  # of non-zero values, past which dense products are faster
_GROUP_END = re.compile("[:=]")


@dataclass(frozen=True, eq=False)
class Columns:
    input_width: int  # of the training data
    positions: np.ndarray  # int64: where each column stood in the training data
    names: list[str] | None
    scaling: ColumnMap
    outliers: Outliers  # their features follow the columns
    dense: bool  # decided by the values, so that the container they come in changes nothing

    @classmethod
    def fit(
        cls,
        statistics: ColumnStatistics,
        names: Sequence[str] | None,
        scale: bool,
        select: Mapping[str, int] | None,
        select_min_count: int,
    ) -> "Columns":
        input_width = len(statistics.rows)
        positions = np.flatnonzero(statistics.rows)
        if select and names is not None:
            used = [names[position] for position in positions.tolist()]
            positions = positions[selected(used, statistics[positions], select, select_min_count)]
        if scale:
            positions = positions[np.argsort(~statistics[positions].is_measurement, kind="stable")]
        kept = statistics[positions]
        return cls(
            input_width,
            positions,
            None if names is None else [names[position] for position in positions.tolist()],
            fit_scaling(kept, scale),
            Outliers.fit(kept),
            dense=bool(kept.rows.sum() > _DENSE_SHARE * kept.total_rows * len(positions)),
        )

    def __len__(self) -> int:
        return len(self.positions) + len(self.outliers.columns)

    def feature_names(self) -> list[str]:
        names = self.names or [f"x{position}" for position in self.positions.tolist()]
        return names + self.outliers.names(names)

    def transform(self, instances: Instances) -> Matrix:
        lookup = self.lookup(instances)
        scaled = map_columns(instances.values, lookup, self.scaling, self.dense)
        return self.outliers.beside(scaled, instances.values, lookup)

    def count_known(self, instances: Instances) -> tuple[int, int]:
        """How many non-zero values lie in columns of the model, and how many there are."""
        counts = np.asarray((instances.values != 0).sum(axis=0)).ravel()
        known = np.flatnonzero(self.lookup(instances)[: len(counts)] >= 0)
        return int(counts[known].sum()), int(counts.sum())

    def lookup(self, instances: Instances) -> np.ndarray:
        """For each column of the input, the model's column or -1."""
        width = instances.shape[1]
        if instances.names is not None and self.names is not None:
            return np.fromiter(map(self._by_name.get, instances.names, repeat(-1)), np.int32, width)
        # A sparse file without names ends at the last column it uses, wherever that is.
        open_ended = instances.names is None and self.names is None
        if len(self) and width != self.input_width and not open_ended:
            named, unnamed = ("model", "data") if self.names else ("data", "model")
            raise InputError(
                f"the {named} has named features and the {unnamed} has not, and their numbers "
                f"differ: {width} here, {self.input_width} in training"
            )
        return self._by_position

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return dict(zip(self.names or (), count()))

    @cached_property
    def _by_position(self) -> np.ndarray:
        lookup = np.full(self.input_width, -1, np.int32)
        lookup[self.positions] = np.arange(len(self.positions))
        return lookup

    def to_state(self) -> State:
        return {
            "input_width": self.input_width,
            "positions": self.positions,
            "names": self.names,
            "scaling": scaling_to_state(self.scaling),
            "outliers": self.outliers._asdict(),
            "dense": self.dense,
        }

    @classmethod
    def from_state(cls, state: State) -> "Columns":
        input_width = state["input_width"]
        expect(type(input_width) is int and input_width >= 0, "number of features")
        limits.FEATURE_INDEX.check(input_width - 1)
        positions = checked_array(state, "positions", np.int64, (None,), below=input_width)
        names = None if state["names"] is None else checked_strings(state, "names", len(positions))
        scaling = scaling_from_state(state["scaling"], len(positions))
        outliers = Outliers.from_state(state["outliers"], len(positions))
        return cls(input_width, positions, names, scaling, outliers, bool(state["dense"]))


def feature_group(name: str) -> str:
    """`tense:main=past` and `tense=past` are in the group `tense`; a bare name is its own."""
    return _GROUP_END.split(name, maxsplit=1)[0] or name


def selected(
    names: Sequence[str], statistics: ColumnStatistics, select: Mapping[str, int], min_count: int
) -> np.ndarray:
    """A mask that keeps, of each group in `select`, the features of highest entropy.

    This is the selection of Versley (2011, section 4.2).
    """
    keep = np.ones(len(names), bool)
    share = statistics.share
    entropy = scipy.special.entr(share) + scipy.special.entr(1 - share)
    for group, most in select.items():
        prefixes = f"{group}:", f"{group}="
        members = np.flatnonzero([name.startswith(prefixes) or name == group for name in names])
        frequent = members[statistics.rows[members] >= min_count].tolist()
        # Ties go by name, so that the order of the columns does not matter.
        frequent.sort(key=lambda column: (-round(entropy[column], 12), names[column]))
        keep[members] = False
        keep[frequent[:most]] = True
    return keep
