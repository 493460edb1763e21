"""What a table's columns are and how its cells are spelt. This imports no numeric library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, TypedDict, get_args

from crfrank.errors import InputError
from crfrank.runtime.files import PathName

Format = Literal[
    "jsonl", "csv", "tsv", "xlsx", "parquet", "arff", "svmlight", "fasttext", "crfsuite"
]
Blank = Literal["empty", "unlabelled"]
Unused = Literal["absent", "unknown"]
DecimalMark = Literal[".", ","]
ColumnChoice = str | Sequence[str]
Rename = Mapping[str, str] | PathName | Sequence[PathName]
FORMATS = get_args(Format)
SHEETS = ("csv", "tsv", "xlsx")
TABLES = (*SHEETS, "jsonl", "parquet", "frame")  # their columns' roles have to be worked out
TYPED_BY_HAND = (*TABLES, "fasttext")  # so one label may have several spellings


class Mode(Enum):
    """What the rows are read for."""

    TRAINING = auto()  # their schema is inferred
    LATER = auto()  # they are matched with the schema of training, and need no labels
    KNOWN = auto()  # likewise, and their label cells hold only what is known so far


@dataclass(frozen=True)
class Schema:
    """Inferred from the training rows, saved with the model, and applied to all later rows."""

    format: str = ""  # empty if the rows came from no file or frame
    roles: dict[str, str] = field(default_factory=dict)  # by column
    levels: list[str] = field(default_factory=list)  # label columns that are the steps of a path
    decimal: str | None = None  # None if no cell has shown it
    tag_separator: str | None = None  # if an option names one
    tag_marks: str = ""  # without that option, the characters found to separate tags
    list_marks: dict[str, str] = field(default_factory=dict)  # likewise, by column of lists
    path_separator: str | None = None  # "" for flat labels; None if there were no labels
    blank: str | None = None  # what a blank label cell means, if an option or the format says
    labels: list[str] = field(default_factory=list)  # in the spellings that were chosen
    categories: list[str] = field(default_factory=list)  # likewise, as features: `plan=Pro`
    renames: dict[str, str] = field(default_factory=dict)  # of labels, from old to new
    keep_case: bool = False
    primary: bool = False  # only the first label of each row was kept

    def columns(self, *roles: str) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]

    def to_state(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Schema":
        schema = cls(**state)
        strings = [schema.format, schema.tag_marks, *schema.labels, *schema.categories]
        strings += [*schema.roles.values(), *schema.levels, *schema.list_marks.values()]
        strings += [*schema.renames, *schema.renames.values()]
        strings += [mark or "" for mark in (schema.tag_separator, schema.path_separator)]
        if set(map(type, strings)) != {str} or schema.decimal not in (None, ".", ","):
            raise ValueError("bad schema")
        return schema


class ReadKeywords(TypedDict, total=False):
    """The keywords of `read_dataset`, for type checkers. `ReadOptions` explains them."""

    format: Format | None
    header: bool
    labels: ColumnChoice
    levels: ColumnChoice
    text: ColumnChoice
    id: str | None
    group: str | None
    ignore: ColumnChoice
    numeric: ColumnChoice
    categorical: ColumnChoice
    lists: ColumnChoice
    tag_separator: str | None
    path_separator: str | None
    decimal: DecimalMark | None
    blank: Blank | None
    unused: Unused | None
    keep_case: bool
    rename: Rename
    taxonomy: PathName | None
    encoding: str
    labels_optional: bool


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source. Whatever is left unset is worked out from the rows.

    Columns are chosen by name, by a pattern such as `tag_*`, or by a range such as `toxic..hate`.
    """

    format: str | None = None
    header: bool = True  # without one, the columns are called 1, 2, 3...
    labels: Sequence[str] = ()  # columns of delimited tags, or 0/1 columns
    levels: Sequence[str] = ()  # columns that hold the steps of a label's path, from the top
    text: Sequence[str] = ()
    id: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    lists: Sequence[str] = ()  # columns with several categories in a cell
    tag_separator: str | None = None  # between the tags in a cell; "" for one tag a cell
    path_separator: str | None = None  # between the steps of a label; "" for flat labels
    decimal: str | None = None  # "." or ","
    blank: str | None = None  # a blank label cell is an "empty" set, or "unlabelled"
    unused: str | None = None  # a label that a file never uses is "absent" there, or "unknown"
    keep_case: bool = False  # `Login` and `login` are two labels
    rename: Rename = ()  # new names for labels: a mapping, pairs such as "OLD=NEW", or files
    taxonomy: PathName | None = None
    encoding: str = "utf-8"
    labels_optional: bool = False  # a file without labels is no error
    renames: Mapping[str, str] = field(default_factory=dict)  # `rename`, once it has been read
    # Set by `like`, `updating` and `use_known`:
    mode: Mode = Mode.TRAINING
    trained: Schema = field(default_factory=Schema)
    trained_features: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("labels", "levels", "text", "ignore", "numeric", "categorical", "lists"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, (getattr(self, name),))
        types = {"format": Format, "decimal": DecimalMark, "blank": Blank, "unused": Unused}
        for name, allowed in zip(types, map(get_args, types.values()), strict=True):
            if (given := getattr(self, name)) not in (None, *allowed):
                choices = ", ".join(map(repr, allowed))
                raise InputError(f"`{name}=` is one of {choices}, not {given!r}")

    @property
    def is_later(self) -> bool:
        return self.mode is not Mode.TRAINING
