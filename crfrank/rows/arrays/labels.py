"""Whatever users pass as y, as sets of label names, and predictions back in that form."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.forest.partial import PartialSet, label_set, unknown_in
from crfrank.forest.taxonomy import LabelSet, Taxonomy, lineage
from crfrank.rows.arrays.inputs import is_frame
from crfrank.rows.named_features import marked_labels
from crfrank.rows.tables.cells import is_missing
from crfrank.rows.tables.tags import path_separator
from crfrank.runtime import limits
from crfrank.runtime.state import State, expect

Label = str | int | float | bool
_MISSING = "y contains a missing label (None or NaN); give a row without labels an empty list"
_POSSIBLE_SEPARATOR = re.compile(r"[;|,# \[{(]")
_FRAMES = ("frame", "polars", "pyarrow")  # the first is pandas'
_INDICATORS = ("array", "csr_array", "csr_matrix", *_FRAMES)


@dataclass(frozen=True, eq=False)
class LabelForm:
    """The form that y had: "single", "lists", or a kind of indicator matrix."""

    kind: str
    classes: list[Label]  # sorted, or in the order of an indicator's columns

    @classmethod
    def read(cls, y: Any, may_be_indicator: bool = True) -> tuple["LabelForm", list[LabelSet]]:
        """With `may_be_indicator`, equally long lists of 0 and 1 are an indicator matrix."""
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        if sparse.issparse(y):
            kind = "csr_matrix" if sparse.isspmatrix(y) else "csr_array"
            return cls._read_indicator(kind, y, range(y.shape[-1]))
        if is_frame(y):
            import narwhals

            frame = narwhals.from_native(y, eager_only=True)
            cells, library = frame.to_numpy(), frame.implementation.value
            if y.shape[1] != 1 or _is_binary(_as_numbers(cells)):
                kind = library if library in _FRAMES else "frame"
                return cls._read_indicator(kind, cells, frame.columns)
            y = cells[:, 0]
        if isinstance(y, str | bytes | Mapping) or not (
            isinstance(y, Iterable) or hasattr(y, "__array__")
        ):
            raise InputError(f"y must hold the labels of each row, not be a {type(y).__name__}")
        if not hasattr(y, "__array__"):
            return cls._read_rows(list(y), may_be_indicator)
        array = np.asarray(y)
        if array.ndim == 2 and array.shape[1] == 1:
            from sklearn.exceptions import DataConversionWarning

            warnings.warn(
                "A column-vector y was passed when a 1d array was expected: it is read as one "
                "label a row",
                DataConversionWarning,
                stacklevel=3,
            )
            array = array.ravel()
        if array.ndim == 2 and (array.dtype.kind in "biuf" or _is_binary(_as_numbers(array))):
            return cls._read_indicator("array", array, range(array.shape[1]))
        return cls._read_rows(np.atleast_1d(array).tolist(), may_be_indicator)

    @classmethod
    def _read_rows(
        cls, rows: list[Any], may_be_indicator: bool
    ) -> tuple["LabelForm", list[LabelSet]]:
        types = set(map(type, rows))
        nested = {
            kind for kind in types if issubclass(kind, Iterable) and not issubclass(kind, str)
        }
        if nested and nested != types:
            if any(map(is_missing, rows)):
                raise InputError(_MISSING)
            raise InputError("y mixes lists of labels with single labels: give every row a list")
        if any(issubclass(kind, Mapping | PartialSet) for kind in nested):
            return cls._read_partial(rows)
        if any(issubclass(kind, bytes) for kind in nested):
            raise InputError("each row of y must be a label, a list of labels or a dict")
        if not nested:
            sets = [(label,) for label in rows]
        elif types & {set, frozenset}:
            sets = [tuple(sorted(row, key=str) if isinstance(row, Set) else row) for row in rows]
        else:
            sets = list(map(tuple, rows))
        try:
            distinct = dict.fromkeys(sets)
        except TypeError as error:
            raise InputError(f"a label must be a string or a whole number ({error})") from None
        labels = dict.fromkeys(chain.from_iterable(distinct))
        if nested and "" in labels:  # what splitting an empty cell leaves
            return cls._read_rows([[label for label in row if label != ""] for row in sets], False)
        lengths = set(map(len, distinct))
        is_table = len(lengths) == 1 and max(lengths) > 1 and not types & {set, frozenset}
        if may_be_indicator and is_table and all(label in (0, 1) for label in _not_missing(labels)):
            return cls._read_indicator("array", np.array(sets), range(max(lengths)))
        names = {label: str(_python_label(label)) for label in labels}
        classes = sorted(
            map(_python_label, labels), key=lambda label: (isinstance(label, str), label)
        )
        named = {row: tuple(map(names.__getitem__, row)) for row in distinct}
        form = cls("lists" if nested else "single", classes)._checked()
        return form, list(map(named.__getitem__, sets))

    @classmethod
    def _read_partial(cls, rows: list[Any]) -> tuple["LabelForm", list[LabelSet]]:
        """A dict leaves unknown what it does not name, and a list is a whole set."""
        cells = [known_cells(row, "y") if isinstance(row, Mapping) else None for row in rows]
        present = [
            row if own is None else tuple(filter(own.get, own))
            for row, own in zip(rows, cells, strict=True)
        ]
        named = dict.fromkeys(chain.from_iterable(row for row in rows if isinstance(row, Mapping)))
        form, (*sets, _) = cls._read_rows([*map(_present_labels, present), tuple(named)], False)
        unknown_by_keys: dict[tuple[Any, ...], LabelSet] = {}  # rows often name the same labels

        def unknown(row: Any, own: Mapping[Any, bool] | None) -> LabelSet:
            if own is None:
                return unknown_in(row)
            if (key := tuple(own)) not in unknown_by_keys:
                pairs = zip(form.classes, form.names, strict=True)
                unknown_by_keys[key] = tuple(name for label, name in pairs if label not in own)
            return unknown_by_keys[key]

        return form, list(map(label_set, sets, map(unknown, rows, cells)))

    @classmethod
    def _read_indicator(
        cls, kind: str, matrix: Any, classes: Iterable[Any]
    ) -> tuple["LabelForm", list[LabelSet]]:
        if sparse.issparse(matrix):
            matrix = sparse.csr_array(matrix, copy=True)
            matrix.sum_duplicates()
        else:
            matrix = _as_numbers(matrix)
        if matrix.ndim != 2 or not _is_binary(matrix.data if sparse.issparse(matrix) else matrix):
            raise InputError(
                "a matrix y must hold only 0, 1 and NaN for unknown, with a column for each label; "
                "to give labels by number, pass a list of lists"
            )
        form = cls(kind, list(map(_python_label, classes)))._checked()
        sets, is_unknown = marked_labels(matrix == 1, form.names), matrix != matrix
        if is_unknown.sum():
            sets = list(map(label_set, sets, marked_labels(is_unknown, form.names)))
        return form, sets

    def _checked(self) -> "LabelForm":
        limits.LABELS.check(len(self.classes))
        if len(self.columns) < len(self.classes):
            twice = next(name for at, name in enumerate(self.names) if self.columns[name] != at)
            raise InputError(f"two different labels of y are both written {twice!r}")
        return self

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self.classes))

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    @property
    def is_indicator(self) -> bool:
        return self.kind in _INDICATORS

    @cached_property
    def class_array(self) -> np.ndarray:
        uniform = len(set(map(type, self.classes))) == 1
        return np.array(self.classes, None if uniform else object)

    def infer_taxonomy(
        self, gold: Sequence[LabelSet], separator: str | None, declared: Sequence[str] | None
    ) -> Taxonomy:
        """With the default separator, these labels are divided as they would be in a file."""
        if separator == "." and not declared:
            # The dot in 1.0 makes no path.
            are_strings = any(isinstance(label, str) for label in self.classes)
            separator = path_separator(self.names) if are_strings else None
        return Taxonomy.infer(gold, separator, declared)

    def with_declared(self, taxonomy: Taxonomy) -> "LabelForm":
        """With the declared leaves that y lacks, written as its labels are.

        A matrix has no room for them. Nor are they wanted below a label with none below it in y,
        since there the rows were labelled more coarsely.
        """
        if self.is_indicator or not all(isinstance(label, str) for label in self.classes):
            return self
        inner = taxonomy.above(taxonomy.declared)
        lowest = set(map(taxonomy.path, self.names)) - taxonomy.above(self.names)
        leaves = [
            path
            for path in dict.fromkeys(map(taxonomy.path, taxonomy.declared))
            if path not in inner
        ]
        last_steps = Counter(path[-1] for path in leaves)
        is_bare = any(taxonomy.name(taxonomy.path(name)) != name for name in self.names)
        added = [
            path[-1] if is_bare and last_steps[path[-1]] == 1 else taxonomy.name(path)
            for path in leaves
            if lowest.isdisjoint(lineage(path))
        ]
        kind = self.kind if self.classes else "lists"
        return LabelForm(kind, [*sorted([*self.names, *added])])._checked() if added else self

    def read_like(self, y: Any) -> list[LabelSet]:
        """Further gold labels, under the names that they had in training."""
        has_dicts = isinstance(y, list | tuple) and any(isinstance(row, Mapping) for row in y)
        # An extra row names every label, so that those which no dict mentions become unknown.
        rows = [*y, dict.fromkeys(self.classes)] if has_dicts else y
        form, sets = self.read(rows, may_be_indicator=self.kind != "lists")
        sets = sets[:-1] if has_dicts else sets
        if form.is_indicator and form.kind not in _FRAMES:
            if len(form.classes) != len(self.classes):
                raise InputError(
                    f"y has {len(form.classes)} columns for {len(self.classes)} labels"
                )
            own = self.names
        else:
            known = dict(zip(self.classes, self.names, strict=True))  # the key 1 also matches 1.0
            own = [known.get(label, str(label)) for label in form.classes]
        renamed = dict(zip(form.names, own, strict=True))
        return [
            label_set(
                map(renamed.__getitem__, labels), (renamed.get(x, x) for x in unknown_in(labels))
            )
            for labels in sets
        ]

    def write(self, sets: Sequence[LabelSet], index: Any = None) -> Any:
        """The sets in the form of y. `index` labels the rows of a DataFrame."""
        if self.kind == "lists":
            given = {
                labels: [self.classes[self.columns[name]] for name in labels]
                for labels in set(sets)
            }
            return list(map(list, map(given.__getitem__, sets)))
        columns = np.fromiter(map(self.columns.__getitem__, chain.from_iterable(sets)), np.intp)
        lengths = np.fromiter(map(len, sets), np.intp, len(sets))
        if self.kind == "single":
            if (lengths != 1).any():
                raise InputError(
                    "y had one label a row, but these settings predict other sets: use predict_sets"
                )
            return self.class_array[columns]
        cells = np.repeat(np.arange(len(sets)), lengths), columns
        shape = len(sets), len(self.classes)
        if self.kind.startswith("csr"):
            return getattr(sparse, self.kind)((np.ones(len(columns), np.int64), cells), shape)
        matrix = np.zeros(shape, np.int64)
        matrix[cells] = 1
        if self.kind == "array":
            return matrix
        if self.kind != "frame":
            import narwhals

            backend: Any = self.kind
            return narwhals.from_numpy(matrix, self.names, backend=backend).to_native()
        import pandas

        return pandas.DataFrame(matrix, index, self.classes)

    def to_state(self) -> State:
        return {"kind": self.kind, "classes": self.classes}

    @classmethod
    def from_state(cls, state: State) -> "LabelForm":
        expect(state["kind"] in ("single", "lists", *_INDICATORS), "form of the labels")
        expect(isinstance(state["classes"], list), "labels")
        return cls(state["kind"], list(map(_python_label, state["classes"])))._checked()


def paths_from_levels(y: Any) -> list[list[str]]:
    """Each row's labels as paths such as `a > b`, from a y that has a column for each level.

    It is laid out as for HiClass: (rows, levels), or (rows, paths, levels) for several labels
    a row. A short path is padded with empty strings or missing values.
    """

    def paths(cells: Sequence[Any]) -> list[str]:
        if any(isinstance(cell, list | tuple | np.ndarray) for cell in cells):
            return list(dict.fromkeys(chain.from_iterable(map(paths, cells))))
        steps = [str(step).strip() for step in cells if not is_missing(step)]
        return [" > ".join(filter(None, steps))] if any(steps) else []

    rows = list(np.asarray(y, object) if hasattr(y, "__array__") else y)
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        raise InputError("each row of y must list the steps of a path, or several such lists")
    return list(map(paths, rows))


def label_strings(y: Any) -> list[Any] | None:
    """The cells of y, if it has a string for each row and some may list several labels.

    In a frame's column, a missing value is a blank cell.
    """
    if not isinstance(y, list | tuple) and len(getattr(y, "shape", ())) != 1:
        return None
    cells = y if isinstance(y, list | tuple) else np.asarray(y).tolist()
    first = next((cell for cell in cells if not is_missing(cell)), None)
    if not isinstance(first, str) or not all(
        issubclass(t, Hashable) for t in set(map(type, cells))
    ):
        return None
    others = [cell for cell in set(cells) if not isinstance(cell, str)]
    if others:
        return list(cells) if hasattr(y, "to_frame") and all(map(is_missing, others)) else None
    return list(cells) if any(map(_POSSIBLE_SEPARATOR.search, set(cells))) else None


def known_cells(row: Mapping[Any, Any], parameter: str) -> dict[Any, bool]:
    """What a dict such as `{"A": True, "B": None}` says."""
    cells = {label: cell for label, cell in row.items() if not is_missing(cell)}
    for label, cell in cells.items():
        if not isinstance(cell, Hashable) or cell not in (True, False):
            raise InputError(
                f"{parameter} gives {label!r} the value {cell!r}: use True, False or None"
            )
    return cells


def _present_labels(labels: Any) -> Any:
    return tuple(labels) if isinstance(labels, PartialSet) else labels


def _not_missing(labels: Iterable[Any]) -> Iterable[Any]:
    return (label for label in labels if not is_missing(label))


def _as_numbers(values: np.ndarray) -> np.ndarray:
    """With NaN for None and `pandas.NA`."""
    if values.dtype != object:
        return values
    return np.where(np.frompyfunc(is_missing, 1, 1)(values).astype(bool), np.nan, values)


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1) | (values != values)).all())


def _python_label(label: Any) -> Label:
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, int) or (isinstance(label, float) and label.is_integer()):
        return label
    if isinstance(label, float) and np.isfinite(label):
        raise InputError(
            f"Unknown label type: {label} is continuous; labels are strings or whole numbers"
        )
    if label is None or isinstance(label, float):
        raise InputError(_MISSING if is_missing(label) else "y contains infinity")
    raise InputError(f"Unknown label type: a label is a string or a whole number, not {label!r}")
