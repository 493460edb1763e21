"""Turning a path or standard input into text."""

import codecs
import gzip
import io
import sys
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

from crfrank import limits
from crfrank.errors import InputError
from crfrank.files import PathName

Line = tuple[int, str]  # its number, counted from 1, and its text with the line end

_ENCODING_HINT = "name the file's encoding with --encoding, such as cp1252 or utf-16"


def source_name(source: PathName) -> str:
    return "standard input" if source == "-" else str(source)


@contextmanager
def open_text(
    source: PathName, encoding: str = "utf-8", newline: str | None = None
) -> Iterator[IO[str]]:
    """A file's text, or standard input's for `-`: gunzipped, and without a byte order mark."""
    name = source_name(source)
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding} names no text encoding") from None
    with ExitStack() as stack:
        try:
            raw = _open_bytes(source, stack)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(getattr(error, "strerror", None) or str(error), name) from error
        stream = io.TextIOWrapper(raw, "utf-8-sig" if codec == "utf-8" else codec, newline=newline)
        stack.callback(stream.detach)  # standard input stays open
        try:
            yield stream
        except UnicodeError as error:
            raise _not_text(encoding, name) from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"the gzip file is damaged or cut short: {error}", name) from error


def read_lines(source: PathName, encoding: str = "utf-8") -> Iterator[Line]:
    """The numbered lines of `open_text`, refusing one that is past the limit."""
    name, longest, number = source_name(source), limits.LINE_LENGTH.most, 0
    with open_text(source, encoding) as stream:
        try:
            for number, line in enumerate(iter(partial(stream.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    limits.LINE_LENGTH.check(len(line), name, number)
                if "\0" in line:
                    raise _not_text(encoding, name, number)
                yield number, line
        except UnicodeDecodeError as error:
            number += 1 + error.object.count(b"\n", 0, error.start)
            raise _not_text(encoding, name, number) from error


def composed(text: str) -> str:
    """The text with each accent joined to its letter, as most systems write it."""
    return unicodedata.normalize("NFC", text)


def folded(name: str) -> str:
    """What is left of a typed name when letter case and spacing do not count."""
    return " ".join(composed(name).casefold().split())


def _open_bytes(source: PathName, stack: ExitStack) -> Any:
    raw: Any = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))  # noqa: PTH123, SIM115
    if not hasattr(raw, "peek"):
        raw = io.BufferedReader(raw)
    return stack.enter_context(gzip.open(raw)) if raw.peek(2)[:2] == b"\x1f\x8b" else raw


def _not_text(encoding: str, name: str, line: int | None = None) -> InputError:
    return InputError(f"this is not {encoding.upper()} text: {_ENCODING_HINT}", name, line)
