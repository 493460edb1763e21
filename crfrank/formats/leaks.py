"""Columns that say the labels once more, and would give the answer away as features."""

import re
from collections.abc import Mapping, Sequence

from crfrank.formats import roles as role
from crfrank.formats.tables.cells import TRUE
from crfrank.formats.text import folded

Column = Sequence[str]

_COUNT = re.compile(r"(n|num|number[ _]of)[ _]?(label|tag)s|(label|tag)s?[ _]?count")
_FEWEST_ROWS = 10  # fewer agree by chance


def restated_labels(
    header: Sequence[str], columns: Sequence[Column], roles: Mapping[int, str]
) -> set[int]:
    """The positions of features that count the labels, or are the labels in another form."""

    def at(*wanted: str) -> list[int]:
        return [position for position, given in roles.items() if given in wanted]

    if not columns or len(columns[0]) < _FEWEST_ROWS:
        return set()
    names = list(map(folded, header))
    found = {position for position in at(role.NUMERIC) if _COUNT.fullmatch(names[position])}
    for tags in at(role.LABELS):
        stem = names[tags].removesuffix("s")
        for other in at(role.NUMERIC, role.CATEGORICAL, role.TEXT):
            name = re.sub(rf"^{re.escape(stem)}s?[ _.:-]", "", names[other])
            renames = name != names[other] and _one_to_one(columns[tags], columns[other])
            if renames or _marks_a_tag(name, columns[other], columns[tags]):
                found.add(other)
    if marks := [position for position in at(role.MARK) if TRUE.intersection(columns[position])]:
        found |= {
            other
            for other in at(role.CATEGORICAL, role.TEXT)
            if all(_marks_a_tag(names[p], columns[p], columns[other]) for p in marks)
            and (roles[other] != role.TEXT or role.role_by_name(header[other]) == role.LABELS)
        }
    return found


def _one_to_one(first: Column, second: Column) -> bool:
    """As `label` and `label_text` are."""
    pairs = set(zip(first, second, strict=True))
    return len(pairs) == len(set(first)) == len(set(second)) < len(first)


def _marks_a_tag(name: str, marks: Column, tags: Column) -> bool:
    """Whether the column `name` is marked in just the rows whose tags have that name."""
    if not any(
        name in folded(cell) for cell, mark in zip(tags, marks, strict=True) if mark in TRUE
    ):
        return False
    word = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.+#])")
    pairs = set(zip(marks, tags, strict=True))
    return all((mark in TRUE) == bool(word.search(folded(cell))) for mark, cell in pairs)
