"""Control characters, which a terminal would obey and which spreadsheets and pages cannot hold."""

import re
from collections.abc import Iterable
from typing import Any

# All but tabs and line ends, and the two further characters that XML forbids.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def without_controls(text: str) -> str:
    """A space for those that count as white space, and U+FFFD for the others."""
    return _CONTROL.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def cells_without_controls(row: Iterable[Any]) -> list[Any]:
    return [without_controls(cell) if isinstance(cell, str) else cell for cell in row]


def with_escaped_controls(json_text: str) -> str:
    """`json` escapes only those below the space."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)
