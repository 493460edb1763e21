"""How to read an instance file. Importing this loads no numeric library."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from crfrank.errors import InputError
from crfrank.rows.reading import ReadingRecord
from crfrank.runtime.files import PathName

Format = Literal["jsonl", "csv", "tsv", "xlsx", "arff", "svmlight", "fasttext", "crfsuite"]
FORMATS = get_args(Format)
TABLES = ("csv", "tsv", "xlsx")
WITH_COLUMNS = (*TABLES, "arff")
TYPED_BY_HAND = (*TABLES, "jsonl", "fasttext")  # so one label may have several spellings


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_dataset`. Whatever is left unset is worked out from the file.

    Columns are chosen by name, by a pattern such as `tag_*`, or by a range such as `toxic..hate`.
    """

    format: str | None = None
    labels: Sequence[str] = ()  # columns of delimited tags, or several 0/1 columns
    text: Sequence[str] = ()
    id: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    tag_separator: str | None = None  # between the tags in a cell; "" for one tag a cell
    path_separator: str | None = None  # between the steps of a label; "" for flat labels
    decimal: str | None = None  # "." or ","
    keep_case: bool = False  # `Login` and `login` are two labels
    taxonomy: PathName | None = None
    encoding: str = "utf-8"
    labels_optional: bool = False  # a file without labels is no error
    training: ReadingRecord = field(default_factory=ReadingRecord)  # set by `like`

    def __post_init__(self) -> None:
        for name in ("labels", "text", "ignore", "numeric", "categorical"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))
        if self.format not in (None, *FORMATS):
            raise InputError(f"`format=` is one of {', '.join(FORMATS)}, not {self.format!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal=` is '.' or ',', not {self.decimal!r}")

    def like(self, training: ReadingRecord) -> "ReadOptions":
        """These options for a file to test or predict on. What the user gave wins."""
        tags, paths = self.tag_separator, self.path_separator
        return replace(
            self,
            labels_optional=True,
            keep_case=self.keep_case or training.keep_case,
            tag_separator=training.tag_separator if tags is None else tags,
            path_separator=training.path_separator if paths is None else paths,
            training=training,
        )
