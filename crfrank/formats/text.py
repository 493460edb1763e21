"""Turning a path or a standard stream into text, and back."""

import codecs
import gzip
import io
import sys
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import compress, count, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from crfrank.errors import InputError
from crfrank.runtime import limits
from crfrank.runtime.files import PathName, naming_if_full, replacing

Line = tuple[int, str]  # its number, counted from 1, and its text with the line end

BLOCK_BYTES = 1 << 21


class Block(NamedTuple):
    """Consecutive whole lines of a file."""

    start: int  # the number of the first
    text: str

    def lines(self) -> Iterator[Line]:
        return enumerate(io.StringIO(self.text, newline="\n"), self.start)

    def filled_lines(self) -> list[Line]:
        """The lines that are not blank, without their ends."""
        return list(zip(*self.filled(), strict=True))

    def filled(self) -> tuple[list[int], list[str]]:
        """The numbers and the texts of `filled_lines`."""
        texts = self.text.split("\n")
        is_filled = list(map(str.lstrip, texts))
        return list(compress(count(self.start), is_filled)), list(compress(texts, is_filled))


class LineReader:
    """A file's numbered lines, taken one by one or, for parsing in bulk, a block at a time.

    A block of a live stream is whatever has arrived, since the writer may be waiting for an answer.
    """

    def __init__(self, source: PathName, encoding: str = "utf-8", is_live: bool = False) -> None:
        self.source, self.name, self.is_live = source, source_name(source), is_live
        self.taken = 0  # the number of the last line that was taken singly
        self._blocks = _read_blocks(source, encoding, is_live)
        self._waiting: deque[Line] = deque()

    def __iter__(self) -> "LineReader":
        return self

    def __next__(self) -> Line:
        if not self._waiting:
            self._waiting.extend(next(self._blocks).lines())
        self.taken = self._waiting[0][0]
        return self._waiting.popleft()

    def blocks(self) -> Iterator[Block]:
        """The lines not yet taken."""
        while True:
            if self._waiting:
                block = Block(self._waiting[0][0], "".join(text for _, text in self._waiting))
                self._waiting.clear()
                yield block
            elif following := next(self._blocks, None):
                yield following
            else:
                return

    def unread(self, lines: Sequence[Line]) -> None:
        self._waiting.extendleft(reversed(lines))
        self.taken = lines[0][0] - 1 if lines else self.taken

    def peek(self, most: int) -> list[Line]:
        """The next lines. In a live stream, this waits for one that is not blank, and no more."""
        lines = []
        for line in islice(self, most):
            lines.append(line)
            if self.is_live and not self._waiting and any(text.strip() for _, text in lines):
                break
        self.unread(lines)
        return lines


def read_lines(source: PathName, encoding: str = "utf-8") -> Iterator[Line]:
    """A file's numbered lines, refusing one that is past the limit."""
    return LineReader(source, encoding)


def entry_lines(source: PathName, encoding: str) -> list[Line]:
    """The lines of a list that someone has typed, without blank rows and `# ` comments."""
    lines = ((number, text.rstrip()) for number, text in read_lines(source, encoding))
    return [(n, text) for n, text in lines if text.strip(",;") and text.lstrip()[:2] != "# "]


@contextmanager
def open_text(
    source: PathName, encoding: str = "utf-8", newline: str | None = None
) -> Iterator[IO[str]]:
    """A file's text, or standard input's for `-`: gunzipped, and without a byte order mark."""
    codec = _codec(encoding)
    with _open_bytes(source) as raw:
        stream = io.TextIOWrapper(raw, codec, newline=newline)
        try:
            yield stream
        except UnicodeError as error:
            raise _not_text(encoding, source_name(source)) from error
        finally:
            if not raw.closed:
                stream.detach()  # standard input stays open


@contextmanager
def open_output(path: PathName | None) -> Iterator[IO[str]]:
    """Standard output, or a file that appears only when it is whole, gzipped if it ends in .gz."""
    if path is None or str(path) == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(newline="")  # or else Windows turns CSV's \r\n into \r\r\n
        with naming_if_full("standard output"):
            yield sys.stdout
    elif Path(path).suffix.lower() == ".gz":
        with (
            replacing(path, binary=True) as raw,
            gzip.GzipFile("", "wb", 6, raw, mtime=0) as packed,
            io.TextIOWrapper(packed, "utf-8", newline="") as stream,
        ):
            yield stream
    else:
        with replacing(path) as stream:
            yield stream


def source_name(source: PathName) -> str:
    return "standard input" if source == "-" else str(source)


def _read_blocks(source: PathName, encoding: str, is_live: bool) -> Iterator[Block]:
    name, number, rest = source_name(source), 1, ""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(_codec(encoding))(), True)
    with _open_bytes(source) as raw:
        while True:
            data = raw.read1(BLOCK_BYTES) if is_live else raw.read(BLOCK_BYTES)
            try:
                text = rest + decoder.decode(data, final=not data)
            except UnicodeDecodeError as error:
                number += error.object.count(b"\n", 0, error.start)
                raise _not_text(encoding, name, number) from error
            except UnicodeError as error:
                raise _not_text(encoding, name) from error
            if "\0" in text:
                cause = "a NUL character: remove it, or for UTF-16 give `encoding='utf-16'`"
                raise InputError(cause, name, number + text.count("\n", 0, text.index("\0")))
            end = text.rfind("\n") + 1 if data else len(text)
            # Only the first line can be longer than a block.
            limits.LINE_LENGTH.check(text.find("\n") + 1 or len(text), name, number)
            # Files that were joined with `cat` each bring their byte order mark.
            if whole := text[:end].removeprefix("\ufeff").replace("\n\ufeff", "\n"):
                yield Block(number, whole)
            if not data:
                return
            number, rest = number + text.count("\n"), text[end:]


def _codec(encoding: str) -> str:
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)
    except (LookupError, ValueError):
        raise InputError(f"`encoding={encoding!r}` names no text encoding") from None
    return "utf-8-sig" if codec == "utf-8" else codec


@contextmanager
def _open_bytes(source: PathName) -> Iterator[Any]:
    name = source_name(source)
    with ExitStack() as stack:
        try:
            raw: Any = (
                sys.stdin.buffer if source == "-" else stack.enter_context(Path(source).open("rb"))
            )
        except OSError as error:
            raise InputError(error.strerror or str(error), name) from error
        if not hasattr(raw, "peek"):
            raw = io.BufferedReader(raw)
        try:
            yield stack.enter_context(gzip.open(raw)) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"the gzip file is damaged or cut short: {error}", name) from error


def _not_text(encoding: str, name: str, line: int | None = None) -> InputError:
    return InputError(
        f"this is not {encoding.upper()} text: name the file's encoding with `encoding=`, "
        "such as cp1252 or utf-16",
        name,
        line,
    )
