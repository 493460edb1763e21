"""One annotator at work on one file: all that the page shows and does, without the web."""

import getpass
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, get_args

from crfrank.errors import InputError, import_extra
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.endings import DECISIONS
from crfrank.formats.items import (
    ANNOTATOR,
    CHOSEN_BY,
    COMMENT,
    COMMENT_BY,
    TIME,
    Items,
)
from crfrank.models.base import Prediction
from crfrank.models.parameters import check_choice
from crfrank.rows.tables import roles as role
from crfrank.runtime.files import PathName, refuse_overwriting
from crfrank.web.decisions import Decision, Decisions
from crfrank.web.labels import LabelTree
from crfrank.web.learning import BackgroundTrainer, Snapshot
from crfrank.web.order import next_row, shuffled
from crfrank.web.task import TAGGER, AnnotationTask, read_task

Order = Literal["informative", "random", "file"]
View = dict[str, Any]

_MOST_RANKED, _MOST_OFFERED = 5, 9  # a digit chooses each
_LEAST_PROBABILITY = 0.005


class ChangedElsewhere(InputError):
    """A row is not as the page last saw it."""


class Session:
    """Rows are counted from 0. Only one thread at a time may call the methods."""

    def __init__(
        self,
        task: AnnotationTask,
        output: Path,
        annotator: str,
        blind: bool = False,
        order: Order | None = None,
        seed: int = 0,
    ) -> None:
        self.task, self.items = task, task.items
        self.annotator, self.blind = annotator, blind
        self._choices_by_annotator = {} if blind else _choice_columns(self.items)
        self._given = {} if blind else self._given_decisions()
        self.decisions = Decisions(task, output, self._given)
        self.order = order or (
            "random" if blind else "file" if self._choices_by_annotator else "informative"
        )
        rows = len(self.items)
        self._rows: Sequence[int] = range(rows) if self.order == "file" else shuffled(rows, seed)
        needs_model = self.order == "informative" or not (blind or self._choices_by_annotator)
        self.trainer = BackgroundTrainer(task, self._rows) if needs_model else None
        self._undo_stack: list[tuple[int, Decision | None]] = []  # what changes replaced
        self._after_change()

    def view(self, row: int | None = None) -> View:
        """The page for a row: by default the next, or none if all are done."""
        self._refresh()
        decided = self.decisions.by_row
        if row is None:
            most_uncertain = (
                self.trainer.latest.most_uncertain
                if self.trainer and self.order == "informative"
                else ()
            )
            row = next_row(self._rows, most_uncertain, decided)
        history = list(decided)
        place = history.index(row) if row in decided else len(history)
        return {
            "item": None if row is None else self._item(row),
            "previous": history[place - 1] if place else None,
            "following": history[place + 1] if place + 1 < len(history) else None,
            "tree": self._tree.nodes(),
            "progress": self._progress(),
        }

    def decide(
        self, row: int, labels: Sequence[str] | None, comment: str = "", seen: str | None = None
    ) -> View:
        """Save a row's labels, or with None skip it. `seen` is the item's `version`."""
        self._refresh()
        before = self.decisions.by_row.get(self._checked(row))
        if seen != _version(before):
            raise ChangedElsewhere("this item has been changed in another tab or program")
        chosen = None if labels is None else self._tree.checked(labels)
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        comment = " ".join(comment.encode(errors="replace").decode().split())
        self.decisions.record(row, Decision(chosen, self.annotator, comment, time))
        self._undo_stack.append((row, before))
        self._after_change()
        if before is None or before.labels is not None:
            return self.view()
        history = list(self.decisions.by_row)  # the annotator is revisiting the skipped rows
        return self.view(self._first_skipped(history[history.index(row) + 1 :]))

    def undo(self) -> View:
        """Take back the last change, and show its row."""
        self._refresh()
        if not self._undo_stack:
            raise InputError("there is nothing to undo; go back to change an earlier item")
        row, before = self._undo_stack[-1]
        self.decisions.record(row, before)
        self._undo_stack.pop()
        self._after_change()
        return self.view(row)

    def proposals(self, row: int, ticked: Sequence[str] = ()) -> View:
        """The sets to choose from that have all `ticked` labels, or labels below them."""
        chosen = self._tree.checked(ticked)
        prediction = None if self.blind else self._prediction(self._checked(row), chosen)
        ranked = prediction.ranked if prediction else []
        offers: list[View] = [
            {"labels": self._tree.in_usual_order(labels, chosen), "probability": probability}
            for labels, probability in ranked
            if probability >= _LEAST_PROBABILITY
        ]
        offers += [
            {"labels": labels, "source": source}
            for labels, source in self._unranked(row)
            if all(self._tree.is_within(labels, label) for label in chosen)
        ]
        distinct: dict[frozenset[str], View] = {}
        for offer in offers:
            first = distinct.setdefault(frozenset(offer["labels"]), offer)
            if offer.get("source") == TAGGER:  # it may know more than a model of few decisions
                first["source"] = TAGGER
        return {
            "ticked": chosen,
            "offers": list(distinct.values())[: _MOST_RANKED + 1 if ranked else _MOST_OFFERED],
            "marginals": prediction.marginals if prediction else {},
        }

    def summary(self) -> str:
        decided = sum(self._tree.uses.values())
        return f"{self.items.source}: {decided:,} of {len(self.items):,} items are decided"

    def _prediction(self, row: int, ticked: LabelSet) -> Prediction | None:
        latest = self.trainer and not self._choices_by_annotator and self.trainer.latest
        if latest and latest.model and latest.instances and row in latest.places:
            with suppress(InputError):  # no row has had these labels together
                features, known = (
                    latest.instances[[latest.places[row]]],
                    dict.fromkeys(ticked, True),
                )
                return latest.model.predict_rows(features, _MOST_RANKED, known=known)[0]
        return None

    def _unranked(self, row: int) -> list[tuple[LabelSet, str]]:
        if self._choices_by_annotator:
            return [(s, name) for name, s in self._choices_on(row).items() if s is not None]
        # In order of first use, so that a blind annotator's digits keep their meaning.
        used = [(labels, "") for labels in self._tree.uses if labels][:1000]
        return used if self.blind else self.task.hints(row) + used

    def _item(self, row: int) -> View:
        decision = self.decisions.by_row.get(self._checked(row))
        comments = None if self.blind else self.items.column(self.items.note_column(COMMENT))
        return {
            "row": row,
            "passages": [passage._asdict() for passage in self.task.passages(row)],
            "facts": self.task.facts(row),
            "remarks": [
                [name, cells[row]]
                for name in self._choices_by_annotator
                if (cells := self.items.column(self.items.note_column(COMMENT_BY + name)))
                and cells[row]
            ],
            "decision": decision and decision._asdict(),
            "comment": decision.comment if decision else comments[row] if comments else "",
            "version": _version(decision),
            "proposals": self.proposals(row, (decision and decision.labels) or ()),
        }

    def _progress(self) -> View:
        decided, trainer = sum(self._tree.uses.values()), None if self.blind else self.trainer
        skipped = len(self.decisions.by_row) - decided
        return {
            "source": Path(self.items.source).name,
            "output": str(self.decisions.file),
            "annotator": self.annotator,
            "mode": "blind" if self.blind else "adjudicating" if self._choices_by_annotator else "",
            "no_label": self.task.no_label,
            "total": len(self.items),
            "decided": decided,
            "without_label": self._tree.uses.get((), 0),
            "skipped": skipped,
            "first_skipped": self._first_skipped(self.decisions.by_row) if skipped else None,
            "can_undo": bool(self._undo_stack),
            "curve": trainer and trainer.curve._asdict(),
            "training_error": trainer and trainer.error,
        }

    def _first_skipped(self, rows: Iterable[int]) -> int | None:
        decided = self.decisions.by_row
        return next((row for row in rows if decided[row].labels is None), None)

    def _refresh(self) -> None:
        if self.decisions.refresh():
            self._undo_stack.clear()
            self._after_change()

    def _after_change(self) -> None:
        labels = {row: decision.labels for row, decision in self.decisions.by_row.items()}
        self._tree = LabelTree(self.task, Counter(s for s in labels.values() if s is not None))
        if self.trainer:
            self.trainer.retrain(Snapshot(labels, self._tree.taxonomy, self._given))

    def _checked(self, row: int) -> int:
        if not 0 <= row < len(self.items):
            raise InputError(f"there is no item {row + 1:,}")
        return row

    def _given_decisions(self) -> dict[int, Decision]:
        """The labels that the input has, or on which its annotators agree."""
        notes = [self.items.column(self.items.note_column(n)) for n in (ANNOTATOR, COMMENT, TIME)]
        given = {}
        for row, labels in enumerate(self.task.labels):
            if labels is None and (choices := list(self._choices_on(row).values())):
                is_agreed = None not in choices and len({frozenset(s or ()) for s in choices}) == 1
                labels = choices[0] if is_agreed else None
            if labels is not None:
                given[row] = Decision(labels, *(cells[row] if cells else "" for cells in notes))
        return given

    def _choices_on(self, row: int) -> dict[str, LabelSet | None]:
        return {
            name: self.task.labels_in(cells[row])
            for name, cells in self._choices_by_annotator.items()
        }


@contextmanager
def open_session(
    data: PathName,
    output: PathName | None = None,
    *,
    annotator: str | None = None,
    blind: bool = False,
    order: Order | None = None,
    seed: int = 0,
    **reading: Any,
) -> Iterator[Session]:
    """Start or resume work on a file. The arguments are those of `annotate`."""
    check_choice("order", order, (None, *get_args(Order)))
    filelock = import_extra("filelock", "annotate")
    annotator = " ".join((annotator or getpass.getuser()).split())
    file = Path(output or _default_output(data, annotator))
    refuse_overwriting(file, [data, reading.get("taxonomy")])
    DECISIONS.by_ending(file)  # refuses a bad ending before the work
    task = read_task(data, **reading)
    target = file.resolve()
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(target.with_name(f".{target.name}.lock"), 0))
        except filelock.Timeout:
            raise InputError("another `crfrank annotate` is writing this file", file) from None
        session = Session(task, file, annotator, blind, order, seed)
        if session.trainer:
            stack.callback(session.trainer.stop)
        yield session


def _default_output(data: PathName, annotator: str) -> Path:
    """uses.csv becomes uses.anna.csv."""
    if str(data) == "-":
        raise InputError("name the file for the decisions with `output=`")
    stem = Path(str(data).removesuffix(".gz")).stem
    name = re.sub(r"[^\w-]+", "-", annotator)
    return Path(data).with_name(f"{stem.replace(':', '-')}.{name}.csv")


def _choice_columns(items: Items) -> dict[str, Sequence[str]]:
    """In a file that `agreement` wrote, each annotator's labels."""
    return {
        role.feature_name(name).removeprefix(CHOSEN_BY): cells
        for name, cells in items.columns.items()
        if name.startswith(CHOSEN_BY)
    }


def _version(decision: Decision | None) -> str | None:
    return decision and repr(tuple(decision))
