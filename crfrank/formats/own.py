"""What crfrank writes says how to read it: by a header of its own, by marks, or by options.

A column that would get another role has its role marked, as in `zip (categorical)`. Labels that
would be read otherwise come with a column such as `keep_case (option)`, which holds the value.
"""

import re
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from crfrank.errors import InputError, Notice
from crfrank.formats.exports import is_export
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import TRUE
from crfrank.rows.tables.inference import infer_roles
from crfrank.rows.tables.table import CellTable, Column
from crfrank.rows.tables.tags import BLANKS, path_separator, usual_spellings

KEEP_CASE, PATH_SEPARATOR = "keep_case (option)", "path_separator (option)"
OPTION_COLUMNS = (KEEP_CASE, PATH_SEPARATOR)

_FLAT = "none"
_TAG_MARKS = ";|,"  # `label_cell` writes a label that has one of these as JSON
_RESULT_COLUMNS = {"annotator (ignored)", "comment (ignored)", "time (ignored)"}
_ANSWER_COLUMN = re.compile(r"marginals|P\(.*\)|familiarity|abstained|gold|suggested", re.DOTALL)


def with_own_layout(table: CellTable) -> CellTable:
    """The table with what it says of itself, if crfrank wrote it."""
    columns = dict(table.columns)
    stated = {n: max(columns.pop(n).coded[0]) for n in OPTION_COLUMNS if n in columns}
    separator = stated.get(PATH_SEPARATOR) or None
    table = replace(
        table,
        columns=columns,
        keep_case=stated.get(KEEP_CASE) in TRUE,
        path_separator="" if separator == _FLAT else separator,
    )
    labels = next((n for n in columns if role.stated_role(n) == role.LABELS), role.LABELS)
    if _holds_answers(columns):
        used = {name: name for name in (role.ID, role.LABELS, role.TEXT) if name in columns}
        table = replace(table, roles=dict.fromkeys(columns, role.IGNORED) | used)
    elif not columns.keys() >= {labels, *_RESULT_COLUMNS}:
        return table
    has_blanks = not BLANKS.isdisjoint(columns[labels].coded[0])  # the empty set is `[]`
    return replace(table, tag_marks=_TAG_MARKS, blank="unlabelled" if has_blanks else None)


def _holds_answers(names: Collection[str]) -> bool:
    """Whether this is a header of `predict`, `audit` or `cv --predictions`."""
    others = set(names) - {role.ID, role.LABELS, "probability"}
    has_all = len(others) == len(names) - 3
    return has_all and (not others or any(map(_ANSWER_COLUMN.fullmatch, others)))


def marked_header(columns: Mapping[str, Column], roles: Mapping[str, str]) -> list[str]:
    """The columns' names, marked wherever reading these cells would give another role."""
    header = {name: name for name in columns}
    rows = range(max(map(len, columns.values()), default=0))
    while unmarked := [n for n in columns if roles[n] not in (n, role.stated_role(header[n]))]:
        found, names = {}, list(header.values())
        with suppress(InputError), warnings.catch_warnings(action="ignore", category=Notice):
            if not (is_export(names) or _holds_answers(names)):
                table = CellTable("", "csv", rows, dict(zip(names, columns.values(), strict=True)))
                found = infer_roles(table, ReadOptions(labels_optional=True)).roles
        misread = [name for name in unmarked if found.get(name) != roles[name]]
        if not misread:
            break
        header |= {name: role.with_stated_role(name, roles[name]) for name in misread}
    return list(header.values())


def case_option(*vocabularies: Collection[str]) -> dict[str, str]:
    """The column that keeps names apart which reading would take for spellings of one."""
    spelt = (usual_spellings(dict.fromkeys(names, 1), ()) for names in vocabularies)
    is_merged = any(len(set(spelling.values())) < len(spelling) for spelling in spelt)
    return {KEEP_CASE: "true"} if is_merged else {}


def separator_option(labels: Collection[str], separator: str | None) -> dict[str, str]:
    """The column that says what divides the labels, unless they show it. Flat ones have None."""
    marks = {separator or "", path_separator(labels)}
    matters = any(mark in label for mark in marks - {""} for label in labels)
    return {PATH_SEPARATOR: separator or _FLAT} if len(marks) > 1 and matters else {}
