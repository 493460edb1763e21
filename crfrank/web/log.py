"""Every change that an annotator's work has gone through, in a file that is only appended to."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet

# Where a decision comes from: the input, an edit of the result, or how the page came to its row.
INPUT, EDIT = "input", "edit"
RANDOM, FILE, INFORMATIVE, REVIEW = "random", "file", "informative", "review"
SOUGHT, REPEAT = "sought", "repeat"


class Decision(NamedTuple):
    """A row's state. While its origin is the input, its labels follow the input's."""

    labels: LabelSet | None = None  # None if the row is open or skipped
    annotator: str = ""
    comment: str = ""
    time: str = ""  # of the last change; it tells an old copy of the result from an edit
    origin: str = INPUT
    blind: bool = False

    @property
    def is_open(self) -> bool:
        return self.labels is None and self.origin == INPUT


class LogEntry(NamedTuple):
    id: str
    checksum: str  # of the row's text, since an id may come to name another row
    decision: Decision


class DecisionLog:
    """JSON lines: one for each change of a row, or of the sets that the digits stand for."""

    def __init__(self, result: Path) -> None:
        self.file = result.with_name(f"{result.name}.log")

    def read(self) -> tuple[list[LogEntry], dict[int, LabelSet]]:
        """The entries, oldest first, and the latest digits."""
        entries, digits = [], {}
        lines = self.file.read_bytes().splitlines() if self.file.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                record = json.loads(line)
                if "digits" in record:
                    digits = {int(digit): tuple(own) for digit, own in record["digits"].items()}
                else:
                    entries.append(_entry(**record))
            except (ValueError, TypeError, AttributeError) as error:
                is_cut_off = isinstance(error, ValueError) and line[:1] in (b"{", b"\0", b"")
                if not is_cut_off:  # as by a crash or a full disk
                    cause = "this is no log of decisions: choose another `output=`"
                    raise InputError(cause, self.file, number) from error
        return entries, digits

    def append(self, entries: Iterable[LogEntry]) -> None:
        self._write({"id": e.id, **e.decision._asdict(), "checksum": e.checksum} for e in entries)

    def append_digits(self, digits: Mapping[int, LabelSet]) -> None:
        self._write([{"digits": digits}])

    def _write(self, records: Iterable[Mapping[str, Any]]) -> None:
        lines = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records)
        with self.file.open("a+b") as stream:
            stream.seek(max(stream.tell() - 1, 0))
            if stream.read(1) not in (b"", b"\n"):
                lines = f"\n{lines}"
            stream.write(lines.encode(errors="replace"))
            stream.flush()
            os.fsync(stream.fileno())


def _entry(id: str, checksum: str, labels: list[str] | None, **others: Any) -> LogEntry:
    return LogEntry(id, checksum, Decision(None if labels is None else tuple(labels), **others))
