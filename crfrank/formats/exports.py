"""The exports of annotation tools as plain tables, in whichever format they were saved."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from crfrank.errors import InputError
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import list_or_dict
from crfrank.rows.tables.frames import from_records
from crfrank.rows.tables.table import CellTable, Column
from crfrank.rows.tables.tags import named_in

_LABEL_STUDIO_NOTES = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time"}
_ARGILLA_NOTES = {"_server_id", "status", "inserted_at", "updated_at", "fields", "responses"}
_ARGILLA_NOTES |= {"suggestions", "metadata", "vectors"}


def is_export(names: Collection[str]) -> bool:
    return (
        {"answer", "label"} <= set(names)
        or {"answer", "accept"} <= set(names)
        or {"id", "label", "Comments"} <= set(names)
        or {"fields", "responses"} <= set(names)
        or set(names) >= _LABEL_STUDIO_NOTES
        or any(name.endswith(".responses") for name in names)
    )


def without_tool_layout(table: CellTable) -> CellTable:
    """The table itself, unless its columns show that it comes from one of the tools."""
    names = table.columns.keys()
    try:
        if "answer" in names and names & {"accept", "label"}:
            return _prodigy(table)
        if names >= {"data", "annotations"} and table.format == "jsonl":
            return _label_studio_tasks(table)
        if names >= _LABEL_STUDIO_NOTES:
            return _label_studio_rows(table)
        if names >= {"fields", "responses"} or any(name.endswith(".responses") for name in names):
            return _argilla(table)
    except (AttributeError, LookupError, TypeError) as error:
        cause = (
            f"this looks like an annotation tool's export, but is not laid out as one ({error!r})"
        )
        raise InputError(cause, table.source) from error
    if names >= {"id", "label", "Comments"}:  # doccano
        return replace(table, roles={**table.roles, "Comments": role.IGNORED}, tag_marks="#")
    return table


def _prodigy(table: CellTable) -> CellTable:
    """A binary task accepts or rejects one `label`. A choice lists its labels under `accept`."""
    answers = table.columns["answer"].cells()
    if not {"accept", "reject", "ignore", ""}.issuperset(answers):
        return table
    cells = table.with_columns(["accept", "label"]).columns
    labels = [
        (chosen or [label]) if answer == "accept" else [] if answer == "reject" and label else None
        for answer, chosen, label in zip(
            answers, cells["accept"].cells(), cells["label"].cells(), strict=True
        )
    ]
    name = "accept" if "accept" in table.columns else "label"
    roles = dict.fromkeys(table.columns, role.IGNORED) | {"text": role.TEXT}
    roles["id" if "id" in table.columns else "_input_hash"] = role.ID
    return _with_answers(table, {name: labels}, roles)


def _label_studio_tasks(table: CellTable) -> CellTable:
    """Each task has its `data`, and `annotations` with a `result` for each question."""

    def answer(annotation: Mapping[str, Any]) -> list[Any]:
        values = (part.get("value", {}) for part in annotation["result"])
        return [value for value in values if value.keys() & {"choices", "taxonomy"}]

    answers = [
        _votes(
            answer(annotation) for annotation in task or () if not annotation.get("was_cancelled")
        )
        for task in _values(table, "annotations")
    ]
    tasks = _unpacked(table, "data")
    ids = {name: column for name, column in table.columns.items() if name == "id"}
    return _with_answers(replace(tasks, columns=ids | tasks.columns), {"labels": answers}, {})


def _label_studio_rows(table: CellTable) -> CellTable:
    """JSON-MIN and CSV have a column for each question, in which several choices are an object."""
    roles = dict.fromkeys([*_LABEL_STUDIO_NOTES, "agreement"], role.IGNORED)
    for name, column in table.columns.items():
        if any(column.matching(r'^\[?\{"(choices|taxonomy)"')):
            roles[name] = role.LABELS
    return replace(table, roles={n: given for n, given in roles.items() if n in table.columns})


def _argilla(table: CellTable) -> CellTable:
    """Nested records have `fields` and `responses`. Flat ones have `QUESTION.responses`."""
    roles = dict.fromkeys(_ARGILLA_NOTES, role.IGNORED)
    roles |= {n: role.IGNORED for n in table.columns if ".responses" in n or ".suggestion" in n}
    answers = {}
    if "fields" in table.columns:
        responses = _unpacked(table, "responses")
        for question in responses.columns:
            given = _values(responses, question)
            answers[question] = [_votes(each["value"] for each in row or ()) for row in given]
        table = replace(table, columns=table.columns | _unpacked(table, "fields").columns)
    for name in [name for name in table.columns if name.endswith(".responses")]:
        states = _values(table.with_columns([f"{name}.status"]), f"{name}.status")
        answers[name.removesuffix(".responses")] = [
            _votes(
                v for at, v in enumerate(row or ()) if not state or state[at] in ("submitted", None)
            )
            for row, state in zip(_values(table, name), states, strict=True)
        ]
    return _with_answers(table, answers, roles)


def _with_answers(
    table: CellTable, answers: Mapping[str, list[Any]], roles: dict[str, str]
) -> CellTable:
    """The answers to one question are the labels. Those to any other would give them away."""
    named = [name for name in answers if role.role_by_name(name) == role.LABELS]
    questions = list(answers) if len(answers) == 1 else named if len(named) == 1 else []
    roles = roles | dict.fromkeys(answers, role.IGNORED) | dict.fromkeys(questions, role.LABELS)
    columns = table.columns | {name: Column.of(cells) for name, cells in answers.items()}
    roles = {name: given for name, given in roles.items() if name in columns}
    return replace(table, columns=columns, roles=roles, absent={}, blank="unlabelled")


def _votes(answers: Iterable[Any]) -> dict[str, float] | None:
    """Each label's share among those who answered."""
    sets = list(map(named_in, answers))
    counts = Counter(label for labels in sets for label in labels)
    return {label: count / len(sets) for label, count in counts.items()} if sets else None


def _values(table: CellTable, name: str) -> list[Any]:
    return list(map(list_or_dict, table.columns[name].cells()))


def _unpacked(table: CellTable, name: str) -> CellTable:
    """The table of a column's objects."""
    records = [dict((cell or {}).items()) for cell in _values(table, name)]
    return from_records(records, table.source, table.format, list(table.lines))
