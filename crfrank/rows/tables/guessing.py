"""What each column of a table is for, where no option says."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from itertools import count, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from crfrank.errors import InputError
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import (
    FALSE,
    MISSING,
    TRUE,
    is_date,
    is_number,
    list_or_dict,
    vote_share,
)
from crfrank.rows.tables.table import Column
from crfrank.rows.tables.tags import tag_marks
from crfrank.runtime.strings import folded, listing

_HEAD_ROWS, _MOST_CELLS = 50, 5_000
_BINARY_CELLS = TRUE | FALSE | MISSING | {"-1", "-1.0", "+1"}
_UNNAMED = re.compile(r"|unnamed: \d+|__index_level_\d+__")  # as pandas calls such columns
_COUNTER_NAME = re.compile(r"(.*[ _.-])?(nr|no|num|number|nummer|key|index|row|ticket|#)\.?")
_DATE_NAME = re.compile(
    r"(?i)(.*[ _])?(date|datum|day|due|(creat|updat|modifi|open|clos|add|receiv)ed)([ _](at|on))?"
)
# A date from 2001 to 2036 that a spreadsheet left unformatted.
_DAY_COUNT = re.compile(r"(3[7-9]|4\d)\d{3}([.,]\d+)?")
_LABEL_PREFIX = re.compile(r"(label|tag|class|target|topic)s?([ _.:-].*|\d+)")
_LEVEL = re.compile(
    r"(?P<stem>cat|category|(.*[ _.-])?(level|lvl|l))[ _.-]?(?P<number>\d)"
    r"|(main[ _-]?|(sub[ _-]?)*)(?P<noun>category|class|topic|label)"
)


class Profile(NamedTuple):
    """What decides a column's role."""

    sample: list[str]  # the first rows, then rows from all over; the same rows in every column
    counts: Counter[str]  # of all rows, or of the sample where nearly every cell is different
    is_categorical: bool = False

    @classmethod
    def of(cls, column: Column, width: int) -> "Profile":
        sample = column[sampled_rows(len(column), width)].cells()
        is_varied = len(sample) == len(column) or 2 * len(set(sample)) > len(sample)
        counts = Counter(
            sample if is_varied else dict(islice(column.counts().items(), _MOST_CELLS))
        )
        return cls(sample, counts, column.is_categorical)

    @property
    def all_differ(self) -> bool:
        return "" not in self.counts and max(self.counts.values()) == 1

    @property
    def is_binary(self) -> bool:
        return _BINARY_CELLS.issuperset(self.counts)


Profiles = Mapping[str, Profile]


def sampled_rows(rows: int, width: int) -> np.ndarray:
    step = -(-rows // max(_HEAD_ROWS, min(2000, 20_000 // max(width, 1))))
    return np.r_[: min(_HEAD_ROWS, rows), _HEAD_ROWS:rows:step]


def guessed_role(name: str, profile: Profile, position: int) -> str:
    """A column's role, if it does not hold the labels."""
    plain, named, rows = folded(name), role.role_by_name(name), profile.counts.total()
    filled = Counter({cell: n for cell, n in profile.counts.items() if cell not in MISSING})

    def mean(measure: Callable[[str], Any]) -> float:
        return sum(n * (measure(cell) or 0) for cell, n in filled.items()) / max(filled.total(), 1)

    if plain in (role.ID, role.GROUP, role.TEXT):
        return plain
    if _UNNAMED.fullmatch(plain):  # row names, as pandas and R write them, or a stray note
        return role.ID if position == 0 and profile.all_differ else role.IGNORED
    if named == role.ID and not (rows > 2 and filled.keys() <= {"0", "1"}):
        return role.ID
    if not filled:
        return role.TEXT if named == role.TEXT else role.IGNORED
    if profile.is_categorical:
        return role.CATEGORICAL
    if mean(lambda cell: cell[0] in "[{" and list_or_dict(cell) is not None) > 0.5:
        return _role_of_collections(list(filter(None, map(list_or_dict, filled))), named)
    numbers = mean(lambda cell: is_number(cell.partition("\n")[0]))
    counts_days = _DATE_NAME.fullmatch(name) and all(map(_DAY_COUNT.fullmatch, filled))
    if counts_days or (numbers < 0.5 and mean(is_date) > 0.5):
        return role.IGNORED  # new rows will have other dates, so a model cannot use them
    if named == role.TEXT and numbers <= 0.5:
        return role.TEXT
    if all(map(str.isdecimal, filled)) and any(cell[0] == "0" and cell[1:] for cell in filled):
        # Numbers with leading zeros are codes, such as postcodes, not quantities.
        return role.ID if profile.all_differ and rows > 2 else role.CATEGORICAL
    # A few words among numbers are typos, which reading reports. Many, as in `3+`, are categories.
    if numbers > 0.9 or (numbers > 0.5 and (1 - numbers) * filled.total() < 5):
        return role.ID if _is_counter(plain, profile) else role.NUMERIC
    if list_marks(filled):
        return role.LIST
    words = mean(lambda cell: len(cell.split()))
    unspaced = mean(len) > 8 and words < 2 and not any(map(str.isascii, filled))  # Chinese, Thai
    if words >= 3 or ((words > 2 or unspaced) and 2 * len(filled) > filled.total()):
        return role.TEXT
    are_codes = all(re.search(r"\d", cell) for cell in filled) or _COUNTER_NAME.fullmatch(plain)
    if profile.all_differ and words < 2 and rows > (2 if are_codes else 30):
        return role.ID
    return role.TEXT if len(filled) > max(30, 0.9 * filled.total()) else role.CATEGORICAL


def _role_of_collections(cells: list[Any], named: str | None) -> str:
    items = [item for cell in cells if isinstance(cell, list) for item in cell]
    if any(isinstance(cell, dict) for cell in cells):
        return role.FEATURES
    if not items or any(isinstance(item, list | dict) for item in items):
        return role.IGNORED
    if not any(isinstance(item, str) for item in items) and len(set(map(len, cells))) == 1:
        return role.NUMERIC  # a vector
    return role.TEXT if named == role.TEXT or len(items) > 10 * len(cells) else role.LIST


def list_marks(cells: Mapping[str, int]) -> str:
    """What separates the items, if the cells list short names that recur: `India, France`."""
    listing_cells = [cell for cell in cells if re.search("[;|,\n]", cell)]
    pieces = Counter(piece.strip() for cell in cells for piece in re.split("[;|,\n]", cell))
    words = sum(len(piece.split()) for piece in pieces)
    if not listing_cells or words >= 3 * len(pieces) or len(pieces) > 0.8 * pieces.total():
        return ""
    return tag_marks(cells).strip("# ") or "\n" * any("\n" in cell for cell in listing_cells)


def _is_counter(name: str, profile: Profile) -> bool:
    head = profile.sample[:_HEAD_ROWS]
    if not profile.all_differ or not all(c.isdecimal() and len(c) < 30 for c in profile.counts):
        return False
    steps = {after - before for before, after in pairwise(map(int, head))}
    return bool(_COUNTER_NAME.fullmatch(name) or (steps == {1} and len(head) >= 8))


def with_indicators(
    roles: Mapping[str, str], profiles: Profiles, options: ReadOptions
) -> dict[str, str]:
    """The roles, with 0/1 label columns told from columns of tags."""
    names = [name for name, given in roles.items() if given == role.LABELS]
    cells = Counter[str]()
    for name in names:
        cells.update(profiles[name].counts)
    del cells[""]
    others = sum(rows for cell, rows in cells.items() if vote_share(cell) is None)
    if any(role.role_by_name(name) == role.LABELS for name in names[:1]) and others:
        are_indicators = False  # `label` and `label2` hold classes, even if those are numbers
    elif len(names) == 1:
        is_named = role.role_by_name(names[0]) or role.stated_role(names[0]) == role.LABELS
        is_named = is_named or options.tag_separator is not None
        are_indicators = (
            not is_named and _BINARY_CELLS.issuperset(cells) and not cells.keys() >= {"0", "-1"}
        )
        are_indicators = are_indicators and not options.is_later
    else:
        are_indicators = 2 * others <= cells.total()
    return {**roles, **dict.fromkeys(names if are_indicators else (), role.INDICATOR)}


def guessed_roles(
    profiles: Profiles, given: dict[str, str], options: ReadOptions, source: str, find_labels: bool
) -> dict[str, str]:
    """A role for every column: guess at each, then find the labels, and keep one id."""
    guessed = {
        name: guessed_role(name, profile, position)
        for position, (name, profile) in enumerate(profiles.items())
        if name not in given
    }
    if find_labels and {role.LABELS, role.INDICATOR}.isdisjoint(given.values()):
        guessed |= _label_columns(profiles, guessed, given, options, source)
    roles = guessed | given
    roles = roles if options.levels else with_indicators(roles, profiles, options)
    for name, guess in guessed.items():
        is_note = role.FEATURES in given.values() and guess not in (role.LABELS, role.INDICATOR)
        is_native = folded(name) == guess or ("labels" not in roles and role.role_by_name(name))
        if (is_note and not is_native) or (guess == role.TEXT and options.text):
            roles[name] = role.IGNORED
        elif guess == role.FEATURES:  # beside a text, an object is a tool's metadata
            roles[name] = role.IGNORED if role.TEXT in roles.values() else role.NUMERIC
    ids = [name for name in guessed if roles[name] == role.ID]
    ids.sort(key=lambda name: _id_rank(name, profiles[name]))
    roles |= dict.fromkeys(ids if role.ID in given.values() else ids[1:], role.IGNORED)
    if role.GROUP in given.values():
        roles |= {name: role.IGNORED for name in guessed if roles[name] == role.GROUP}
    return {name: roles[name] for name in profiles}


def _id_rank(name: str, profile: Profile) -> tuple[bool, ...]:
    """A sort key that puts the best of several possible id columns first."""
    plain = folded(name)
    has_id_name = role.role_by_name(name) == role.ID or _COUNTER_NAME.fullmatch(plain)
    is_index = bool(_UNNAMED.fullmatch(plain)) or plain in ("index", "level_0")
    return plain != role.ID, not profile.all_differ, is_index, not has_id_name


def _label_columns(
    profiles: Profiles,
    guessed: dict[str, str],
    given: dict[str, str],
    options: ReadOptions,
    source: str,
) -> dict[str, str]:
    roles = {name: (given.get(name) or guessed[name]) for name in profiles}
    run = _run_of_indicators(profiles, roles, given)
    named = [name for name in guessed if role.role_by_name(name) == role.LABELS]
    if role.TEXT in roles.values():  # as `class` in `race, class, gender`
        named = [name for name in named if name not in run[1:-1]]
    levels = [] if options.is_later else level_columns({name: profiles[name] for name in guessed})
    if levels and set(levels).issuperset(named):
        return dict.fromkeys(levels, role.LABELS)
    if plain := [name for name in named if folded(name) == "labels"] or named[: len(named) == 1]:
        rivals = {name: role.IGNORED for name in named if guessed[name] != role.NUMERIC}
        return rivals | dict.fromkeys(
            _with_further_tag_columns(plain[0], profiles, guessed), role.LABELS
        )
    if options.is_later:
        return {}
    prefixed = [n for n in guessed if _LABEL_PREFIX.fullmatch(folded(n)) and guessed[n] != role.ID]
    is_single = prefixed and not run and guessed[prefixed[0]] in (role.CATEGORICAL, role.LIST)
    if not named and (
        prefixed[1:] or (is_single and folded(prefixed[0]).startswith(("label", "tags")))
    ):
        return dict.fromkeys(prefixed, role.LABELS)
    if not named and (run or options.labels_optional):
        return dict.fromkeys(run, role.INDICATOR)
    raise InputError(_question_about_labels(profiles, guessed, named), source)


def _question_about_labels(profiles: Profiles, guessed: Mapping[str, str], named: list[str]) -> str:
    """With the likeliest answer as its example: the last run of 0/1 columns, or the last column."""
    filled = [n for n, guess in guessed.items() if guess != role.ID and any(profiles[n].counts)]
    binary, places = _binary_columns(profiles, guessed), dict(zip(profiles, count()))
    last = [n for at, n in enumerate(binary[::-1]) if places[binary[-1]] - places[n] == at]
    kinds = role.NUMERIC, role.IGNORED, role.CATEGORICAL, role.LIST
    likely = [name for kind in kinds for name in filled if guessed[name] == kind]
    likely = [name for name in likely if not is_date(max(profiles[name].counts))]
    likely += [name for name in named if name in filled]
    example = f"{last[-1]}..{last[0]}" if last[1:] and not named else next(reversed(likely), None)
    question = f"the label column is ambiguous: choose from {listing(named or list(profiles))}"
    question += f", as in `labels={example!r}`" if example else " with `labels=`"
    if any(name in profile.counts or len(name) > 40 for name, profile in profiles.items()):
        question += ". If the first row is no header, give `header=False`"
    return question


def _with_further_tag_columns(
    first: str, profiles: Profiles, guessed: Mapping[str, str]
) -> list[str]:
    """A label column, with those that hold its further tags: `label2`, or unnamed ones after it."""
    numbered = re.compile(rf"{re.escape(folded(first))}[ _.#-]?\d+")
    found, names = [first], list(profiles)
    for before, name in pairwise(names):
        pairs = zip(profiles[before].sample, profiles[name].sample, strict=False)
        follows = before == found[-1] and all(left or not right for left, right in pairs)
        filled = [cell for cell in profiles[name].counts if cell]
        is_short = all(len(cell.split()) < 4 or ">" in cell for cell in filled)
        if name not in guessed or not filled:
            continue
        if numbered.fullmatch(folded(name)):
            # Beside a column of names, 0/1 columns `tag_1` and `tag_2` would restate it.
            if guessed[name] != role.NUMERIC or (follows and not profiles[name].is_binary):
                found.append(name)
        elif _UNNAMED.fullmatch(folded(name)) and follows and is_short:
            found.append(name)
    return found


def _run_of_indicators(
    profiles: Profiles, roles: dict[str, str], given: Mapping[str, str]
) -> list[str]:
    """The 0/1 columns, if they stand together and nothing else could be the labels."""
    free = {name: guess for name, guess in roles.items() if name not in given}
    binary, names = _binary_columns(profiles, free), list(profiles)
    if role.TEXT in roles.values():
        shares = set(filter(lambda name: _holds_vote_shares(profiles[name]), free)).union(binary)
        binary = [name for name in free if name in shares]
    others = {roles[name] for name in roles.keys() - binary}
    if len(binary) < 2 or others & {role.CATEGORICAL, role.LIST} or not others & set(role.USED):
        return []
    # A column that is left empty belongs to the run: its label is rare.
    run = names[names.index(binary[0]) : names.index(binary[-1]) + 1]
    empty = {name for name in run if name in free and not any(profiles[name].counts)}
    is_whole = empty.union(binary).issuperset(run)
    return [name for name in run if is_whole and not _UNNAMED.fullmatch(folded(name))]


def _binary_columns(profiles: Profiles, guessed: Mapping[str, str]) -> list[str]:
    named = (name for name in guessed if not _UNNAMED.fullmatch(folded(name)))
    return [n for n in named if profiles[n].is_binary and profiles[n].counts.keys() - MISSING]


def _holds_vote_shares(profile: Profile) -> bool:
    """Unlike a measurement from 0 to 1, a share of votes is often exactly 0 or 1."""
    shares = [(vote_share(cell), rows) for cell, rows in profile.counts.items() if cell]
    unanimous = sum(rows for value, rows in shares if value in (0, 1))
    return all(value is not None for value, _ in shares) and 4 * unanimous >= profile.counts.total()


def level_columns(profiles: Profiles) -> list[str]:
    """The columns that are a path's steps, from the top: `cat1, cat2` or `topic, subtopic`."""
    families = defaultdict[str, list[tuple[int, str]]](list)
    for name, profile in profiles.items():
        if (found := _LEVEL.fullmatch(folded(name))) and not profile.is_binary:
            depth = int(found["number"]) if found["number"] else folded(name).count("sub")
            families[found["stem"] or found["noun"]].append((depth, name))
    largest = max([[], *families.values()], key=len)
    names = [name for _, name in sorted(largest)]
    if len(names) < 2:
        return []
    # Columns for a first and a second choice have the same values, and levels do not.
    top, below = (profiles[name].counts.keys() - MISSING for name in names[:2])
    return names if 2 * len(top & below) < len(below) or "sub" in folded(names[1]) else []
