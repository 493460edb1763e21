"""Whatever users pass as X, as `Instances`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features
from crfrank.rows.schema import Mode, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import is_missing
from crfrank.runtime.state import State, checked_strings, expect
from crfrank.runtime.strings import folded


def is_frame(data: Any) -> bool:
    """Whether this is a table of pandas, polars or Arrow."""
    return hasattr(data, "columns") and hasattr(data, "shape")


@dataclass(frozen=True)
class InputForm:
    """What training data looked like, so that later data are read the same way."""

    width: int | None = None  # of an array or a frame
    columns: list[str] | None = None  # of a frame

    @classmethod
    def read_training(cls, X: Any) -> tuple["InputForm", Dataset]:
        """The dataset has no labels, but the schema and groups of a frame."""
        if _is_table(X, _has_prose):
            # Imported late, since it loads Arrow.
            from crfrank.rows.arrays.frame_inputs import training_frame

            data = training_frame(X)
            return cls(X.shape[1], list(data.schema.roles)), data
        instances, is_array = _read(X)
        if is_array and not instances.shape[1]:
            raise InputError(
                f"X has 0 feature(s) (shape={instances.shape}) while a minimum of 1 is required."
            )
        positional = instances.names is None and instances.texts is None
        is_text = instances.texts is not None and not instances.shape[1]
        schema = Schema(roles={role.TEXT: role.TEXT} if is_text else {})
        data = Dataset("X", instances, range(len(instances)), schema=schema)
        return cls(instances.shape[1] if positional else None), data

    def read(self, X: Any, model: Any) -> Instances:
        """X, for a fitted model."""
        if getattr(X, "shape", ())[:1] == (0,):  # without rows, the columns do not matter
            return Instances(np.empty((0, 0), np.float32))
        texts = model.schema_.columns(role.TEXT)
        is_list = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
        if texts and is_list and all(map(is_missing, X)):
            return _texts(list(X))
        are_records = is_list and _are_records(X, texts)
        if are_records or _is_table(X, lambda _: "0" in model.schema_.roles):
            from crfrank.rows.arrays.frame_inputs import frame_for_model

            options = ReadOptions(
                mode=Mode.LATER, trained=model.schema_, trained_features=model.input_names()
            )
            by_name = self.columns is not None and not are_records
            by_position = self.columns is None and self.width is not None
            return frame_for_model(X, options, by_name=by_name, by_position=by_position)
        instances, is_array = _read(X)
        if is_array and self.width not in (None, instances.shape[1]):
            raise InputError(
                f"X has {instances.shape[1]} features, but {type(model).__name__} is expecting "
                f"{self.width} features as input."
            )
        return instances

    def to_state(self) -> State:
        return {"width": self.width, "columns": self.columns}

    @classmethod
    def from_state(cls, state: State) -> "InputForm":
        expect(state["width"] is None or type(state["width"]) is int, "number of features")
        return cls(state["width"], state["columns"] and checked_strings(state, "columns"))


def _is_table(X: Any, has_columns: Callable[[np.ndarray], bool]) -> bool:
    """A frame, unless it is just a matrix with the columns 0, 1, 2...; or a frame's `values`."""
    if isinstance(X, np.ndarray):
        return X.ndim == 2 and X.dtype.kind in "OUT" and has_columns(X)
    if hasattr(X, "iloc") and is_frame(X) and list(X.columns) == list(range(X.shape[1])):
        return any(dtype.kind not in "biuf" for dtype in X.dtypes)
    return is_frame(X)


def _are_records(rows: Any, text_columns: list[str]) -> bool:
    """Dicts are named features, unless they have a column of texts."""
    names = {folded(role.feature_name(name)) for name in text_columns}
    if not names or not all(isinstance(row, Mapping) for row in rows):
        return False
    return any(folded(str(key)) in names for row in rows for key in row)


def _has_prose(cells: np.ndarray) -> bool:
    """Whether an array has a column of texts. If not, its strings are the names of features."""
    words = [[len(str(cell).split()) for cell in row] for row in cells[:1000]]
    return bool(cells.size and (np.mean(words, axis=0) > 2).any())


def _read(X: Any) -> tuple[Instances, bool]:
    """The instances, and whether X was a bare matrix."""
    if isinstance(X, Instances):
        return _checked(X), False
    if sparse.issparse(X):
        return _finite(Instances(_sparse(X)), missing=False), True
    if isinstance(X, str | bytes | Mapping) or not (
        isinstance(X, Iterable) or hasattr(X, "__array__")
    ):
        raise InputError(f"X must hold a row for each instance, not be a {type(X).__name__}")
    rows: Any = np.asarray(X) if hasattr(X, "__array__") else list(X)
    if not isinstance(rows, np.ndarray) or (rows.dtype.kind in "OUT" and rows.ndim):
        if isinstance(next((row for row in rows if not is_missing(row)), None), str):
            return _texts(rows), False
        if _has_named_features(rows):
            return _finite(from_named_features(rows), missing=False), False
    return _finite(Instances(_dense(rows)), missing=False), True


def _has_named_features(rows: Sequence[Any]) -> bool:
    for row in rows:
        if isinstance(row, Mapping):
            return True
        if not isinstance(row, Iterable):
            return False
        for item in row:
            return isinstance(item, str)
    return True  # no row has a feature


def _texts(rows: Sequence[Any]) -> Instances:
    texts = list(rows)
    if set(map(type, texts)) != {str}:
        for number, text in enumerate(texts):
            if not isinstance(text, str) and not is_missing(text):
                raise InputError(f"row {number} of X is {text!r}, but the first row is a text")
        texts = [text if isinstance(text, str) else "" for text in texts]
    return Instances(np.empty((len(rows), 0), np.float32), texts=texts)


def _dense(rows: Any) -> np.ndarray:
    try:
        values = np.asarray(rows)
        if values.dtype.kind not in "biufc":
            values = values.astype(np.float64)
    except ValueError as error:
        raise InputError(f"the rows of X must be equally long lists of numbers ({error})") from None
    _check_matrix(values)
    return values


def _sparse(matrix: Any) -> sparse.csr_array:
    _check_matrix(matrix)
    rows = matrix.tocsr()
    # Kernels check no bounds, and SciPy's constructor does not either.
    ends, indices = rows.indptr, rows.indices
    if (
        (ends[1:] < ends[:-1]).any()
        or ends[-1] > min(len(indices), len(rows.data))
        or (len(indices) and not 0 <= indices.min() <= indices.max() < rows.shape[1])
    ):
        raise InputError("X is not a valid sparse matrix: it has an index out of range")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def _check_matrix(values: Any) -> None:
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported")
    if values.ndim != 2:
        raise InputError(
            f"X must have 2 dimensions, not {values.ndim}. Reshape your data: "
            "X.reshape(-1, 1) for one feature, X.reshape(1, -1) for one instance"
        )


def _checked(instances: Instances) -> Instances:
    values, names, texts = instances.values, instances.names, instances.texts
    values = _sparse(values) if sparse.issparse(values) else _dense(values)
    if names is not None and len(names) != values.shape[1]:
        raise InputError(f"there are {len(names)} feature names for {values.shape[1]} columns")
    if texts is not None and len(texts) != values.shape[0]:
        raise InputError(f"there are {len(texts)} texts for {values.shape[0]} rows")
    if values is not instances.values:
        instances = replace(instances, values=values)
    return _finite(instances, missing=True)


def _finite(instances: Instances, missing: bool) -> Instances:
    """The instances, unless a value is infinite, or is NaN where none may be `missing`."""
    values = instances.values
    data = values if isinstance(values, np.ndarray) else values.data
    if data.dtype.kind != "f" or np.isfinite(data).all():
        return instances
    entries = sparse.coo_array(values)
    bad = np.flatnonzero(np.isinf(entries.data) if missing else ~np.isfinite(entries.data))
    if not len(bad):
        return instances
    row, column = entries.row[bad[0]], entries.col[bad[0]]
    feature = column if instances.names is None else repr(instances.names[column])
    what = "NaN" if np.isnan(entries.data[bad[0]]) else "infinity"
    raise InputError(f"X has {what} in row {row}, feature {feature}")
