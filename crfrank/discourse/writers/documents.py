"""Whole documents, for the formats that number a document's tokens or put it in files of its own.

Pieces are tagged in any process and travel as lines of JSON. Here they are joined again.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, tee
from operator import itemgetter
from os.path import commonpath
from pathlib import Path
from typing import Any

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.text.document import ROOT, Document, Relation
from crfrank.runtime.files import PathName

_LAYERS = ("words", "tags", "deprels")


def piece_line(piece: Piece) -> str:
    document = piece.document
    copied = ("name", "text", "spans", "sentence_starts", "heads", "attributes", *_LAYERS)
    record = {field: getattr(document, field) for field in copied}
    record["relations"] = [
        [r.connective, r.arg1, r.arg2, r.senses, r.probability, r.sense_probability]
        for r in document.relations
    ]
    return json.dumps(record | {"offset": piece.offset}) + "\n"


def json_values(parts: Iterable[str]) -> Iterator[Any]:
    return (json.loads(line) for part in parts for line in part.splitlines())


def whole_documents(parts: Iterable[str], sources: Sequence[PathName]) -> Iterator[Document]:
    """One at a time, with distinct names, and with line feeds as their only line ends."""
    pieces, same_pieces = tee(json_values(parts))
    numbers = accumulate(int(not piece["offset"]) for piece in same_pieces)
    short_names, names = _short_names(sources), DistinctNames()
    for _, numbered in groupby(zip(numbers, pieces, strict=True), itemgetter(0)):
        document = _with_line_feeds(_joined([piece for _, piece in numbered]))
        name = " ".join(short_names.get(document.name, document.name).split())
        yield replace(document, name=names.distinct(name))


class DistinctNames:
    """Numbers a name that comes again, in whatever letter case."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def distinct(self, name: str) -> str:
        key = name.casefold()
        uses = self._uses[key] = self._uses.get(key, 0) + 1
        return name if uses == 1 else self.distinct(f"{name}-{uses}")


def _short_names(sources: Sequence[PathName]) -> dict[str, str]:
    """A text is named after its file, and after its folders too if two files share a name."""
    paths = {str(source): Path(source).absolute() for source in sources}
    stems = {name: Path(path.name.removesuffix(".gz")).stem for name, path in paths.items()}
    if len(set(stems.values())) == len(stems):
        return stems
    root = commonpath([path.parent for path in paths.values()])
    return {
        name: "_".join([*path.parent.relative_to(root).parts, stems[name]])
        for name, path in paths.items()
    }


def _joined(pieces: Sequence[dict[str, Any]]) -> Document:
    text = ""
    layers: dict[str, Any] = {name: [] for name in ("spans", "sentence_starts", "heads", *_LAYERS)}
    relations = []
    for piece in pieces:
        offset, first, size = piece["offset"], len(layers["words"]), len(piece["words"])
        text = text.ljust(offset) + piece["text"]
        for name in _LAYERS:
            layers[name] += piece[name] or [""] * size
        layers["spans"] += [(start + offset, end + offset) for start, end in piece["spans"]]
        layers["sentence_starts"] += [first + start for start in piece["sentence_starts"]]
        layers["heads"] += [h if h == ROOT else first + h for h in piece["heads"] or [ROOT] * size]
        for *token_lists, senses, probability, sense_probability in piece["relations"]:
            connective, arg1, arg2 = (tuple(first + t for t in tokens) for tokens in token_lists)
            relations.append(
                Relation(connective, tuple(senses), arg1, arg2, probability, sense_probability)
            )
    name, attributes = pieces[0]["name"], pieces[0]["attributes"]
    return Document(name, text, **layers, relations=relations, attributes=attributes)


def _with_line_feeds(document: Document) -> Document:
    """Tools disagree on whether CRLF is one character or two."""
    dropped = [found.start() for found in re.finditer("\r\n", document.text)]
    spans = [(a - bisect_left(dropped, a), b - bisect_left(dropped, b)) for a, b in document.spans]
    return replace(document, text=re.sub("\r\n?", "\n", document.text), spans=spans)
