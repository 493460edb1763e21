"""Parquet, as pandas, polars and Hugging Face write it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy import sparse

from crfrank.errors import InputError
from crfrank.formats.output import table_columns
from crfrank.rows.dataset import Dataset
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables.frames import from_arrow
from crfrank.rows.tables.table import CellTable
from crfrank.runtime.files import PathName, replacing

_BATCH_ROWS = 20_000


def read_file(path: PathName, options: ReadOptions) -> Iterator[CellTable]:
    try:
        with Path(path).open("rb") as stream:
            file, first_row = parquet.ParquetFile(stream, pre_buffer=False), 1
            # Arrow's own threads would outlive the call, and make a later fork unsafe.
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                batch.validate(full=True)
                yield from_arrow(pa.Table.from_batches([batch]), str(path), "parquet", first_row)
                first_row += len(batch)
    except (OSError, UnicodeError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"this is not a readable Parquet file: {error}"
        raise InputError(cause, path) from error


def write_file(data: Dataset, path: PathName) -> None:
    header, columns, numbers = table_columns(data, data.gold if data.labels else None)
    cells = [list(column.cells) for column in columns]
    if len(set(map(type, data.ids))) > 1:
        cells[0] = list(map(str, data.ids))
    matrix = sparse.csc_array(numbers.values)
    values = [np.ravel(matrix[:, [place]].toarray()) for place in range(matrix.shape[1])]
    with replacing(path, binary=True) as stream:
        parquet.write_table(pa.table([*cells, *values], header), stream)
