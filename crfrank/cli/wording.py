"""The library's messages name keyword arguments; on the command line those are options."""

import re
import shlex
from ast import literal_eval

_KEYWORD = re.compile(
    r"""`([A-Za-z]\w*)=(|True|False|None|-?[\d.]+|"[^"`\\]*"|'(?:[^'`\\]|\\[\\t])*')`"""
)


def with_options(message: str) -> str:
    """The message with `keep_case=True` spelt as --keep-case, and so on."""
    return _KEYWORD.sub(_as_option, message)


def _as_option(keyword: re.Match[str]) -> str:
    name, written = keyword[1].replace("_", "-"), keyword[2]
    if written in ("", "True"):
        return f"--{name}"
    if written == "False":
        return f"--no-{name}"
    value = literal_eval(written) if written[0] in "'\"" else written
    return f"--{name} {'none' if value in ('', 'None') else shlex.quote(value)}"
