"""Writing tagged text in each output format. Each piece is rendered on its own."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack

from crfrank.discourse.corpus.pieces import Piece
from crfrank.discourse.corpus.texts import TextKeywords, Texts
from crfrank.discourse.tagger.streaming import tag_pieces
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Document
from crfrank.discourse.writers import brat, conll2016, conllu, disrpt, html, pdtb, records
from crfrank.discourse.writers.documents import piece_line, whole_documents
from crfrank.errors import InputError
from crfrank.formats.endings import TAGGED_TEXTS, TaggedFormat
from crfrank.formats.tables.concordance import MADE_BY, READ_FROM
from crfrank.formats.text import open_output
from crfrank.runtime.files import PathName, refuse_overwriting

_FOLDERS = ("pdtb", "conll2016", "brat")
_NEED_SENSES = ("pdtb", "conll2016", "rels")

WriteDocuments = Callable[[Iterable[Document], PathName | None], None]
# Takes the rendered pieces, the output and the input files.
Save = Callable[[Iterable[str], PathName | None, Sequence[PathName]], None]


class Writer(NamedTuple):
    render: Callable[[Piece], str]
    save: Save
    needs_lines: bool = False  # of CoNLL-U input, as they were read
    needs_arguments: bool = True


def write_tagged(
    tagger: ConnectiveTagger,
    files: PathName | Iterable[PathName],
    output: PathName | None = None,
    *,
    to: TaggedFormat | None = None,
    reparse: bool = False,
    top: int = 0,
    keep_connectives: bool = False,
    jobs: int | None = None,
    **reading: Unpack[TextKeywords],
) -> None:
    """Tag files and folders as `crfrank connectives tag` does, by default to standard output."""
    to = TAGGED_TEXTS.choose(output, to)
    texts = Texts(files, **reading)
    writer = writer_for(to, tagger.sense_names, top, str(tagger.provenance), texts.record)
    refuse_overwriting(output, texts.inputs)
    parts = tag_pieces(
        tagger if writer.needs_arguments else tagger.without_learned_arguments(),
        texts.pieces(),
        writer.render,
        reparse=reparse,
        top=top,
        keep_connectives=keep_connectives,
        keep_lines=writer.needs_lines,
        n_jobs=jobs or -1,
        job=(to, texts.record),
    )
    writer.save(parts, output, texts.files)


def writes_folder(to: TaggedFormat | None, output: PathName | None) -> bool:
    to = TAGGED_TEXTS.choose(output, to)
    return to in _FOLDERS or (to in ("rels", "tok") and disrpt.names_a_folder(output))


def writer_for(
    to: TaggedFormat,
    senses: Sequence[str] = (),
    top: int = 0,
    made_by: str = "",
    read_from: Mapping[str, Any] | None = None,
) -> Writer:
    """The writer of a format, for a model with these senses and this provenance."""
    if to in _NEED_SENSES and not senses:
        raise InputError(f'this model was trained without senses, which `to="{to}"` needs')
    origin = {MADE_BY: made_by} if made_by else {}
    origin |= {READ_FROM: json.dumps(read_from, ensure_ascii=False)} if read_from else {}
    match to:
        case "jsonl":
            return Writer(partial(records.json_lines, origin), _save_in_order)
        case "conllu":
            render = partial(conllu.marked_lines, made_by)
            return Writer(render, _save_in_order, needs_lines=True, needs_arguments=False)
        case "csv" | "xlsx":
            ranked = records.RankedColumns(top, senses if top else ())
            table = records.TaggedTable(to, ranked, origin)
            return Writer(table.render, table.save)
        case "html":
            page = html.Page(senses, made_by)
            return Writer(page.render, page.save)
    writers: dict[str, WriteDocuments] = {
        "pdtb": pdtb.write_pdtb,
        "conll2016": conll2016.write_conll2016,
        "brat": partial(brat.write_brat, senses=senses),
        "rels": partial(disrpt.write_disrpt, "rels"),
        "tok": partial(disrpt.write_disrpt, "tok"),
    }
    return Writer(piece_line, partial(_save_documents, writers[to]), needs_arguments=to != "tok")


def _save_in_order(parts: Iterable[str], output: PathName | None, _: Sequence[PathName]) -> None:
    with open_output(output) as stream:
        stream.writelines(parts)


def _save_documents(
    write: WriteDocuments,
    parts: Iterable[str],
    output: PathName | None,
    sources: Sequence[PathName],
) -> None:
    write(whole_documents(parts, sources), output)
