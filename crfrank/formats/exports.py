"""The exports of annotation tools as plain tables, in whichever format they were saved.

Each tool's reader only says who answered what. `_by_task` then treats them all alike: a task is one
row, with the labels that half of its annotators chose, and is unlabelled if nobody has answered.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import list_or_dict
from crfrank.rows.tables.frames import from_records
from crfrank.rows.tables.guessing import Profile, guessed_role
from crfrank.rows.tables.table import CellTable, Column
from crfrank.rows.tables.tags import named_in, split_cell
from crfrank.runtime.strings import folded, listing

_LABEL_STUDIO_NOTES = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
_ARGILLA_NOTES = {"_server_id", "status", "inserted_at", "updated_at", "fields", "responses"}
_ARGILLA_NOTES |= {"suggestions", "metadata", "vectors"}

Annotation = dict[str, Any]  # one annotator's answer to each question


class _Export(NamedTuple):
    table: CellTable
    annotations: list[list[Annotation]]  # of each row
    notes: Iterable[str] = ()  # the tool's own columns
    blank: str | None = "unlabelled"  # None if the tool cannot tell that from the empty set


def is_export(names: Collection[str]) -> bool:
    return _reader_for(set(names)) is not None


def without_tool_layout(table: CellTable, options: ReadOptions) -> CellTable:
    """The table itself, unless its columns show that it comes from one of the tools."""
    reader = _reader_for(set(table.columns))
    try:
        export = reader(table, options) if reader else None
        return _by_task(export, options) if export else table
    except (AttributeError, LookupError, TypeError) as error:
        cause = "this looks like an annotation tool's export, but is not laid out as one"
        raise InputError(f"{cause} ({error!r})", table.source) from error
    except InputError as error:
        raise InputError(error.cause, table.source) from error


def are_annotators_files(tables: Sequence[CellTable]) -> bool:
    """doccano writes a file for each annotator, and all have the same tasks."""
    if any(_reader_for(set(table.columns)) is not _doccano for table in tables):
        return False
    return len({frozenset(_task_keys(table)) for table in tables}) == 1 < len(tables)


def _reader_for(names: set[str]) -> Callable[[CellTable, ReadOptions], _Export | None] | None:
    if "answer" in names and names & {"accept", "label"}:
        return _prodigy
    if names >= {"data", "annotations"}:
        return _label_studio_tasks
    if names >= _LABEL_STUDIO_NOTES:
        return _label_studio_rows
    if names >= {"fields", "responses"} or any(name.endswith(".responses") for name in names):
        return _argilla
    if names >= {"id", "label", "Comments"} or names >= {"annotations", "annotation_approver"}:
        return _doccano
    return None


def _by_task(export: _Export, options: ReadOptions) -> CellTable:
    first_of: dict[Any, int] = {}
    tasks: defaultdict[int, list[Annotation]] = defaultdict(list)
    for row, key in enumerate(_task_keys(export.table)):
        tasks[first_of.setdefault(key, row)] += export.annotations[row]
    table = export.table[np.array(list(tasks))]
    questions = list(dict.fromkeys(chain.from_iterable(chain(*export.annotations))))
    named = role.named_columns(options.labels, questions)
    trained = [name for name, given in options.trained.roles.items() if given == role.LABELS]
    chosen = named or (trained if set(trained) & set(questions) else questions)
    prefixes = {name: f"{name} > " if chosen[1:] else "" for name in questions}
    answers = {q: [_majority(task, q, prefixes[q]) for task in tasks.values()] for q in questions}
    if chosen[1:] and not (named or trained):
        message = f"reading {listing(chosen)} as questions, each above its answers"
        advice = "`labels=` picks one, and `categorical=` makes one a feature"
        warnings.warn(f"{table.source}: {message} ({advice})", Notice, stacklevel=2)
    if shared := sum(len(task) > 1 for task in tasks.values()):
        message = (
            f"{shared:,} tasks have several answers, and get the labels that half of those have"
        )
        warnings.warn(f"{table.source}: {message}", Notice, stacklevel=2)
    columns = table.columns | {name: Column.of(cells) for name, cells in answers.items()}
    roles = dict.fromkeys([*export.notes, *questions], role.IGNORED) | dict(table.roles)
    roles |= dict.fromkeys(chosen, role.LABELS)
    roles = {name: given for name, given in roles.items() if name in columns}
    return replace(table, columns=columns, roles=roles, absent={}, blank=export.blank)


def _task_keys(table: CellTable) -> list[Any]:
    """What the rows of one task have in common."""
    key = "_input_hash" if "_input_hash" in table.columns else role.ID
    names = [name for name in table.columns if name in (key, role.TEXT)]
    keys = zip(*(map(folded, table.columns[name].cells()) for name in names), strict=True)
    return [own if any(own) else row for row, own in enumerate(keys)] or list(range(len(table)))


def _majority(task: list[Annotation], question: str, prefix: str) -> list[str] | None:
    votes = Counter(label for annotation in task for label in named_in(annotation.get(question)))
    labels = [prefix + label for label, count in votes.items() if 2 * count >= len(task)]
    return labels if task else None


def _prodigy(table: CellTable, _: ReadOptions) -> _Export | None:
    """A choice lists its labels under `accept`. A binary task accepts or rejects one `label`."""
    cells = table.with_columns(["accept", "label"]).columns
    answers, choices, labels = (cells[name].cells() for name in ("answer", "accept", "label"))
    if not {"accept", "reject", "ignore", ""}.issuperset(answers):
        return None
    name = "accept" if "accept" in table.columns else "label"
    annotations: list[list[Annotation]] = [[] for _ in answers]
    balances: defaultdict[Any, Counter[str]] = defaultdict(Counter)  # accepted less rejected
    last_of = {}
    for row, (key, answer) in enumerate(zip(_task_keys(table), answers, strict=True)):
        if answer == "accept" and choices[row]:
            annotations[row] = [{name: list_or_dict(choices[row]) or []}]
        elif answer in ("accept", "reject") and labels[row]:
            balances[key][labels[row]] += 1 if answer == "accept" else -1
            last_of[key] = row
    for key, row in last_of.items():
        annotations[row] = [{name: [label for label, n in balances[key].items() if n >= 0]}]
    roles = {role.TEXT: role.TEXT, "id" if "id" in table.columns else "_input_hash": role.ID}
    return _Export(replace(table, roles=roles), annotations, table.columns)


def _label_studio_tasks(table: CellTable, _: ReadOptions) -> _Export | None:
    """Each task has its `data`, and `annotations` with a `result` for each question."""
    if table.format != "jsonl":
        return None

    def answers(result: list[Any]) -> Annotation:
        found = defaultdict(list)
        for part in result:
            if part.get("value", {}).keys() & {"choices", "taxonomy"}:
                found[part.get("from_name", role.LABELS)].append(part["value"])
        return found

    annotations = [
        [answers(own.get("result") or []) for own in task or () if not own.get("was_cancelled")]
        for task in _values(table, "annotations")
    ]
    tasks = _unpacked(table, "data")
    ids = {name: column for name, column in table.columns.items() if name == "id"}
    return _Export(replace(tasks, columns=ids | tasks.columns), annotations)


def _label_studio_rows(table: CellTable, options: ReadOptions) -> _Export:
    """JSON-MIN and CSV have a row for each annotation, and do not say which columns are answers."""
    notes = {*_LABEL_STUDIO_NOTES, "agreement", "history"}
    names, keys = list(table.columns), _task_keys(table)
    is_answered = list(map(bool, table.columns["annotation_id"].cells()))
    given = role.given_roles(names, {}, options, table.source)
    # JSON-MIN has a task's data first, then its id, and then the answers.
    start = names.index("id") if table.format == "jsonl" and "id" in names else 0
    answers = {}
    for name in (name for name in names[start:] if name not in notes):
        cells = table.columns[name].cells()
        is_data = any(cell and not done for cell, done in zip(cells, is_answered, strict=True))
        is_question = any(table.columns[name].matching(r'^\[?\{"(choices|taxonomy)"')) or (
            not is_data and _are_choices(name, [c for _, c in {*zip(keys, cells, strict=True)}])
        )
        if given.get(name) == role.LABELS or (is_question and name not in given):
            answers[name] = [list_or_dict(cell) or cell or None for cell in cells]
    annotations = [
        [{name: cells[row] for name, cells in answers.items()}] * done
        for row, done in enumerate(is_answered)
    ]
    return _Export(table, annotations, notes)


def _argilla(table: CellTable, _: ReadOptions) -> _Export:
    """Flat records give each response's status. Nested ones only say if a record is `pending`."""
    notes = {
        *_ARGILLA_NOTES,
        *(n for n in table.columns if ".responses" in n or ".suggestion" in n),
    }
    users: list[defaultdict[Any, Annotation]] = [defaultdict(dict) for _ in table.lines]
    if "fields" in table.columns:
        states = table.with_columns(["status"]).columns["status"].cells()
        for row, responses in enumerate(_values(table, "responses")):
            for question, given in (responses or {}).items() if states[row] != "pending" else ():
                for place, response in enumerate(given or ()):
                    users[row][response.get("user_id", place)][question] = response["value"]
        table = replace(table, columns=table.columns | _unpacked(table, "fields").columns)
    for name in [name for name in table.columns if name.endswith(".responses")]:
        lists = [_values(table, name + part) for part in ("", ".users", ".status")]
        for own, values, who, state in zip(users, *lists, strict=True):
            for at, value in enumerate(values or ()):
                if not state or state[at] in ("submitted", None):
                    own[who[at] if who else at][name.removesuffix(".responses")] = value
    annotations, answers = [list(own.values()) for own in users], defaultdict[str, Any](list)
    for question, value in chain.from_iterable(map(dict.items, chain(*annotations))):
        answers[question] += value if isinstance(value, list) else [value]
    for question, values in answers.items():  # free text, spans and rankings are no labels
        cells = Column.of(values).cells()
        if any(isinstance(v, dict) for v in values) or (
            len(answers) > 1 and not _are_choices(question, cells)
        ):
            for annotation in chain(*annotations):
                annotation.pop(question, None)
    return _Export(table, annotations, notes)


def _doccano(table: CellTable, _: ReadOptions) -> _Export | None:
    """A task has `label`, or in early versions `annotations` with each label's number and user."""
    notes = ["Comments", "meta", "annotation_approver"]
    if "annotations" in table.columns:
        users: list[defaultdict[Any, list[Any]]] = [defaultdict(list) for _ in table.lines]
        for own, given in zip(users, _values(table, "annotations"), strict=True):
            for part in given or ():
                own[part.get("user")].append(
                    part["label"] if "start_offset" not in part else [part]
                )
        annotations = [[{"annotations": labels} for labels in own.values()] for own in users]
    else:
        sets = (list(split_cell(cell, "#")) for cell in table.columns["label"].cells())
        annotations = [[{"label": labels}] if labels else [] for labels in sets]
    return _Export(table, annotations, notes, blank=None)


def _are_choices(name: str, cells: list[str]) -> bool:
    counts = Counter(filter(None, cells))
    guess = guessed_role(name, Profile(cells, counts), 1) if counts else role.IGNORED
    recur = 2 * len(counts) <= counts.total() and role.role_by_name(name) != role.TEXT
    is_named = role.role_by_name(name) == role.LABELS
    return is_named or guess in (role.CATEGORICAL, role.LIST) or (guess == role.TEXT and recur)


def _values(table: CellTable, name: str) -> list[Any]:
    return list(map(list_or_dict, table.with_columns([name]).columns[name].cells()))


def _unpacked(table: CellTable, name: str) -> CellTable:
    """The table of a column's objects."""
    records = [dict((cell or {}).items()) for cell in _values(table, name)]
    return from_records(records, table.source, table.format, list(table.lines))
