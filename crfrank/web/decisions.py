"""An annotator's decisions: the log's, merged with the input and with edits of the result."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from crfrank.errors import InputError
from crfrank.runtime.strings import listing, quoted
from crfrank.web.log import EDIT, FILE, INPUT, RANDOM, Decision, DecisionLog, LogEntry
from crfrank.web.result import ResultTable
from crfrank.web.task import AnnotationTask

Change = tuple[int, Decision]

_OPEN = Decision()
_EDITABLE = ("labels", "annotator", "comment")


class Decisions:
    def __init__(
        self,
        task: AnnotationTask,
        file: Path,
        given: Mapping[int, Decision],
        blind_annotator: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """`given` is what the input says. A blind annotator's result has nobody else's answers."""
        self.file, self.log = file, DecisionLog(file)
        self.states: dict[int, Decision] = {}  # of open rows too, which may have a comment
        self.by_row: dict[int, Decision] = {}  # the decided and the skipped rows, oldest first
        self.drawn: set[int] = set()  # the rows that no model and nobody chose
        self.notice = ""  # what was restored when the result was last read
        self._task, self._given, self._blind_annotator = task, given, blind_annotator
        self._table = ResultTable(task, file, encoding)
        self._history: dict[int, list[Decision]] = {}
        self._unlogged: list[Change] = []
        self._last_time = datetime.min.replace(tzinfo=UTC)
        entries, self.logged_digits = self.log.read()
        for entry in entries:
            row = task.row_of_id.get(entry.id)
            if row is not None and entry.checksum == task.checksum(row):
                self._apply([(row, entry.decision)])
        self._take_in_result()

    def state(self, row: int) -> Decision:
        return self.states.get(row, _OPEN)

    def refresh(self) -> bool:
        """Take in what another program has changed in the result, if it has."""
        if has_changed := self._table.has_changed:
            try:
                self._take_in_result()
            except Exception:
                self._table.mark_unread()  # so that nothing is written over it
                raise
        return has_changed

    def record(self, states: Mapping[int, Decision]) -> None:
        """Give rows new states. If they cannot be written, nothing has changed."""
        changes = {row: state._replace(time=self._now()) for row, state in states.items()}
        self._table.write(self.states | changes)
        try:
            self._write_log(changes.items())
        except OSError:
            self._table.write(self.states)
            raise
        self._apply(changes.items())

    def _take_in_result(self) -> None:
        found = self._table.read(self._history)
        changes, restored = list[Change](), []
        rows = {**self._given, **self.states, **found}
        for row in sorted(rows, key=lambda row: rows[row].time):
            logged = self._history.get(row, [])
            states = list(logged) or [self._given.get(row, _OPEN)]
            if row in found:
                states += _edits(states, found[row])
            if states[-1].origin != INPUT and _is_behind(found.get(row), states[-1]):
                restored.append(self._task.items.ids[row])
            states += self._following_input(row, states[-1])
            self._refuse_unless_blind(states[-1])
            changes += [(row, state) for state in states[len(logged) :]]
        self._apply(changes)
        self._unlogged += changes
        self.notice = _restored_notice(restored, self.file, self.log.file)
        if self.file.exists() or self.log.file.exists():  # merely looking writes nothing
            is_behind = any(_is_behind(found.get(row), own) for row, own in self.states.items())
            if is_behind or not (self.file.exists() and self._table.is_spelt_as_written):
                self._table.write(self.states)
            self._write_log(())

    def _following_input(self, row: int, state: Decision) -> list[Decision]:
        """A copy of the input's labels changes with them."""
        given = self._given.get(row, _OPEN)
        if state.origin != INPUT or state.labels == given.labels:
            return []
        comment = "" if self._blind_annotator else state.comment or given.comment
        return [given._replace(comment=comment, time=self._now())]

    def _refuse_unless_blind(self, state: Decision) -> None:
        if self._blind_annotator is None or state.labels is None:
            return
        if state.annotator != self._blind_annotator:
            cause = f"answers by {quoted(state.annotator) if state.annotator else 'someone else'}"
        elif state.origin != EDIT and not state.blind:
            cause = "answers that were not given blind"
        else:
            return
        advice = "choose another `output=`, or leave out `blind=True`"
        raise InputError(f"this result has {cause}: {advice}", self.file)

    def _apply(self, changes: Iterable[Change]) -> None:
        for row, state in changes:
            self._history.setdefault(row, []).append(state)
            self.states[row] = self.by_row[row] = state
            if state.is_open:
                del self.by_row[row]
            if state.origin in (RANDOM, FILE):
                self.drawn.add(row)

    def _write_log(self, changes: Iterable[Change]) -> None:
        ids, checksum = self._task.items.ids, self._task.checksum
        every = [*self._unlogged, *changes]
        self.log.append(LogEntry(ids[row], checksum(row), state) for row, state in every)
        self._unlogged = []

    def _now(self) -> str:
        """No two changes have the same time."""
        self._last_time = max(datetime.now(UTC), self._last_time + timedelta(milliseconds=1))
        return self._last_time.isoformat(timespec="milliseconds")


def _edits(states: Sequence[Decision], found: Decision) -> list[Decision]:
    """The states that follow from a row of the result, by a three-way merge.

    The row may be from an old copy of the file. So it is compared with the state that it was
    written from, and only what differs from that is an edit.
    """
    same_time = [state for state in states if state.time == found.time]
    same_labels = [state for state in states if state.labels == found.labels]
    base = (same_time or same_labels or states)[-1]  # a spreadsheet may have rewritten the time
    edits = {n: getattr(found, n) for n in _EDITABLE if getattr(found, n) != getattr(base, n)}
    if not edits:
        return []
    if edits.keys() != {"comment"}:
        edits["origin"] = EDIT
    edited = base._replace(**edits, time=found.time)
    return [edited] if base is states[-1] else [edited, states[-1]._replace(**edits)]


def _is_behind(found: Decision | None, state: Decision) -> bool:
    """Whether the result's row does not say what the state does."""
    if found is None:
        return state.labels is not None
    return any(getattr(found, name) != getattr(state, name) for name in _EDITABLE)


def _restored_notice(ids: Sequence[str], result: Path, log: Path) -> str:
    if not ids:
        return ""
    return (
        f"{result.name} lacked the latest decision on {listing(ids, 5)}: restored from "
        f"{log.name}. To withdraw a decision, put ? in place of its labels"
    )
