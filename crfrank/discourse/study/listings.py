"""The JSON Lines and the tables of `tag`, read as stand-off marks of the texts that they name."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from crfrank.discourse.corpus.inputs import format_by_name
from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.texts import TextKeywords, Texts
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.study.marks import Mark, Marks
from crfrank.discourse.text.document import GAP, fold, short_attributes
from crfrank.discourse.text.tokenising import letters
from crfrank.errors import InputError, Notice
from crfrank.formats.read import tables_in
from crfrank.formats.tables.concordance import ATTRIBUTE, MADE_BY, one_line, read_verdict
from crfrank.formats.text import open_text
from crfrank.rows.schema import ReadOptions
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import quoted


class _Row(NamedTuple):
    mark: Mark
    line: int
    attributes: Mapping[str, str]
    made_by: str


def own_encoding(file: PathName, encoding: str) -> str:
    """crfrank writes UTF-8, whatever the texts are. A spreadsheet program may have changed it."""
    with open_text(file, "latin-1") as stream:
        return "utf-8" if stream.read(3).startswith(("ï»¿", '{"')) else encoding


def is_listing(file: PathName, encoding: str) -> bool:
    if not Path(file).is_file():
        return False
    if format_by_name(file) != "table":
        with open_text(file, "latin-1") as stream:
            return stream.read(13) == '{"document": '
    with warnings.catch_warnings(action="ignore", category=Notice):  # reading it will give them
        try:
            options = ReadOptions(encoding=own_encoding(file, encoding))
            columns = next(iter(tables_in(file, options))).columns
        except (InputError, StopIteration):
            return False
    return (
        "connective" in columns and "file" in columns and bool({"spans", "offsets"} & set(columns))
    )


def listed_pieces(listing: PathName, reading: TextKeywords) -> Iterator[tuple[Piece, Marks]]:
    """The texts that the listing names, each piece with its connectives."""
    rows = _read_rows(listing, own_encoding(listing, reading.get("encoding", "utf-8")))
    files = {file: _found(file, listing) for file, _ in rows}
    if len(files) > 1:
        message = f"{listing} cannot name files without a connective, so those are not counted"
        warnings.warn(f"{message}; CoNLL-U from `tag` has them", Notice, stacklevel=2)
    texts = Texts(files.values(), **reading)
    for file, path in files.items():
        attributes: Mapping[str, str] = {}
        for piece in texts.pieces_of(file, path):
            document = piece.document
            waiting = rows.get((file, document.name), [])
            attributes = waiting[0].attributes if waiting else attributes if piece.offset else {}
            own = []
            while waiting and waiting[-1].mark.spans[0][0] < piece.offset + len(document.text):
                own.append(_checked(waiting.pop(), piece, listing))
            document = replace(document, attributes={**attributes, **document.attributes})
            made_by = own[0].made_by if own else ""
            yield piece._replace(document=document), Marks([r.mark for r in own], made_by=made_by)
    if left := next(chain.from_iterable(rows.values()), None):
        raise _changed(left, listing)


def _read_rows(listing: PathName, encoding: str) -> dict[tuple[str, str], list[_Row]]:
    """By file and document, the last in the text first."""
    rows: defaultdict[tuple[str, str], list[_Row]] = defaultdict(list)
    for table in tables_in(listing, ReadOptions(encoding=encoding)):
        columns = {name: column.cells() for name, column in table.columns.items()}
        for at, line in enumerate(map(int, table.lines)):
            cells = {name: column[at] for name, column in columns.items()}
            own = rows[cells["file"], cells.get("document") or cells["file"]]
            try:
                mark, attributes = (_from_json if "spans" in cells else _from_table)(cells)
            except (ValueError, TypeError, KeyError, AttributeError) as error:
                cause = error.cause if isinstance(error, InputError) else "`tag` did not write this"
                raise InputError(cause, listing, line) from error
            if mark:
                own.append(_Row(mark, line, short_attributes(attributes), cells.get(MADE_BY, "")))
    return {key: sorted(own, key=lambda row: row.mark.spans[0])[::-1] for key, own in rows.items()}


def _from_json(cells: Mapping[str, str]) -> tuple[Mark | None, Mapping[str, str]]:
    spans = [(int(start), int(end)) for start, end in json.loads(cells["spans"])]
    senses = list(map(normalise_sense, json.loads(cells["senses"])))
    marginals = {s: float(p) for s, p in json.loads(cells.get("marginals") or "{}").items()}
    mark = _mark(cells, spans, senses)._replace(marginals=marginals or None)
    return mark, json.loads(cells.get("attributes") or "{}")


def _from_table(cells: Mapping[str, str]) -> tuple[Mark | None, Mapping[str, str]]:
    verdict, names = read_verdict([cells["senses"]]), list(cells)
    if verdict.is_connective is None:
        raise InputError("this row is undecided")
    spans = [(int(a), int(b)) for a, b in re.findall(r"(\d+)\D(\d+)", cells["offsets"])]
    marginals = {
        name[2:-1]: float(cell.replace(",", "."))
        for name, cell in cells.items()
        if re.fullmatch(r"P\((?!set \d).*\)", name) and cell
    }
    mark = _mark(cells, spans, list(map(normalise_sense, verdict.senses)))
    last = names.index(MADE_BY) if MADE_BY in names else None
    attributes = {
        n.removeprefix(ATTRIBUTE): cells[n] for n in names[names.index("offsets") + 1 : last]
    }
    return mark._replace(marginals=marginals or None) if verdict.is_connective else None, attributes


def _mark(cells: Mapping[str, str], spans: list[tuple[int, int]], senses: list[str]) -> Mark:
    if not spans:
        raise InputError("this row has no offsets, so it cannot be counted")
    probability, sense_probability = (
        float(cell.replace(",", ".")) if (cell := cells.get(name)) else None
        for name in ("probability", "sense_probability")
    )
    return Mark(spans, fold(one_line(cells["connective"])), senses, probability, sense_probability)


def _found(file: str, listing: PathName) -> Path:
    for path in (Path(file), Path(listing).parent / file):
        if path.is_file():
            return path
    cause = f"this has no whole texts, and {quoted(file)} is not where it was tagged"
    raise InputError(f"{cause}: restore it, or tag to a .conllu file, which has all", listing)


def _checked(row: _Row, piece: Piece, listing: PathName) -> _Row:
    parts = (piece.document.text[a - piece.offset : b - piece.offset] for a, b in row.mark.spans)
    if letters(GAP.join(parts)) != letters(row.mark.form):
        raise _changed(row, listing)
    return row


def _changed(row: _Row, listing: PathName) -> InputError:
    cause = f"the text has no {quoted(row.mark.form)} at these offsets: one of the two has changed"
    return InputError(f"{cause}, or needs the `text=` that it was tagged with", listing, row.line)
