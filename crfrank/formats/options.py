"""How to read an instance file. Importing this loads no numeric library."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from crfrank.errors import InputError
from crfrank.files import PathName

FORMATS = ("jsonl", "csv", "tsv", "xlsx", "arff", "svmlight", "fasttext", "crfsuite")


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left unset is worked out from the file.

    Columns are chosen by name, by a pattern such as `tag_*`, or by a range such as `toxic..hate`.
    """

    format: str | None = None
    labels: tuple[str, ...] = ()  # one column of delimited tags, or several 0/1 columns
    text: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None
    ignore: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    tag_separator: str | None = None  # between the tags in a cell
    path_separator: str | None = None  # between the steps of a label; "" for flat labels
    decimal: str | None = None  # "." or ","
    taxonomy: PathName | None = None
    encoding: str = "utf-8"

    labels_optional: bool = False
    roles: Mapping[str, str] = field(default_factory=dict)  # the columns of the training file
    spellings: tuple[str, ...] = ()  # the labels of the training file

    def like(self, reading: Mapping[str, Any] | None) -> "ReadOptions":
        """These options for a file to test or predict on, given the training set's `reading`."""
        reading = reading or {}
        roles, spellings = reading.get("roles", {}), reading.get("spellings", [])
        separators = {
            name: reading[name]
            for name in ("tag_separator", "path_separator")
            if getattr(self, name) is None and reading.get(name) is not None
        }
        if not (
            isinstance(roles, dict)
            and isinstance(spellings, list)
            and all(isinstance(s, str) for s in (*roles.values(), *spellings, *separators.values()))
        ):
            raise InputError("the model's record of its training file is damaged")
        return replace(
            self, labels_optional=True, roles=roles, spellings=tuple(spellings), **separators
        )
