"""DataFrames as instances: numbers stay, categories become `column=value`, prose is text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from crfrank.errors import InputError
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import from_named_features, named_columns

_WORDS_IN_TEXT = 3  # on average, at least
_SAMPLED_ROWS = 1_000


def is_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def is_missing(cell: Any) -> bool:
    """Whether the cell is None, NaN or `pandas.NA`."""
    is_nan = isinstance(cell, float) and cell != cell
    return cell is None or is_nan or type(cell).__name__ == "NAType"


def text_columns(frame: Any) -> list[str]:
    """The columns of strings that are several words long."""
    sample = frame.iloc[:: max(1, len(frame) // _SAMPLED_ROWS)]
    return [str(name) for name, cells in sample.items() if _is_text(cells)]


def from_frame(frame: Any, columns: Sequence[str] | None, texts: Sequence[str] | None) -> Instances:
    """The frame's rows. `columns` and `texts` are those of training, if that was on a frame."""
    places = {str(name): place for place, name in enumerate(frame.columns)}
    if len(places) < frame.shape[1]:
        raise InputError("two columns of X have the same name")
    if absent := [name for name in columns or () if name not in places]:
        raise InputError(f"X lacks columns that the model was trained on: {', '.join(absent[:10])}")
    columns = list(places) if columns is None else columns
    texts = text_columns(frame) if texts is None else texts
    kinds = [dtype.kind for dtype in frame.dtypes]
    if dates := [name for name in columns if kinds[places[name]] in "mMc"]:
        raise InputError(f"the column {dates[0]!r} holds neither real numbers nor strings: drop it")
    # A column of None may be one of numbers, all missing.
    if empty := [
        p for p, kind in enumerate(kinds) if kind == "O" and frame.iloc[:, p].isna().all()
    ]:
        frame = frame.copy(deep=False)
        for place in empty:
            frame.isetitem(place, np.full(len(frame), np.nan))
            kinds[place] = "f"
    features = [name for name in columns if name not in texts]
    numeric = [name for name in features if kinds[places[name]] in "biuf"]
    values = frame.iloc[:, [places[name] for name in numeric]].to_numpy(float, na_value=np.nan)
    instances = Instances(values, numeric)
    if len(numeric) < len(features):
        others = [name for name in features if kinds[places[name]] not in "biuf"]
        cells = [_cells(frame.iloc[:, places[name]]) for name in others]
        named = from_named_features(
            {name: cell for name, cell in zip(others, row, strict=True) if cell is not None}
            for row in zip(*cells, strict=True)
        )
        joined = sparse.hstack([sparse.csr_array(values), named.values], "csr")
        instances = named_columns(joined, [*numeric, *(named.names or ())])
    prose = [_cells(frame.iloc[:, places[name]]) for name in texts if name in places]
    lines = ["\n".join(map(str, filter(None, row))) for row in zip(*prose, strict=True)]
    return Instances(instances.values, instances.names, lines if prose else None)


def _cells(column: Any) -> list[Any]:
    """The column's values, with None for an empty cell."""
    convert = str if column.dtype.name == "category" else lambda cell: cell
    return [
        None if empty else convert(cell) for cell, empty in zip(column, column.isna(), strict=True)
    ]


def _is_text(column: Any) -> bool:
    if column.dtype.kind != "O" or column.dtype.name == "category":
        return False
    lengths = [len(cell.split()) for cell in column if isinstance(cell, str)]
    return bool(lengths) and sum(lengths) >= _WORDS_IN_TEXT * len(lengths)
