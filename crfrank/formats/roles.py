"""What each column is for: as the user chose, as it was in training, or as its name says."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from crfrank.errors import InputError
from crfrank.formats.options import ReadOptions
from crfrank.runtime.strings import folded, listing

ID, GROUP, TEXT, IGNORED = "id", "group", "text", "ignored"
NUMERIC, CATEGORICAL, FEATURES = "numeric", "categorical", "features"
LABELS, MARK = "labels", "0/1 label"
_EXCLUSIVE = {LABELS, TEXT, ID, GROUP}  # naming columns for one of these replaces those of training

_NAMES = {
    ID: "id _id identifier uuid guid idx itemid docid rowid",
    GROUP: "group",
    LABELS: "labels label tags tag class classes category categories target targets "
    "senses sense topics topic",
    TEXT: "text texts sentence body content comment message title subject description abstract "
    "review tweet",
}
ROLE_BY_NAME = {name: role for role, names in _NAMES.items() for name in names.split()}
_ID_NAME = re.compile(r"(?i:.*[ _.-](id|uuid|guid)|id[ _.-].*|unnamed: \d+)|.*[a-z]I[Dd]")
_STATED = re.compile(rf"(.+) \(({NUMERIC}|{CATEGORICAL})\)", re.DOTALL)


def stated_role(header: str) -> str | None:
    """A header such as `title (numeric)` states the column's role."""
    found = _STATED.fullmatch(header)
    return found[2] if found else None


def with_stated_role(name: str, given: str) -> str:
    return f"{name} ({given})"


def feature_name(header: str) -> str:
    found = _STATED.fullmatch(header)
    return found[1] if found else header


def role_by_name(name: str) -> str | None:
    return ID if _ID_NAME.fullmatch(name.strip()) else ROLE_BY_NAME.get(folded(name))


def choices(options: ReadOptions) -> dict[str, Sequence[str]]:
    """The columns that the user named for each role. A later role overrides an earlier one."""
    return {
        NUMERIC: options.numeric,
        CATEGORICAL: options.categorical,
        TEXT: options.text,
        LABELS: options.labels,
        IGNORED: options.ignore,
        GROUP: (options.group,) if options.group else (),
        ID: (options.id,) if options.id else (),
    }


def chosen_roles(names: Sequence[str], options: ReadOptions, source: str) -> dict[int, str]:
    """Like `matched_roles`, but an option that matches no column is an error.

    A file to predict on may lack the labels and any feature, though not its text or id.
    """
    for role, patterns in choices(options).items():
        for pattern in patterns:
            if (role in (TEXT, ID) or not options.training.format) and not matching(pattern, names):
                raise no_such_column(pattern, names, source)
    return matched_roles(names, options)


def matched_roles(names: Sequence[str], options: ReadOptions) -> dict[int, str]:
    """The roles that options give to columns, by position."""
    return {
        position: role
        for role, patterns in choices(options).items()
        for pattern in patterns
        for position in matching(pattern, names)
    }


def trained_columns(names: Sequence[str], options: ReadOptions) -> dict[int, str]:
    """The training file's name for each column that it had too, by position."""
    known = options.training.roles
    by_folded = {folded(spelling(n)): n for spelling in (feature_name, str) for n in known}
    # Beside `id (numeric)`, the column `id` is not the feature of that name.
    stated = {feature_name(name) for name in names if stated_role(name)}
    found = {
        position: name if name in known else by_folded.get(folded(name))
        for position, name in enumerate(names)
    }
    return {
        position: name
        for position, name in found.items()
        if name is not None
        and not (names[position] in stated and known[name] in (NUMERIC, CATEGORICAL))
    }


def with_trained_roles(
    chosen: Mapping[int, str], names: Sequence[str], options: ReadOptions
) -> dict[int, str]:
    """The chosen roles, and for other columns those of training that no choice replaces."""
    roles = dict(chosen)
    taken = {given.replace(MARK, LABELS) for given in chosen.values()} & _EXCLUSIVE
    for position, name in trained_columns(names, options).items():
        trained = options.training.roles[name]
        if trained.replace(MARK, LABELS) not in (*taken, FEATURES):
            roles.setdefault(position, trained)
    return roles


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """The columns meant by a name, a pattern with `*`, a range `a..b`, or a list of those."""
    if pattern in names:
        return [position for position, name in enumerate(names) if name == pattern]
    plain, wanted = list(map(folded, names)), folded(pattern)
    if wanted in plain:
        return [plain.index(wanted)]
    if "," in pattern:
        found = [matching(piece.strip(), names) for piece in pattern.split(",") if piece.strip()]
        return [position for positions in found for position in positions] if all(found) else []
    first, _, last = map(str.strip, wanted.partition(".."))
    if last and first in plain and last in plain:
        start, end = sorted([plain.index(first), plain.index(last)])
        return list(range(start, end + 1))
    return [position for position, name in enumerate(plain) if fnmatchcase(name, wanted)]


def no_such_column(pattern: str, names: Sequence[str], source: str) -> InputError:
    close = get_close_matches(pattern, names[:5000], 1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are {listing(names)}"
    return InputError(f"there is no column {pattern!r}: {hint}", source)
