"""Writing a dataset so that it is read back as the same rows.

What a format cannot hold is refused if a model would learn from it, and mentioned otherwise.
"""

from typing import IO

from crfrank.errors import InputError
from crfrank.formats.recognise import format_by_name
from crfrank.formats.tables.sheets import DELIMITER_OF
from crfrank.formats.text import open_output
from crfrank.formats.writers import columns, lines
from crfrank.rows.dataset import Dataset
from crfrank.runtime.files import PathName

_WRITERS = {
    "jsonl": lines.write_jsonl,
    "svmlight": lines.write_svmlight,
    "fasttext": lines.write_fasttext,
    "crfsuite": lines.write_crfsuite,
    "arff": columns.write_arff,
}


def write_dataset(dataset: Dataset, path: PathName | None, format: str | None = None) -> None:
    """Write to a file, or to standard output, in the format that is named or else the ending's."""
    format = output_format(path, format)
    with open_output(path) as stream:
        _write(dataset, stream, format)


def output_format(path: PathName | None, format: str | None) -> str:
    format = format or ("jsonl" if path is None or str(path) == "-" else format_by_name(path))
    known = [*_WRITERS, *DELIMITER_OF]
    if format not in known:
        raise InputError(f"choose what to write with --to: {', '.join(known)}", path)
    return str(format)


def _write(dataset: Dataset, stream: IO[str], format: str) -> None:
    if format in DELIMITER_OF:
        columns.write_delimited(dataset, stream, DELIMITER_OF[format])
    else:
        _WRITERS[format](dataset, stream)
