"""How a file was read. Importing this loads no numeric library."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ReadingRecord:
    """A dataset carries this and a model saves it, so that later files are read the same way."""

    format: str = ""  # empty if the rows came from no file
    roles: dict[str, str] = field(default_factory=dict)  # by column
    labels: list[str] = field(default_factory=list)  # in the spellings that were chosen
    categories: list[str] = field(default_factory=list)  # likewise, as `column=value`
    keep_case: bool = False
    tag_separator: str | None = None  # this and the next, only if the user gave them
    path_separator: str | None = None
    primary: bool = False  # only the first label of each row was kept

    def to_state(self) -> Mapping[str, Any]:
        return vars(self)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> "ReadingRecord":
        record = cls(**state)
        names = [record.format, *record.roles.values(), *record.labels, *record.categories]
        separators = record.tag_separator, record.path_separator
        if not (
            all(isinstance(name, str) for name in names)
            and all(isinstance(mark, str | None) for mark in separators)
        ):
            raise ValueError("bad record of the training file")
        return record
