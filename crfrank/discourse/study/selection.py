"""Choosing texts by their attributes, and connectives by their senses."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from crfrank.errors import InputError
from crfrank.rows.tables.cells import finite_number, is_date
from crfrank.rows.tables.tags import comparable
from crfrank.runtime.strings import folded, listing, quoted

Conditions = str | Iterable[str] | Mapping[str, object] | None

TOTAL = "(all)"  # in place of a connective, and of a group
_CONDITION = re.compile(r"([^=!<>]+?)\s*(<=|>=|!=|==?|<|>)(.*)", re.DOTALL)
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Text(NamedTuple):
    """What can be asked of a document."""

    file: str
    name: str
    attributes: Mapping[str, str]

    def value(self, attribute: str) -> str | None:
        """Beside its own, a text has the attributes `file`, `folder`, `document` and `all`.

        A `date` gives it a `year`.
        """
        wanted = folded(attribute)
        own = {folded(name): value for name, value in self.attributes.items()}
        if wanted == "year" and (year := _YEAR.search(own.get("date", ""))):
            return own.get(wanted, year[0])
        file = own.get("file", self.file)
        given = {
            "file": file,
            "folder": str(Path(file).parent),
            "document": self.name,
            "all": TOTAL,
        }
        return own.get(wanted, given.get(wanted))


class Where:
    """Conditions such as "genre=news,blog", "genre!=poem" or "year>=1900". All must hold."""

    def __init__(self, conditions: Conditions = None) -> None:
        if isinstance(conditions, Mapping):
            conditions = [f"{name}={value}" for name, value in conditions.items()]
        self.written = (conditions,) if isinstance(conditions, str) else tuple(conditions or ())
        self._conditions = []
        for written in self.written:
            if not (match := _CONDITION.fullmatch(written.strip())):
                raise InputError(
                    f"`where=` is like genre=news or year>=1900, not {quoted(written)}"
                )
            self._conditions.append((match[1], match[2], match[3].strip()))

    @property
    def attributes(self) -> list[str]:
        return [name for name, _, _ in self._conditions]

    def __call__(self, text: Text) -> bool:
        return all(_holds(text.value(name) or "", *rest) for name, *rest in self._conditions)


def _holds(value: str, relation: str, wanted: str) -> bool:
    if relation not in _ORDERS:
        choices = (comparable(own.strip()) for own in [wanted, *wanted.split(",")])
        return (comparable(value) in choices) != (relation == "!=")
    number, limit = finite_number(value), finite_number(wanted)
    if limit is None:
        if odd := [own for own in (wanted, value) if is_date(own) and not _ISO_DATE.match(own)]:
            cause = f"`where=` can order dates like 2015-03-01, but not {quoted(odd[0])}"
            raise InputError(f"{cause}: write them so, or compare the year")
        return bool(value) and _ORDERS[relation](value, wanted)
    if number is None and (year := _YEAR.search(value)):
        number = int(year[0])
    return number is not None and _ORDERS[relation](number, limit)


def check_attributes(texts: Iterable[Text], attributes: Sequence[str]) -> None:
    """Refuse an attribute that no text has. This reads only as far as it must."""
    lacking, seen = list(attributes), dict[str, str]()
    for text in texts if lacking else ():
        seen.update(text.attributes)
        if not (lacking := [name for name in lacking if text.value(name) is None]):
            return
    if lacking:
        known = listing(list(dict.fromkeys([*seen, "file", "folder", "document"])), 20)
        cause = f"no text has the attribute {quoted(lacking[0])}: there are {known}"
        raise InputError(f"{cause}, and `metadata=` adds others")


def split_list(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """Names that are listed, joined by commas, or both."""
    listed = [names] if isinstance(names, str) else names or ()
    return tuple(dict.fromkeys(filter(None, (n.strip() for own in listed for n in own.split(",")))))


def is_among(sense: str, wanted: Sequence[str]) -> bool:
    """Whether a path has one of the wanted steps, such as Cause.Reason. With none, any will do."""
    return not wanted or any(f".{folded(name)}." in f".{folded(sense)}." for name in wanted)


def check_senses(wanted: Sequence[str], known: Iterable[str]) -> None:
    known = sorted(known)
    for name in wanted:
        if not any(is_among(sense, [name]) for sense in known):
            steps = dict.fromkeys(step for sense in known for step in sense.split(".")[:2])
            there = f"there are {listing(list(steps), 30)}" if steps else "there are none at all"
            raise InputError(f"no sense is called {quoted(name)}: {there}")
