"""The JSON Lines and the tables of `tag`, read as stand-off marks of the texts that they name."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from crfrank.discourse.corpus.inputs import format_by_name
from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.texts import TextKeywords, Texts
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.study.marks import Mark, Marks
from crfrank.discourse.text.document import GAP, fold
from crfrank.discourse.text.tokenising import letters
from crfrank.errors import InputError, Notice
from crfrank.formats.read import tables_in
from crfrank.formats.tables.concordance import MADE_BY, READ_FROM, one_line, read_verdict
from crfrank.formats.text import open_text
from crfrank.rows.schema import ReadOptions
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import quoted


class _Row(NamedTuple):
    mark: Mark
    line: int
    made_by: str


_Rows = dict[tuple[str, str], list[_Row]]  # by file and document, the last in the text first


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


def listed_inputs(listing: PathName, reading: TextKeywords) -> list[PathName]:
    with warnings.catch_warnings(action="ignore", category=Notice):
        return _opened(listing, reading)[2].inputs


def _opened(listing: PathName, reading: TextKeywords) -> tuple[_Rows, dict[Path, str], Texts]:
    """The rows, what they call each file, and all texts."""
    rows, record = _read_rows(listing, own_encoding(listing, reading.get("encoding", "utf-8")))
    names = {_found(file, listing): file for file, _ in rows}
    return rows, names, _all_texts(list(names), record, listing, reading)


def listed_pieces(listing: PathName, reading: TextKeywords) -> Iterator[tuple[Piece, Marks]]:
    """The texts that were tagged, each piece with its connectives."""
    rows, names, texts = _opened(listing, reading)
    for path in map(Path, texts.files):
        file = names.get(path, str(path))
        for piece in texts.pieces_of(file, path):
            document = piece.document
            waiting, own = rows.get((file, document.name), []), []
            while waiting and waiting[-1].mark.spans[0][0] < piece.offset + len(document.text):
                own.append(_checked(waiting.pop(), piece, listing))
            yield piece, Marks([row.mark for row in own], made_by=own[0].made_by if own else "")
    if left := next(chain.from_iterable(rows.values()), None):
        raise _changed(left, listing)


def _all_texts(
    named: list[Path], record: Mapping[str, Any], listing: PathName, reading: TextKeywords
) -> Texts:
    """A file without a connective has no row, so the folders that were tagged are listed again."""
    folders = [_found(str(folder), listing) for folder in record.get("folders", ())]
    options: Any = {name: record[name] for name in ("text", "format", "encoding") if name in record}
    if "metadata" in record or reading.get("metadata"):
        options["metadata"] = reading.get("metadata") or _found(str(record["metadata"]), listing)
    apart = [file for file in named if not any(map(file.is_relative_to, folders))]
    texts, tagged = Texts([*folders, *apart], **options), record.get("files", 1)
    if len(texts.files) != tagged and "files" in record:
        cause = f"{tagged} files were tagged, and this leads to {len(texts.files)}"
        raise InputError(f"{cause}: tag to a .conllu file, which has them all", listing)
    return texts


def _read_rows(listing: PathName, encoding: str) -> tuple[_Rows, dict[str, Any]]:
    """The rows, and the `Texts.record` that they carry."""
    rows: _Rows = defaultdict(list)
    record: dict[str, Any] = {}
    for table in tables_in(listing, ReadOptions(encoding=encoding)):
        columns = {name: column.cells() for name, column in table.columns.items()}
        for at, line in enumerate(map(int, table.lines)):
            cells = {name: column[at] for name, column in columns.items()}
            own = rows[cells["file"], cells.get("document") or cells["file"]]
            try:
                mark = _from_json(cells) if "spans" in cells else _from_table(cells)
                record = record or dict(json.loads(cells.get(READ_FROM) or "{}"))
            except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
                cause = error.cause if isinstance(error, InputError) else "`tag` did not write this"
                raise InputError(cause, listing, line) from error
            if mark:
                own.append(_Row(mark, line, cells.get(MADE_BY, "")))
    if not rows:
        raise InputError("there are no rows below the header", listing)
    for own in rows.values():
        own.sort(key=lambda row: row.mark.spans[0], reverse=True)
    return rows, record


def _from_json(cells: Mapping[str, str]) -> Mark:
    spans = [(int(start), int(end)) for start, end in json.loads(cells["spans"])]
    marginals = {s: float(p) for s, p in json.loads(cells.get("marginals") or "{}").items()}
    return _mark(cells, spans, json.loads(cells["senses"]))._replace(marginals=marginals)


def _from_table(cells: Mapping[str, str]) -> Mark | None:
    verdict = read_verdict([cells["senses"]])
    if verdict.is_connective is None:
        raise InputError("this row is undecided")
    spans = [(int(a), int(b)) for a, b in re.findall(r"(\d+)\D(\d+)", cells["offsets"])]
    marginals = {
        name[2:-1]: float(cell.replace(",", "."))
        for name, cell in cells.items()
        if re.fullmatch(r"P\((?!set \d).*\)", name) and cell
    }
    mark = _mark(cells, spans, verdict.senses)._replace(marginals=marginals)
    return mark if verdict.is_connective else None


def _mark(cells: Mapping[str, str], spans: list[tuple[int, int]], senses: Iterable[str]) -> Mark:
    if not spans:
        raise InputError("this row has no offsets, so it cannot be counted")
    probability, sense_probability = (
        float(cell.replace(",", ".")) if (cell := cells.get(name)) else None
        for name in ("probability", "sense_probability")
    )
    form = fold(one_line(cells["connective"]))
    return Mark(spans, form, list(map(normalise_sense, senses)), probability, sense_probability)


def _found(file: str, listing: PathName) -> Path:
    for path in (Path(file), Path(listing).parent / file):
        if path.exists():
            return path
    cause = f"this has no whole texts, and {quoted(file)} is not where it was tagged"
    raise InputError(f"{cause}: restore it, or tag to a .conllu file, which has all", listing)


def _checked(row: _Row, piece: Piece, listing: PathName) -> _Row:
    parts = (piece.document.text[a - piece.offset : b - piece.offset] for a, b in row.mark.spans)
    if letters(GAP.join(parts)) != letters(row.mark.form):
        raise _changed(row, listing)
    return row


def _changed(row: _Row, listing: PathName) -> InputError:
    cause = f"the text has no {quoted(row.mark.form)} at these offsets"
    return InputError(f"{cause}: one of the two has changed", listing, row.line)
