"""How to read an instance file. Importing this loads no numeric library."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from crfrank.errors import InputError
from crfrank.runtime.files import PathName

Format = Literal["jsonl", "csv", "tsv", "xlsx", "arff", "svmlight", "fasttext", "crfsuite"]
FORMATS = get_args(Format)
TABLES = ("csv", "tsv", "xlsx")
WITH_COLUMNS = (*TABLES, "arff")
TYPED_BY_HAND = (*TABLES, "jsonl", "fasttext")  # so one label may have several spellings


@dataclass(frozen=True)
class Training:
    """How a model's training file was read, so that later files are read alike."""

    format: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)  # by column
    labels: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()  # as `column=value`


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left unset is worked out from the file.

    Columns are chosen by name, by a pattern such as `tag_*`, or by a range such as `toxic..hate`.
    """

    format: str | None = None
    labels: tuple[str, ...] = ()  # columns of delimited tags, or several 0/1 columns
    text: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None
    ignore: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    tag_separator: str | None = None  # between the tags in a cell; "" for one tag a cell
    path_separator: str | None = None  # between the steps of a label; "" for flat labels
    decimal: str | None = None  # "." or ","
    keep_case: bool = False  # `Login` and `login` are two labels
    taxonomy: PathName | None = None
    encoding: str = "utf-8"
    labels_optional: bool = False
    training: Training = Training()

    def __post_init__(self) -> None:
        for name in ("labels", "text", "ignore", "numeric", "categorical"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))
        if self.format not in (None, *FORMATS):
            raise InputError(f"--format is one of {', '.join(FORMATS)}, not {self.format!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is '.' or ',', not {self.decimal!r}")

    def like(self, reading: Mapping[str, Any] | None) -> "ReadOptions":
        """These options for a file to test or predict on, given the training set's `reading`."""
        reading = reading or {}

        def recorded(key: str, kind: type, default: Any) -> Any:
            value = reading.get(key, default) if isinstance(reading, Mapping) else ...
            items = value.values() if isinstance(value, dict) else value
            if value is default or (
                isinstance(value, kind) and (kind is bool or all(type(i) is str for i in items))
            ):
                return value
            raise InputError("the model's record of its training file is damaged")

        return replace(
            self,
            labels_optional=True,
            keep_case=self.keep_case or recorded("keep_case", bool, False),
            training=Training(
                recorded("format", str, ""),
                recorded("roles", dict, {}),
                tuple(recorded("labels", list, [])),
                tuple(recorded("categories", list, [])),
            ),
            **{
                name: recorded(name, str, None)
                for name in ("tag_separator", "path_separator")
                if getattr(self, name) is None
            },
        )
