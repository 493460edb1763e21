"""Writing tagged text in each output format. Each piece is rendered on its own."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import IO, Any, NamedTuple

from crfrank.discourse.corpus.inputs import InputFormat, input_files
from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.tagger.streaming import tag_files
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Document
from crfrank.discourse.writers import brat, conll2016, conllu, disrpt, html, pdtb, records
from crfrank.discourse.writers.documents import json_values, piece_line, whole_documents
from crfrank.errors import InputError
from crfrank.formats.controls import cells_without_controls
from crfrank.formats.endings import TAGGED_TEXTS, TaggedFormat
from crfrank.formats.tables.writing import BYTE_ORDER_MARK, rows_as_text, write_sheet
from crfrank.formats.text import open_output
from crfrank.runtime.files import PathName, path_list, refuse_overwriting
from crfrank.runtime.progress import track

_FOLDERS = ("pdtb", "conll2016", "brat")
_NEED_SENSES = ("pdtb", "conll2016", "rels")

WriteDocuments = Callable[[Iterable[Document], PathName | None], None]
# Takes the rendered pieces, the output and the input files.
Assemble = Callable[[Iterable[str], PathName | None, Sequence[PathName]], None]


class Writer(NamedTuple):
    render: Callable[[Piece], str]
    head: str = ""
    foot: str = ""
    needs_lines: bool = False  # of CoNLL-U input, as they were read
    needs_arguments: bool = True
    assemble: Assemble | None = None  # where the output is not the pieces one after another

    def save(
        self, parts: Iterable[str], output: PathName | None, sources: Sequence[PathName]
    ) -> None:
        if self.assemble:
            self.assemble(parts, output, sources)
            return
        with open_output(output) as stream:
            self.write(stream, parts)

    def write(self, stream: IO[str], parts: Iterable[str]) -> None:
        """Write rendered pieces. Nothing is written if the first of them cannot be made."""
        parts = iter(parts)
        stream.write(self.head + next(parts, ""))
        stream.writelines(parts)
        stream.write(self.foot)


def write_tagged(
    tagger: ConnectiveTagger,
    files: PathName | Iterable[PathName],
    output: PathName | None = None,
    *,
    to: TaggedFormat | None = None,
    format: InputFormat | None = None,
    encoding: str = "utf-8",
    reparse: bool = False,
    top: int = 0,
    keep_connectives: bool = False,
    jobs: int | None = None,
) -> None:
    """Tag files and folders as `crfrank connectives tag` does, by default to standard output."""
    writer = writer_for(TAGGED_TEXTS.choose(output, to), tagger.sense_names, top)
    sources = input_files(path_list(files))
    if output:
        refuse_overwriting(output, sources)
    parts = tag_files(
        tagger if writer.needs_arguments else tagger.without_learned_arguments(),
        track(sources, "files"),
        writer.render,
        encoding,
        format,
        reparse=reparse,
        top=top,
        keep_connectives=keep_connectives,
        keep_lines=writer.needs_lines,
        n_jobs=jobs or -1,
    )
    writer.save(parts, output, sources)


def writes_folder(to: TaggedFormat | None, output: PathName | None) -> bool:
    to = TAGGED_TEXTS.choose(output, to)
    return to in _FOLDERS or (to in ("rels", "tok") and disrpt.names_a_folder(output))


def writer_for(to: TaggedFormat, senses: Sequence[str] = (), top: int = 0) -> Writer:
    """The writer of a format, for a model with these senses."""
    if to in _NEED_SENSES and not senses:
        raise InputError(f'this model was trained without senses, which `to="{to}"` needs')
    ranked = records.RankedColumns(top, senses if top else ())
    header, rows = records.table_header(ranked), partial(records.table_rows, ranked)
    match to:
        case "jsonl":
            return Writer(records.json_lines)
        case "conllu":
            return Writer(conllu.marked_lines, needs_lines=True, needs_arguments=False)
        case "csv":
            head = BYTE_ORDER_MARK + _csv_lines([header])
            return Writer(lambda piece: _csv_lines(rows(piece)), head)
        case "xlsx":
            assemble = partial(_assemble_workbook, header)
            return Writer(lambda piece: json.dumps(rows(piece)) + "\n", assemble=assemble)
        case "html":
            page = html.Page(senses)
            return Writer(page.render, page.head, html.FOOT)
    writers: dict[str, WriteDocuments] = {
        "pdtb": pdtb.write_pdtb,
        "conll2016": conll2016.write_conll2016,
        "brat": partial(brat.write_brat, senses=senses),
        "rels": partial(disrpt.write_disrpt, "rels"),
        "tok": partial(disrpt.write_disrpt, "tok"),
    }
    assemble = partial(_assemble_documents, writers[to])
    return Writer(piece_line, needs_arguments=to != "tok", assemble=assemble)


def _csv_lines(rows: Iterable[Sequence[Any]]) -> str:
    return rows_as_text(map(cells_without_controls, rows))


def _assemble_workbook(
    header: Sequence[str], parts: Iterable[str], output: PathName | None, _: Sequence[PathName]
) -> None:
    write_sheet(output, header, (row for rows in json_values(parts) for row in rows), "xlsx")


def _assemble_documents(
    write: WriteDocuments,
    parts: Iterable[str],
    output: PathName | None,
    sources: Sequence[PathName],
) -> None:
    write(whole_documents(parts, sources), output)
