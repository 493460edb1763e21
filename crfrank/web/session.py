"""One annotator at work on one file: all that the page shows and does, without the web."""

import getpass
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, get_args

from crfrank.errors import InputError, import_extra
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.endings import DECISIONS
from crfrank.formats.tables.concordance import one_line
from crfrank.models.base import Prediction
from crfrank.models.parameters import check_choice
from crfrank.rows.tables import roles as role
from crfrank.runtime.files import PathName, refuse_overwriting
from crfrank.runtime.strings import listing
from crfrank.web.decisions import Decisions
from crfrank.web.digits import with_digits_for
from crfrank.web.given import GivenAnswers
from crfrank.web.labels import LabelTree
from crfrank.web.learning import BackgroundTrainer, Snapshot
from crfrank.web.log import (
    FILE,
    INFORMATIVE,
    RANDOM,
    REPEAT,
    REVIEW,
    SOUGHT,
    Decision,
    DecisionLog,
)
from crfrank.web.order import by_doubt, next_row, random_order, rows_except
from crfrank.web.proposals import MOST_RANKED, Offer, numbered, offers
from crfrank.web.search import ItemSearch
from crfrank.web.task import AnnotationTask, read_task

Order = Literal["informative", "random", "file", "review"]
View = dict[str, Any]

_MOST_USED_SETS = 1000  # that are looked through for those with the ticked labels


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
        encoding: str = "utf-8",
    ) -> None:
        self.task, self.items = task, task.items
        self.annotator, self.blind = annotator, blind
        self._given = GivenAnswers(task, blind)
        self.decisions = Decisions(
            task, output, self._given.decisions, annotator if blind else None, encoding
        )
        is_adjudicating = bool(self._given.annotators)
        if is_adjudicating and len(self._given.labelled) == len(self.items):
            self.decisions.record({})  # no decision will come to write the agreed labels
        self.order = order or (RANDOM if blind else FILE if is_adjudicating else INFORMATIVE)
        rows = len(self.items)
        self._rows = range(rows) if self.order == FILE else random_order(self.items, seed)
        self._shows_model = not (blind or is_adjudicating or self.order == REVIEW)
        self._search, self._digits = ItemSearch(task), self.decisions.logged_digits
        self._origins: dict[int, str] = {}  # of the rows that came next
        self._passed: set[int] = set()  # the labelled rows that were skipped in this run
        self._undo_stack: list[dict[int, Decision]] = []  # what changes replaced
        self.trainer: BackgroundTrainer | None = None
        self._after_change()
        labelled = {r: d.labels for r, d in self.decisions.by_row.items() if d.labels is not None}
        separator = self._tree.taxonomy.separator
        self._audit = by_doubt(task, labelled, separator) if order == REVIEW else {}
        if self._shows_model or self.order == INFORMATIVE:
            self.trainer = BackgroundTrainer(task, self._rows)
            self._after_change()

    def view(self, row: int | None = None) -> View:
        """The page for a row: by default the next, or none if all are done."""
        self._refresh()
        row = self._next_row() if row is None else self._checked(row)
        history = list(self._audit or self.decisions.by_row)
        place = history.index(row) if row in history else len(history)
        return {
            "item": None if row is None else self._item(row),
            "previous": history[place - 1] if place else None,
            "following": history[place + 1] if place + 1 < len(history) else None,
            "tree": self._tree.nodes(),
            "progress": self.progress(),
        }

    def decide(
        self, row: int, labels: Sequence[str] | None, comment: str = "", seen: str | None = None
    ) -> View:
        """Save a row's labels, or with None skip it. `seen` is the item's `version`."""
        before, comment = self._state_as_seen(row, seen), _as_cell(comment)
        if labels is None and before.labels is not None:  # skipping never takes labels away
            self.comment(row, comment, seen)
            self._passed.add(row)
            return self.view()
        chosen = None if labels is None else self._tree.checked(labels)
        origin = REVIEW if self._audit else self._origins.get(row, SOUGHT)
        decision = Decision(chosen, self.annotator, comment, "", origin, self.blind)
        changes = {row: decision}
        for other in self._decided_repeats(row) if chosen is not None else ():
            own = self.decisions.state(other).comment
            changes[other] = decision._replace(
                comment=own, origin=REVIEW if self._audit else REPEAT
            )
        replaced = {own: self.decisions.state(own) for own in changes}
        self.decisions.record(changes)
        self._undo_stack.append(replaced)
        self._after_change()
        if before.is_open or before.labels is not None:
            return self.view()
        history = list(self.decisions.by_row)  # the annotator is revisiting the skipped rows
        return self.view(self._first_skipped(history[history.index(row) + 1 :]))

    def comment(self, row: int, comment: str, seen: str | None = None) -> View:
        """Save a row's comment alone."""
        state, comment = self._state_as_seen(row, seen), _as_cell(comment)
        if comment != _as_cell(state.comment):
            self.decisions.record({row: state._replace(comment=comment)})
        return {"comment": comment, "version": _version(self.decisions.state(row))}

    def undo(self) -> View:
        """Take back the last decision but for its comment, and show its row."""
        self._refresh()
        if not self._undo_stack:
            raise InputError("there is nothing to undo; go back to change an earlier item")
        replaced, state = self._undo_stack[-1], self.decisions.state
        self.decisions.record(
            {r: d._replace(comment=state(r).comment) for r, d in replaced.items()}
        )
        self._undo_stack.pop()
        self._after_change()
        return self.view(next(iter(replaced)))

    def proposals(self, row: int, ticked: Sequence[str] = ()) -> View:
        """The sets to choose from. Ticks narrow them down, unless they are the saved labels."""
        saved = self.decisions.state(self._checked(row)).labels
        chosen = saved if saved and tuple(ticked) == saved else self._tree.checked(ticked)
        required = () if chosen == saved else chosen
        prediction = self._prediction(row, required)
        ranked = prediction.ranked if prediction else []
        listed = offers(self._tree, required, ranked, self._unranked(row))
        digits = with_digits_for([offer.labels for offer in listed], self._digits, self._tree.uses)
        self._keep_digits(digits)
        return {
            "ticked": chosen,
            "offers": [offer._asdict() for offer in numbered(listed, digits)],
            "digits": digits,
            "marginals": prediction.marginals if prediction else {},
        }

    def search(self, query: str) -> View:
        self._refresh()
        return self._search.find(query, self.decisions.states)

    def progress(self) -> View:
        decided, trainer = sum(self._tree.uses.values()), None if self.blind else self.trainer
        skipped = len(self.decisions.by_row) - decided
        mode = "reviewing" if self._audit else "adjudicating" if self._given.annotators else ""
        return {
            "source": Path(self.items.source).name,
            "output": str(self.decisions.file) if self.decisions.file.exists() else "",
            "annotator": self.annotator,
            "mode": "blind" if self.blind else mode,
            "no_label": self.task.no_label,
            "total": len(self._audit or self.items),
            "decided": len(self._reviewed()) if self._audit else decided,
            "without_label": self._tree.uses.get((), 0),
            "skipped": skipped,
            "first_skipped": self._first_skipped(self.decisions.by_row) if skipped else None,
            "can_undo": bool(self._undo_stack),
            "notice": self.decisions.notice,
            "labelled_in": self.labelled_in(),
            "is_training": bool(trainer and trainer.is_training),
            "curve": trainer and trainer.curve._asdict(),
            "training_error": trainer and trainer.error,
        }

    def summary(self) -> str:
        decided = sum(self._tree.uses.values())
        return f"{self.items.source}: {decided:,} of {len(self.items):,} items are decided"

    def labelled_in(self) -> str:
        """The input's label columns, if they leave nothing to do: they may be the wrong ones."""
        if self._audit or self._given.annotators or len(self._given.labelled) < len(self.items):
            return ""
        return listing(self.items.data.schema.columns(role.LABELS, role.INDICATOR) or ["senses"])

    def _next_row(self) -> int | None:
        if self._audit:
            return next(rows_except(self._audit, self._reviewed() | self._passed), None)
        decided, trainer = self.decisions.by_row, self.order == INFORMATIVE and self.trainer
        row = next_row(self._rows, trainer.latest.most_uncertain if trainer else (), decided)
        if row is not None:
            is_drawn = row == next(rows_except(self._rows, decided))
            self._origins[row] = FILE if self.order == FILE else RANDOM if is_drawn else INFORMATIVE
        return row

    def _reviewed(self) -> set[int]:
        return {row for row in self._audit if self.decisions.state(row).origin == REVIEW}

    def _prediction(self, row: int, ticked: LabelSet) -> Prediction | None:
        if not (self._shows_model and self.trainer):
            return None
        latest = self.trainer.latest
        if latest.model and (features := self.trainer.features_of(row, latest)) is not None:
            with suppress(InputError):  # no row has had these labels together
                known = dict.fromkeys(ticked, True)
                return latest.model.predict_rows(features, MOST_RANKED, known=known)[0]
        return None

    def _unranked(self, row: int) -> list[Offer]:
        own = []
        if found := self._audit.get(row):
            suggested = self._tree.in_usual_order(found.suggested, ())
            own.append(Offer(suggested, "audit", found.suggested_probability))
        own += [Offer(labels, name) for name, labels in self._given.choices(row).items()]
        for other in [row, *self.task.repeats(row)]:
            if (labels := self.decisions.state(other).labels) is not None:
                own.append(Offer(labels, "" if other == row else "same sentence"))
        if self._given.annotators:
            return own
        hints = [] if self.blind else [Offer(*hint) for hint in self.task.hints(row)]
        used = list(filter(None, self._tree.uses))
        if not self.blind:  # a blind annotator's list stays in order of first use
            used.sort(key=self._tree.uses.__getitem__, reverse=True)
        return own + hints + list(map(Offer, used[:_MOST_USED_SETS]))

    def _keep_digits(self, digits: dict[int, LabelSet]) -> None:
        self._digits = digits
        if digits != self.decisions.logged_digits and self.decisions.log.file.exists():
            with suppress(OSError):  # the next decision will say what is wrong
                self.decisions.log.append_digits(digits)
                self.decisions.logged_digits = digits

    def _item(self, row: int) -> View:
        state = self.decisions.state(row)
        return {
            "row": row,
            "passages": [passage._asdict() for passage in self.task.passages(row)],
            "facts": self.task.facts(row),
            "remarks": self._given.remarks(row),
            "repeats": [self.items.ids[other] for other in self._decided_repeats(row)],
            "decision": None if state.is_open else state._asdict(),
            "comment": _as_cell(state.comment),
            "version": _version(state),
            "proposals": self.proposals(row, state.labels or ()),
        }

    def _decided_repeats(self, row: int) -> list[int]:
        return [r for r in self.task.repeats(row) if self.decisions.state(r).labels is not None]

    def _first_skipped(self, rows: Iterable[int]) -> int | None:
        decided = self.decisions.by_row
        return next((row for row in rows if decided[row].labels is None), None)

    def _refresh(self) -> None:
        if self.decisions.refresh():
            self._undo_stack.clear()
            self._after_change()

    def _after_change(self) -> None:
        labels = {row: decision.labels for row, decision in self.decisions.by_row.items()}
        self._tree = LabelTree(
            self.task,
            Counter(s for s in labels.values() if s is not None),
            self._given.disputed_labels,
        )
        if self.trainer:
            unchosen = self.decisions.drawn | self._given.labelled
            self.trainer.retrain(Snapshot(labels, self._tree.taxonomy, unchosen))

    def _state_as_seen(self, row: int, seen: str | None) -> Decision:
        self._refresh()
        state = self.decisions.state(self._checked(row))
        if seen != _version(state):
            raise ChangedElsewhere("this item has been changed in another tab or program")
        return state

    def _checked(self, row: int) -> int:
        if not 0 <= row < len(self.items):
            raise InputError(f"there is no item {row + 1:,}")
        return row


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
    if blind and order == REVIEW:
        raise InputError("`order='review'` shows the labels, so it does not go with `blind=True`")
    filelock = import_extra("filelock", "annotate")
    annotator = " ".join((annotator or getpass.getuser()).split())
    file = Path(output or _default_output(data, annotator))
    for written in (file, DecisionLog(file).file):
        refuse_overwriting(written, [data, reading.get("taxonomy")])
    DECISIONS.by_ending(file)  # refuses a bad ending before the work
    task = read_task(data, **reading)
    target = file.resolve()
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(target.with_name(f".{target.name}.lock"), 0))
        except filelock.Timeout:
            raise InputError("another `crfrank annotate` is writing this file", file) from None
        encoding = reading.get("encoding", "utf-8")
        session = Session(task, file, annotator, blind, order, seed, encoding)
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


def _version(state: Decision) -> str | None:
    return None if state.is_open and not state.comment else repr(tuple(state))


def _as_cell(comment: str) -> str:
    return one_line(comment.replace("\0", " ").encode(errors="replace").decode())
