"""The table of decided rows, which `train` reads and which its user may edit.

It is replaced as a whole, so it is complete whenever the process ends. Cells, columns and rows that
someone else has put into it are written again.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.endings import DECISIONS
from crfrank.formats.items import ANNOTATOR, COMMENT, TIME
from crfrank.formats.tables.concordance import UNDECIDED, one_line
from crfrank.formats.tables.sheets import SheetRow, read_table
from crfrank.formats.tables.writing import BYTE_ORDER_MARK, rows_as_text
from crfrank.rows.tables.roles import feature_name
from crfrank.rows.tables.tags import usual_spellings
from crfrank.runtime.files import replacing
from crfrank.runtime.strings import folded, quoted
from crfrank.web.log import Decision
from crfrank.web.task import AnnotationTask, checksum, in_utf8_or

History = Mapping[int, Sequence[Decision]]  # each row's logged states, oldest first
Cells = dict[int, str]  # by position in the header

_ADVICE = "choose another `output=`"


class ResultTable:
    def __init__(self, task: AnnotationTask, file: Path, encoding: str) -> None:
        self.file, self._task, self._items, self._encoding = file, task, task.items, encoding
        self._format = DECISIONS.by_ending(file)
        notes = list(map(self._items.note_column, (ANNOTATOR, COMMENT, TIME)))
        copied = [name for name in self._items.copied_columns if name not in notes]
        self._label_at = copied.index("right") + 1 if "right" in copied else len(copied)
        self._columns = [*copied, *notes]
        self._columns.insert(self._label_at, self._items.label_column)
        self._notes_at = range(len(copied) + 1, len(self._columns))
        self._copied = {self._columns.index(n): self._items.copied_columns[n] for n in copied}
        self._header, self._last_stamp = self._columns, self._stamp()
        self._edited_cells: dict[int, Cells] = {}
        self._added_rows: list[Cells] = []  # which the input lacks
        self._lines: dict[int, tuple[Decision, bytes]] = {}  # as last written, to save time
        self.is_spelt_as_written = True  # the header and the label cells, when last read

    @property
    def has_changed(self) -> bool:
        """Whether another program has saved the file since it was last read or written."""
        return self._stamp() not in (None, self._last_stamp)

    def read(self, history: History) -> dict[int, Decision]:
        """What the file says of each row that it has."""
        stamp = self._stamp()
        header, rows, is_same_header = self._read_rows() if stamp else (self._columns, [], True)
        stored, added = self._by_row(rows, history)
        labels_in = cache(partial(self._labels_in, self._known_labels(history)))
        found, edited, is_same_spelling = {}, {}, True
        for row, cells in stored.items():
            states = history.get(row, ())
            cell, annotator, comment, time = (cells[at] for at in (self._label_at, *self._notes_at))
            if "?" in cell + annotator + comment:
                written = [self._items.cell_of(s.labels) for s in states if s.labels]
                cell = _restored(cell, written)
                annotator = _restored(annotator, [state.annotator for state in states])
                comment = _restored(comment, [state.comment for state in states])
            labels = labels_in(cell)
            found[row], edited[row] = (
                Decision(labels, annotator, comment, time),
                self._edits(row, cells),
            )
            if labels is None:
                edited[row][self._label_at] = cell
            else:
                is_same_spelling &= cells[self._label_at] == self._items.cell_of(labels)
        self._header, self._edited_cells, self._added_rows = header, edited, added
        self._lines, self._last_stamp = {}, stamp
        self.is_spelt_as_written = is_same_header and is_same_spelling
        return found

    def mark_unread(self) -> None:
        """Have `has_changed` hold again, since what was read could not be taken in."""
        self._last_stamp = None

    def write(self, states: Mapping[int, Decision]) -> None:
        lines = [BYTE_ORDER_MARK.encode(), self._encoded(dict(enumerate(self._header)))]
        for row in sorted(states.keys() | self._edited_cells.keys()):
            state = states.get(row) or Decision()
            if (last := self._lines.get(row)) is None or last[0] is not state:
                last = self._lines[row] = state, self._line(row, state)
            lines.append(last[1])
        with replacing(self.file, binary=True) as stream:
            stream.write(b"".join([*lines, *map(self._encoded, self._added_rows)]))
        self._last_stamp = self._stamp()

    def _known_labels(self, history: History) -> set[str]:
        logged = {state.labels or () for states in history.values() for state in states}
        return self._task.label_names.union(self._task.declared, *logged)

    def _labels_in(self, known: set[str], cell: str) -> LabelSet | None:
        """As in training, a label in another letter case is the known one."""
        labels = self._task.labels_in(cell)
        if not labels or known.issuperset(labels) or self._items.data.schema.keep_case:
            return labels
        return tuple(dict.fromkeys(usual_spellings(Counter(labels), sorted(known)).values()))

    def _read_rows(self) -> tuple[list[str], list[tuple[int, Cells]], bool]:
        """Our columns and then the file's others; each line's cells; whether it has all of ours."""
        needed = [self._items.id_header, *(self._columns[at] for at in self._notes_at)]
        needed.append(self._items.label_column)

        def read(encoding: str) -> tuple[list[str], list[SheetRow]]:
            sheet = read_table(self.file, encoding, needed)
            return sheet.header, list(sheet)

        names, rows = in_utf8_or(self._encoding, read)
        if not set(map(_plain, names)).issuperset(map(_plain, needed)):
            cause = f"this is no result of annotating {self._items.source}"
            raise InputError(f"{cause}: {_ADVICE}", self.file)
        renamed = {_plain(name): name for name in self._columns if name not in names}
        header, places = list(self._columns), list[int]()
        for name in names:
            own = name if name in self._columns else renamed.get(_plain(name))
            if own is None or header.index(own) in places:
                header.append(name)
                places.append(len(header) - 1)
            else:
                places.append(header.index(own))
        cells = [(line, dict(zip(places, own, strict=True))) for line, own in rows]
        return header, cells, set(names).issuperset(self._columns)

    def _by_row(
        self, rows: list[tuple[int, Cells]], history: History
    ) -> tuple[dict[int, Cells], list[Cells]]:
        """The cells of the input's rows, and the rows that it lacks."""
        items, checksums = self._items, cache(lambda: set(map(checksum, self._task.texts)))
        id_at = self._columns.index(items.id_header)
        text_at = next(at for at, cells in self._copied.items() if cells is self._task.texts)
        has_known_row = any(cells[id_at] in self._task.row_of_id for _, cells in rows)
        stored, added = {}, []
        for line, cells in rows:
            name, text, time = cells[id_at], cells.get(text_at, ""), cells[self._notes_at[-1]]
            row = self._task.row_of_id.get(name)
            if row is None and has_known_row and checksum(text) not in checksums():
                added.append(cells)
                continue
            if row is None or not (
                checksum(_restored(text, [self._task.texts[row]])) == self._task.checksum(row)
                or any(state.time == time for state in history.get(row, ()))  # its text was edited
            ):
                cause = f"{items.source} has no row {quoted(name)} with this text"
                raise InputError(f"{cause}: restore it, or {_ADVICE}", self.file, line)
            if row in stored:
                raise InputError(f"the row {quoted(name)} is here twice", self.file, line)
            stored[row] = cells
        return stored, added

    def _edits(self, row: int, cells: Cells) -> Cells:
        """The cells that are not the input's, and not the decision's."""
        edits = {at: cell for at, cell in cells.items() if cell and at >= len(self._columns)}
        for at, column in self._copied.items():
            cell, given = cells.get(at, column[row]), column[row]
            if cell != given and one_line(_restored(cell, [given])) != one_line(given):
                edits[at] = cell
        return edits

    def _line(self, row: int, state: Decision) -> bytes:
        """An undecided row has one only for the sake of someone's edits."""
        edits = self._edited_cells.get(row, {})
        if state.labels is None and not edits:
            return b""
        cells = {at: column[row] for at, column in self._copied.items()}
        cells |= {self._label_at: UNDECIDED} | edits
        cells |= zip(self._notes_at, (state.annotator, state.comment, state.time), strict=True)
        if state.labels is not None:
            cells[self._label_at] = self._items.cell_of(state.labels)
        return self._encoded(cells)

    def _encoded(self, cells: Cells) -> bytes:
        line = rows_as_text([[cells.get(at, "") for at in range(len(self._header))]], self._format)
        return line.replace("\0", " ").encode(errors="replace")

    def _stamp(self) -> tuple[int, ...] | None:
        status = self.file.stat() if self.file.exists() else None
        return status and (status.st_mtime_ns, status.st_ctime_ns, status.st_size)


def _plain(header: str) -> str:
    """A column stays the same one when an option gives it another role."""
    return feature_name(folded(header))


def _restored(cell: str, originals: Collection[str]) -> str:
    """Saving in an encoding such as cp1252 puts a `?` for each character that it lacks."""
    if "?" not in cell or cell in originals:
        return cell

    def outline(text: str) -> str:
        return re.sub(r"[?\x80-\U0010ffff]+", "?", text)

    fitting = (
        own
        for own in originals
        if outline(own) == outline(cell) and set(cell) <= {"?", *own} and not set(own) <= set(cell)
    )
    return next(fitting, cell)
