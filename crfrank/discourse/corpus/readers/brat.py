"""brat's stand-off annotation: each .ann file beside its .txt file.

A connective is an entity or an event of the type Connective. Its senses are the attributes Sense,
Sense2 and so on. Its arguments are the relations or the event's roles Arg1 and Arg2.
"""

import re
import warnings
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.pipes import Standoff, read_raw_text, with_standoffs
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.text.document import Document, Span
from crfrank.errors import InputError, Notice
from crfrank.formats.text import read_lines

CONNECTIVE, SENSE = "Connective", "Sense"

_CONNECTIVE = re.compile(r"(?i)conn|connective|konnektor")
_SENSE = re.compile(r"(?i)sense[_-]?(\d{0,3})")
_SPAN = re.compile(r"(\d{1,12}) (\d{1,12})")
_MOST_WORDS_WITHOUT_CONNECTIVE = 200


def brat_files(path: Path) -> list[Path]:
    return [path] * (path.suffix == ".ann") if path.is_file() else sorted(path.rglob("[!.]*.ann"))


def read_brat(files: list[Path], options: CorpusOptions) -> list[Document]:
    names, texts, standoffs = [], [], []
    for file in files:
        if not file.with_suffix(".txt").is_file():
            raise InputError(f"its text, {file.stem}.txt, is not beside it", file)
        text = read_raw_text(file.with_suffix(".txt"), options.encoding, newline="")
        annotations = _Annotations(file, options.encoding)
        if annotations.first_mismatch(
            text
        ):  # brat counts CRLF as two characters, some tools as one
            text, line = text.replace("\r\n", "\n"), annotations.first_mismatch(text)
            if annotations.first_mismatch(text):
                raise InputError(f"{file.stem}.txt has other words at these offsets", file, line)
        own = annotations.connectives()
        # brat makes an empty file for each text, and such a text would teach that all is negative.
        if not own and len(text.split()) > _MOST_WORDS_WITHOUT_CONNECTIVE:
            warnings.warn(f"{file}: no connective is marked, so it is left out", Notice, 2)
            continue
        names.append(file.stem)
        texts.append(text)
        standoffs.append(own)
    if files and not any(standoffs):
        raise InputError(f"no annotation has the type {CONNECTIVE}", files[0])
    return list(map(with_standoffs, options.from_texts(names, texts), standoffs))


class _Annotations:
    """The lines of one file, by their ids."""

    def __init__(self, file: Path, encoding: str) -> None:
        self.file = file
        self.lines: dict[str, int] = {}
        self.types: dict[str, str] = {}
        self.spans: dict[str, list[Span]] = {}
        self.texts: dict[str, str] = {}
        self.triggers: dict[str, str] = {}  # of events
        self.senses: list[tuple[str, int, str]] = []  # target, rank, sense
        self.links: list[tuple[str, str, str]] = []  # role, and its two ends
        self.references: dict[str, int] = {}  # the line on which each id is used
        for number, line in read_lines(file, encoding):
            if line.strip():
                self._add(line.rstrip("\n"), number)
        for missing in sorted(self.references.keys() - self.lines.keys()):
            raise InputError(
                f"no annotation has the id {missing!r}", file, self.references[missing]
            )

    def _add(self, line: str, number: int) -> None:
        name, body, text = (*line.split("\t", 2), "", "")[:3]
        kind, *values = body.split() or [""]
        if not kind or not re.fullmatch(r"[TERAMN#]\w*|\*", name):
            cause = "a line of brat is an id such as T1, a tab, and the annotation"
            raise InputError(cause, self.file, number)
        if name != "*" and self.lines.setdefault(name, number) != number:
            raise InputError(f"line {self.lines[name]} has the id {name} too", self.file, number)
        self.types[name], _, trigger = kind.partition(":")
        targets = [value.rpartition(":")[2] for value in values]
        if name[0] == "T":
            self.spans[name], self.texts[name] = self._spans(" ".join(values), number), text
            return
        if name[0] == "E":
            self.triggers[name] = trigger
            self.links += [(v.partition(":")[0], name, v.rpartition(":")[2]) for v in values]
            targets.append(trigger)
        elif name[0] == "R" and len(targets) == 2:
            self.links.append((kind, targets[0], targets[1]))
        elif name[0] == "A" and (field := _SENSE.fullmatch(kind)) and values[1:]:
            sense = normalise_sense(unquote(" ".join(values[1:])))
            self.senses.append((values[0], int(field[1] or 1), sense))
            targets = targets[:1]
        else:
            return
        self.references |= dict.fromkeys(targets, number)

    def _spans(self, offsets: str, line: int) -> list[Span]:
        found = [_SPAN.fullmatch(piece.strip()) for piece in offsets.split(";")]
        if not all(found):
            raise InputError(f"{offsets[:40]!r} is no span such as 0 5;16 23", self.file, line)
        return [(int(span[1]), int(span[2])) for span in filter(None, found)]

    def first_mismatch(self, text: str) -> int | None:
        """The line of the first annotation that quotes other words than the text has there."""
        for name, spans in self.spans.items():
            there = "".join("".join(text[start:end] for start, end in spans).split())
            if not there or not "".join((self.texts[name] or there).split()).startswith(there):
                return self.lines[name]
        return None

    def connectives(self) -> list[Standoff]:
        def bound(name: str) -> str:
            return self.triggers.get(name, name)

        senses, arguments = defaultdict(list), defaultdict[tuple[str, str], list[Span]](list)
        for target, _, sense in sorted(self.senses):
            senses[bound(target)].append(sense)
        for role, *ends in self.links:
            # The arc may have been drawn from either end.
            owner, other = sorted(map(bound, ends), key=lambda end: not self._is_connective(end))
            arguments[owner, role.lower()] += self.spans.get(other, [])
        return [
            Standoff(
                f"{self.file}:{self.lines[name]}",
                self.texts[name],
                tuple(senses[name]),
                self.spans[name],
                arguments[name, "arg1"],
                arguments[name, "arg2"],
            )
            for name in filter(self._is_connective, self.spans)
        ]

    def _is_connective(self, name: str) -> bool:
        return bool(_CONNECTIVE.fullmatch(self.types[name]))
