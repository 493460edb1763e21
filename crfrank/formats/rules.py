"""Rules between top-level classes, one to a line: `A never B` or `A requires B`."""

import re
from collections.abc import Collection

from crfrank.errors import InputError
from crfrank.formats.combinations import ClassNames
from crfrank.formats.text import entry_lines
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import quoted

_RULE = re.compile(r"(?i)(.+?)[\s,;]+(never|requires)(?:\s+with)?[\s,;:]+(.+)")


def read_rules(
    path: PathName, classes: Collection[str], encoding: str = "utf-8"
) -> dict[str, list[tuple[str, str]]]:
    """The keywords `never` and `requires` of `CRFRanker`. Either side may list several classes."""
    rules: dict[str, list[tuple[str, str]]] = {"never": [], "requires": []}
    names = ClassNames(classes)
    for number, line in entry_lines(path, encoding):
        if not (found := _RULE.fullmatch(line.strip())):
            cause = f"expected `A never B` or `A requires B`, not {quoted(line)}"
            raise InputError(cause, path, number)
        firsts, seconds = (names.split(found[side], path, number) for side in (1, 3))
        rules[found[2].lower()] += [(first, second) for first in firsts for second in seconds]
    if not any(rules.values()):
        raise InputError("there are no rules in this file", path)
    return rules


def read_pair(text: str, classes: Collection[str]) -> tuple[str, str]:
    """The two classes in a text such as `Spam,Billing`."""
    match ClassNames(classes).split(text):
        case [first, second]:
            return first, second
    raise InputError(f"a rule names two coarse classes, as in A,B, not {quoted(text)}")
