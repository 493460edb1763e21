"""The answers that the input has: its labels, or those of the annotators that it compares."""

from collections.abc import Sequence

from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.items import ANNOTATOR, CHOSEN_BY, COMMENT, COMMENT_BY, TIME
from crfrank.rows.tables.roles import feature_name
from crfrank.web.log import Decision
from crfrank.web.task import AnnotationTask


class GivenAnswers:
    """For a blind annotator, there are none."""

    def __init__(self, task: AnnotationTask, blind: bool) -> None:
        self._task = task
        self.annotators = {  # in a file that `agreement` wrote, each one's cells
            feature_name(name).removeprefix(CHOSEN_BY): cells
            for name, cells in task.items.columns.items()
            if name.startswith(CHOSEN_BY) and not blind
        }
        self._comments = {name: self._notes(COMMENT_BY + name) for name in self.annotators}
        cells = set().union(*self.annotators.values())
        self.disputed_labels = {label for cell in cells for label in task.labels_in(cell) or ()}
        self.decisions = {} if blind else self._decisions()
        self.labelled = {row for row, own in self.decisions.items() if own.labels is not None}

    def choices(self, row: int) -> dict[str, LabelSet]:
        sets = {name: self._task.labels_in(cells[row]) for name, cells in self.annotators.items()}
        return {name: labels for name, labels in sets.items() if labels is not None}

    def remarks(self, row: int) -> list[tuple[str, str]]:
        return [(name, cells[row]) for name, cells in self._comments.items() if cells[row]]

    def _decisions(self) -> dict[int, Decision]:
        """The rows with labels, with an answer on which the annotators agree, or with a comment."""
        notes = zip(*map(self._notes, (ANNOTATOR, COMMENT, TIME)), strict=True)
        decisions = {}
        for row, (labels, own) in enumerate(zip(self._task.labels, notes, strict=True)):
            decision = Decision(self._agreed(row) if labels is None else labels, *own)
            if decision.labels is not None or decision.comment:
                decisions[row] = decision
        return decisions

    def _agreed(self, row: int) -> LabelSet | None:
        sets = list(self.choices(row).values())
        is_agreed = len(sets) == len(self.annotators) and len(set(map(frozenset, sets))) == 1
        return sets[0] if is_agreed else None

    def _notes(self, name: str) -> Sequence[str]:
        items = self._task.items
        return items.column(items.note_column(name)) or [""] * len(items)
