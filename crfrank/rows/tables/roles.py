"""What a column can be for, what its name says about that, and choosing columns by name."""

import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from crfrank.errors import InputError
from crfrank.rows.schema import ReadOptions
from crfrank.runtime.strings import folded, listing

ID, GROUP, TEXT, IGNORED = "id", "group", "text", "ignored"
NUMERIC, CATEGORICAL, LIST, FEATURES = "numeric", "categorical", "list", "features"
LABELS, INDICATOR = "labels", "0/1 label"  # a column of tags, or the column of one label
USED = (TEXT, NUMERIC, CATEGORICAL, LIST)  # the roles of columns that a model learns from

_NAMES = {
    ID: "id _id identifier uuid guid idx itemid docid rowid",
    GROUP: "group",
    LABELS: "labels label tags tag class classes category categories target targets "
    "senses sense topics topic cats subjects subject_uris",
    TEXT: "text texts sentence body content comment message title subject description abstract "
    "review tweet",
}
ROLE_BY_NAME = {name: role for role, names in _NAMES.items() for name in names.split()}
_ID_NAME = re.compile(r"(?i:.*[ _.-](id|uuid|guid)|id[ _.-].*)|.*[a-z]I[Dd]")
_STATED = re.compile(rf"(.+) \(({'|'.join([ID, GROUP, LABELS, *USED, IGNORED])})\)", re.DOTALL)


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


def columns_by_option(options: ReadOptions) -> dict[str, Sequence[str]]:
    """The columns that the user named for each role. A later role overrides an earlier one."""
    return {
        NUMERIC: options.numeric,
        CATEGORICAL: options.categorical,
        LIST: options.lists,
        TEXT: options.text,
        LABELS: (*options.labels, *options.levels),
        IGNORED: options.ignore,
        GROUP: (options.group,) if options.group else (),
        ID: (options.id,) if options.id else (),
    }


def given_roles(
    names: Sequence[str], declared: Mapping[str, str], options: ReadOptions, source: str
) -> dict[str, str]:
    """The roles that need no guess: by option, or else by header, from training, or as declared.

    An option that matches no column is an error; in a file to predict on, only for text and id.
    """
    chosen: dict[str, str] = {}
    for role, patterns in columns_by_option(options).items():
        for pattern in patterns:
            found = matching(pattern, names)
            if not found and (role in (TEXT, ID) or not options.is_later):
                raise no_such_column(pattern, names, source)
            chosen |= {names[position]: role for position in found}
    replaced = {LABELS, TEXT, ID, GROUP}.intersection(chosen.values())
    roles, trained = {}, {n: r for n, r in options.trained.roles.items() if r != FEATURES}
    for name in names:
        if given := stated_role(name) or trained.get(name) or declared.get(name):
            roles[name] = IGNORED if given.replace(INDICATOR, LABELS) in replaced else given
    return roles | chosen


def known_names(names: Collection[str], known: Collection[str]) -> dict[str, str]:
    """For each name that differs from a known one in case, spacing or a stated role, that one."""
    absent = [name for name in known if name not in names]
    spellings = {folded(form(name)): name for form in (feature_name, str) for name in absent}
    new, found = [name for name in names if name not in known] if absent else [], {}
    for name in sorted(new, key=lambda name: bool(stated_role(name))):
        plain = folded(feature_name(name) if stated_role(name) in (TEXT, ID, LIST) else name)
        if spelling := spellings.pop(folded(name), None) or spellings.pop(plain, None):
            found[name] = spelling
    return found


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """The columns meant by a name, a pattern with `*`, a range `a..b`, or a list of those."""
    if pattern in names:
        return [position for position, name in enumerate(names) if name == pattern]
    plain, wanted = list(map(folded, names)), folded(pattern)
    for spelt in (plain, list(map(feature_name, plain))):
        if wanted in spelt:
            return [spelt.index(wanted)]
    if "," in pattern:
        found = [matching(piece.strip(), names) for piece in pattern.split(",") if piece.strip()]
        return [position for positions in found for position in positions] if all(found) else []
    first, _, last = map(str.strip, wanted.partition(".."))
    if last and first in plain and last in plain:
        start, end = sorted([plain.index(first), plain.index(last)])
        return list(range(start, end + 1))
    return [position for position, name in enumerate(plain) if fnmatchcase(name, wanted)]


def named_columns(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    return [names[position] for pattern in patterns for position in matching(pattern, names)]


def no_such_column(pattern: str, names: Sequence[str], source: str) -> InputError:
    close = get_close_matches(pattern, names[:5000], 1)
    hint = f"did you mean {close[0]!r}?" if close else f"there are {listing(names) or 'none'}"
    return InputError(f"there is no column {pattern!r}: {hint}", source)
