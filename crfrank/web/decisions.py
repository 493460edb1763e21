"""An annotator's decisions, kept in a table that `train` can read.

Each change replaces that file as a whole, so it is complete whenever the process ends. Skipped rows
must not be trained on, and are listed in a second file beside it.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.endings import DECISIONS
from crfrank.formats.items import ANNOTATOR, COMMENT, TIME
from crfrank.formats.tables.sheets import read_table
from crfrank.formats.tables.writing import BYTE_ORDER_MARK, rows_as_text
from crfrank.runtime.files import replacing
from crfrank.runtime.strings import folded, quoted
from crfrank.web.task import AnnotationTask


class Decision(NamedTuple):
    labels: LabelSet | None  # None if the row was skipped
    annotator: str = ""  # empty, like the time, where the input had these labels
    comment: str = ""
    time: str = ""


class Decisions:
    def __init__(self, task: AnnotationTask, file: Path, given: Mapping[int, Decision]) -> None:
        """`given` is what the input has already decided."""
        self.file, self.skips_file = file, skips_file(file)
        self._task, self._items, self._given = task, task.items, given
        self._format = DECISIONS.by_ending(file)
        self._notes = list(map(self._items.note_column, (ANNOTATOR, COMMENT, TIME)))
        self._row_of = {name: row for row, name in enumerate(self._items.ids)}
        self.by_row: dict[int, Decision] = {}  # oldest first
        self._load()

    def refresh(self) -> bool:
        """Take in what another program has changed in the table, if it has."""
        if is_changed := self._stamp() not in (None, self._last_stamp):
            self._load()
        return is_changed

    def record(self, row: int, decision: Decision | None) -> None:
        """None takes the row's decision back. If writing fails, nothing has changed."""
        before, changed = self.by_row.get(row), dict(self.by_row)
        changed[row] = decision or Decision(None)
        if decision is None:
            del changed[row]
        # On loading, the table overrides the list of skips. So in this order of writes, a process
        # that is killed between them leaves either the old decision or the new one.
        if _is_skip(decision):
            self._write_skips(changed)
        if any(own and not _is_skip(own) for own in (before, decision)):
            self._write_table(changed, row)
        if _is_skip(before) and not _is_skip(decision):
            self._write_skips(changed)
        self.by_row = changed

    def _load(self) -> None:
        stamp, copied = self._stamp(), self._items.copied_columns
        header, stored = self._read_table() if stamp else ([], {})
        found = {row: self._decision_in(cells) for row, cells in stored.items()}
        merged = {**self._given, **self._read_skips(), **found}
        self.by_row = dict(sorted(merged.items(), key=lambda item: item[1].time))
        self._stored, self._last_stamp = stored, stamp  # with any columns that the user has added
        own = [name for name in copied if name not in self._notes]
        place = own.index("right") + 1 if "right" in own else len(own)
        own.insert(place, self._items.label_column)
        self._header = list(dict.fromkeys([*own, *self._notes, *header]))
        self._lines = [self._line(row, self.by_row.get(row)) for row in range(len(self._items))]
        self._has_blanks = any(map(_is_skip, found.values()))

    def _read_table(self) -> tuple[list[str], dict[int, dict[str, str]]]:
        items, advice = self._items, "choose another `output=`"
        needed = [items.id_header, items.label_column, *self._notes]
        sheet, stored = read_table(self.file, expected=needed), {}
        # An earlier result may lack the marks of roles.
        header = [
            items.headers.get(name, name) if name not in needed else name for name in sheet.header
        ]
        if not set(header).issuperset(needed):
            raise InputError(f"this is no result of annotating {items.source}: {advice}", self.file)
        text = str(items.text_column)
        for line, cells in sheet:
            named = dict(zip(header, cells, strict=True))
            name = named[items.id_header]
            row = self._row_of.get(name)
            if row is None or _letters(named.get(items.headers[text], "")) != _letters(
                items.columns[text][row]
            ):
                cause = f"{items.source} has no row {quoted(name)} with this text"
                raise InputError(f"{cause}: restore it, or {advice}", self.file, line)
            if row in stored:
                raise InputError(f"the row {quoted(name)} is here twice", self.file, line)
            stored[row] = named
        return header, stored

    def _decision_in(self, cells: Mapping[str, str]) -> Decision:
        labels = self._task.labels_in(cells[self._items.label_column])
        return Decision(labels, *(cells[name] for name in self._notes))

    def _read_skips(self) -> dict[int, Decision]:
        if not self.skips_file.exists():
            return {}
        try:
            skips = json.loads(self.skips_file.read_bytes())
            return {self._row_of[name]: Decision(None, **notes) for name, notes in skips.items()}
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            cause = f"this is no list of rows that were skipped in {self._items.source}"
            raise InputError(f"{cause}: choose another `output=`", self.skips_file) from error

    def _write_skips(self, decisions: Mapping[int, Decision]) -> None:
        skips = {
            self._items.ids[row]: {ANNOTATOR: own.annotator, COMMENT: own.comment, TIME: own.time}
            for row, own in decisions.items()
            if own.labels is None
        }
        if not skips:
            self.skips_file.unlink(missing_ok=True)
            return
        with replacing(self.skips_file) as stream:
            json.dump(skips, stream, ensure_ascii=False, indent=1)

    def _write_table(self, decisions: Mapping[int, Decision], changed_row: int) -> None:
        if self._has_blanks:  # rows whose labels were erased in a spreadsheet count as skipped
            self._write_skips(decisions)
        lines = self._lines.copy()
        lines[changed_row] = self._line(changed_row, decisions.get(changed_row))
        with replacing(self.file, binary=True) as stream:
            stream.write(BYTE_ORDER_MARK.encode() + self._encoded(self._header) + b"".join(lines))
        self._lines, self._last_stamp, self._has_blanks = lines, self._stamp(), False

    def _line(self, row: int, decision: Decision | None) -> bytes:
        if decision is None or decision.labels is None:
            return b""
        cells = {name: column[row] for name, column in self._items.copied_columns.items()}
        cells |= self._stored.get(row, {}) | dict(zip(self._notes, decision[1:], strict=True))
        cells[self._items.label_column] = self._items.cell_of(decision.labels)
        return self._encoded([cells.get(name, "") for name in self._header])

    def _encoded(self, cells: list[str]) -> bytes:
        return rows_as_text([cells], self._format).replace("\0", " ").encode(errors="replace")

    def _stamp(self) -> tuple[int, int] | None:
        status = self.file.stat() if self.file.exists() else None
        return status and (status.st_mtime_ns, status.st_size)


def skips_file(result: Path) -> Path:
    return result.with_name(f"{result.name}.skipped")


def _is_skip(decision: Decision | None) -> bool:
    return decision is not None and decision.labels is None


def _letters(text: str) -> str:
    """The letters and digits alone, which saving in a spreadsheet program does not change."""
    return "".join(filter(str.isalnum, folded(text)))
