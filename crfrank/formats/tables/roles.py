"""Guessing from its first rows what each column of a table, or key of JSON objects, is for."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from crfrank.errors import InputError
from crfrank.formats import roles as role
from crfrank.formats.options import TABLES, ReadOptions
from crfrank.formats.tables.cells import FALSE, MISSING, TRUE, is_date, is_number
from crfrank.runtime.strings import folded, listing

Column = Sequence[str]

_MARKS = TRUE | FALSE | {"", "-"}
_COUNTER_NAME = re.compile(r"(.*[ _.-])?(nr|no|num|number|nummer|key|index|row|ticket|#)\.?")
_DATE_NAME = re.compile(r"(?i)(.*[ _])?(date|datum|created|updated|modified)([ _](at|on))?")
_DAY_COUNT = re.compile(r"[2-5]\d{4}([.,]\d+)?")  # a date that a spreadsheet left unformatted
_ROW_NAMES = re.compile(r"|unnamed: \d+|index|level_0")  # as pandas writes its index
_PADDED = re.compile(r"0\d+")
_LABEL_PREFIX = re.compile(r"(label|tag|class|target|topic)s?([ _.:-].*|\d+)")
_COUNT = re.compile(r"(n|num|number[ _]of)[ _]?(label|tag)s|(label|tag)s?[ _]?count")
_FEWEST_ROWS = 10  # in fewer rows, two columns may agree by chance


def sample_size(width: int) -> int:
    """How many rows decide the roles."""
    return max(50, min(2000, 20_000 // width))


def table_roles(
    header: list[str], columns: list[Column], options: ReadOptions, source: str
) -> list[str]:
    chosen = {at: stated for at, stated in enumerate(map(role.stated_role, header)) if stated}
    chosen |= role.chosen_roles(header, options, source)
    chosen |= dict.fromkeys(marks_among(chosen, columns), role.MARK)
    chosen = role.with_trained_roles(chosen, header, options)
    guessed = {
        position: guessed_role(name, column, position)
        for position, (name, column) in enumerate(zip(header, columns, strict=True))
        if position not in chosen
    }
    return final_roles(header, columns, chosen, guessed, options, source)


def final_roles(
    header: list[str],
    columns: list[Column],
    chosen: dict[int, str],
    guessed: dict[int, str],
    options: ReadOptions,
    source: str,
) -> list[str]:
    """Correct the guesses for single columns: find the labels, drop leaks, and keep one id."""
    guessed = dict(guessed)
    if {role.LABELS, role.MARK}.isdisjoint(chosen.values()):
        guessed |= _find_labels(header, columns, guessed, chosen, options, source)
    if options.training.format in TABLES:  # the model has no use for further columns
        wanted = (role.ID, role.LABELS, role.MARK)
        guessed = {p: guess if guess in wanted else role.IGNORED for p, guess in guessed.items()}
        if role.TEXT in options.training.roles.values() and role.TEXT not in chosen.values():
            guessed |= {p: role.TEXT for p in guessed if folded(header[p]) == "text"}
    elif role.TEXT in chosen.values():
        guessed = {p: role.IGNORED if guess == role.TEXT else guess for p, guess in guessed.items()}
    if not options.training.roles:
        leaks = _restated_labels(header, columns, guessed | chosen)
        guessed |= dict.fromkeys(leaks, role.IGNORED)
    for single in (role.ID, role.GROUP):
        found = [position for position, guess in guessed.items() if guess == single]
        found.sort(key=lambda p: _id_rank(header[p], columns[p]))
        surplus = found if single in chosen.values() else found[1:]
        guessed |= dict.fromkeys(surplus, role.IGNORED)
    return [given for _, given in sorted((guessed | chosen).items())]


def _id_rank(name: str, column: Column) -> tuple[bool, ...]:
    """A sort key that puts the best of several possible id columns first."""
    plain = folded(name)
    has_id_name = role.role_by_name(name) == role.ID or _COUNTER_NAME.fullmatch(plain)
    is_index = bool(_ROW_NAMES.fullmatch(plain))
    return plain not in (role.ID, role.GROUP), not _all_differ(column), is_index, not has_id_name


def marks_among(roles: dict[int, str], columns: list[Column]) -> list[int]:
    """The label columns, if there are several and they hold 0/1 marks instead of tags."""
    positions = [position for position, given in roles.items() if given == role.LABELS]
    cells = [cell for position in positions for cell in columns[position] if cell]
    marks = sum(cell in _MARKS for cell in cells)
    return positions if len(positions) > 1 and 2 * marks >= len(cells) else []


def guessed_role(name: str, column: Column, position: int) -> str:
    """A column's role, if it does not hold the labels."""
    named, filled = role.role_by_name(name), [cell for cell in column if cell not in MISSING]
    distinct = set(filled)
    if not name:  # row names, as pandas and R write them, or a stray note
        return role.ID if position == 0 and _all_differ(column) else role.IGNORED
    if named in (role.ID, role.GROUP) and not (
        len(column) > 2 and distinct <= {"0", "1"} and folded(name) != named
    ):
        return named
    counts_days = _DATE_NAME.fullmatch(name) and all(map(_DAY_COUNT.fullmatch, filled))
    if (counts_days and filled) or 2 * sum(map(is_date, filled)) > len(filled):
        return role.IGNORED  # later rows have other dates
    numbers = {cell for cell in distinct if is_number(cell)}
    if named == role.TEXT and (not distinct or 2 * len(numbers) <= len(distinct)):
        return role.TEXT
    if any(map(_PADDED.fullmatch, distinct)) and all(map(str.isdecimal, distinct)):
        # Leading zeros make a code, such as a postcode, and no quantity.
        return role.ID if _all_differ(column) and len(column) > 2 else role.CATEGORICAL
    if 2 * sum(cell in numbers for cell in filled) > len(filled) or not filled:
        return role.ID if _is_counter(name, column, position) else role.NUMERIC
    words = sum(len(cell.split()) for cell in filled) / len(filled)
    letters = sum(map(len, filled)) / len(filled)
    unspaced = letters > 8 and not any(map(str.isascii, filled)) and words < 2  # Chinese, Thai
    if (words > 2 or unspaced) and (2 * len(distinct) > len(filled) or words > 5):
        return role.TEXT
    coded = all(re.search(r"\d", cell) for cell in filled) or _COUNTER_NAME.fullmatch(folded(name))
    if _all_differ(column) and words < 2 and len(column) > (2 if coded else 30):
        return role.ID
    return role.TEXT if len(distinct) > max(30, 0.9 * len(filled)) else role.CATEGORICAL


def _is_counter(name: str, column: Column, position: int) -> bool:
    if not _all_differ(column) or not all(c.isdecimal() and len(c) < 30 for c in column):
        return False
    steps = {after - before for before, after in pairwise(map(int, column))}
    return bool(
        _COUNTER_NAME.fullmatch(folded(name))
        or (steps == {1} and len(column) >= 8)
        or (position == 0 and len(column) >= 30 and min(steps) > 0)
    )


def _all_differ(column: Column) -> bool:
    return len(set(column) - {""}) == len(column)


def _find_labels(
    header: list[str],
    columns: list[Column],
    guessed: dict[int, str],
    chosen: dict[int, str],
    options: ReadOptions,
    source: str,
) -> dict[int, str]:
    named = [p for p in guessed if role.role_by_name(header[p]) == role.LABELS]
    if any(folded(header[position]) == "labels" for position in named):
        named = [p for p in named if folded(header[p]) == "labels" or guessed[p] != role.NUMERIC]
    prefixed = [
        p for p in guessed if _LABEL_PREFIX.fullmatch(folded(header[p])) and guessed[p] != role.ID
    ]
    run = _run_of_marks(header, columns, guessed, chosen)
    if role.TEXT in (guessed | chosen).values():  # as `class` in `race, class, gender`
        named = [position for position in named if position not in run[1:-1]]
    if len(named) == 1:
        numbered = re.compile(rf"{re.escape(folded(header[named[0]]))}[ _.-]?\d+")  # `label2`
        further = [
            p
            for p in guessed
            if numbered.fullmatch(folded(header[p])) and guessed[p] != role.NUMERIC
        ]
        return dict.fromkeys(named + further, role.LABELS)
    if options.training.roles:
        return {}
    if named:
        names = listing([header[position] for position in named])
        raise InputError(
            f"the label column is ambiguous: choose from {names} with `labels=`", source
        )
    if len(prefixed) > 1 and not any("-1" in columns[p] for p in prefixed):  # -1 is no tag
        labels = dict.fromkeys(prefixed, role.LABELS)
        return labels | dict.fromkeys(marks_among(labels, columns), role.MARK)
    if run or options.labels_optional:
        return dict.fromkeys(run, role.MARK)
    binary = _binary(header, columns, guessed)
    last = [p for place, p in enumerate(binary) if binary[-1] - p == len(binary) - 1 - place]
    example = f"{header[last[0]]}..{header[last[-1]]}" if last[1:] else header[-1]
    raise InputError(
        f"the label column is ambiguous: choose from {listing(header)}, as in `labels={example!r}`",
        source,
    )


def _run_of_marks(
    header: list[str], columns: list[Column], guessed: dict[int, str], chosen: dict[int, str]
) -> list[int]:
    """The 0/1 columns, if they stand together and nothing else could be the labels."""
    binary = _binary(header, columns, guessed)
    others = {given for position, given in (guessed | chosen).items() if position not in binary}
    if len(binary) > 1 and role.CATEGORICAL not in others and others & {role.TEXT, role.NUMERIC}:
        # Columns left empty in the first rows belong to the run: their labels are rare.
        run = range(binary[0], binary[-1] + 1)
        if all(p in guessed and set(columns[p]) <= _MARKS for p in run):
            return [position for position in run if header[position]]
    return []


def _binary(header: list[str], columns: list[Column], guessed: dict[int, str]) -> list[int]:
    return [p for p in guessed if header[p] and set(columns[p]) <= _MARKS and any(columns[p])]


def _restated_labels(
    header: Sequence[str], columns: Sequence[Column], roles: Mapping[int, str]
) -> set[int]:
    """Features that leak the answer: they count the labels, or repeat them in another form."""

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
    """Whether each column determines the other, as `label` and `label_text` do."""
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
