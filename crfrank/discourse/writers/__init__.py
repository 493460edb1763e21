"""Writing tagged text in each output format. Each piece is rendered on its own."""

from collections.abc import Callable, Iterable
from typing import IO, NamedTuple

from crfrank.discourse.inputs import InputFormat, input_files, suffix_of
from crfrank.discourse.streaming import Piece, tag_files
from crfrank.discourse.tagger import ConnectiveTagger
from crfrank.discourse.writers import conllu, html, records, sheets
from crfrank.errors import InputError
from crfrank.formats.text import open_output
from crfrank.models.parameters import check_choice
from crfrank.runtime.files import PathName, path_list, refuse_overwriting
from crfrank.runtime.progress import track

_FORMATS = {
    ending: name
    for name, endings in {
        "jsonl": (".jsonl", ".ndjson", ".json", ".txt", ".out", ".log", ""),
        "conllu": (".conllu", ".conll"),
        "csv": (".csv",),
        "html": (".html", ".htm"),
    }.items()
    for ending in endings
}


class Writer(NamedTuple):
    render: Callable[[Piece], str]
    head: str = ""
    foot: str = ""
    needs_lines: bool = False  # of CoNLL-U input, as they were read
    needs_arguments: bool = True

    def write(self, stream: IO[str], parts: Iterable[str]) -> None:
        """Write rendered pieces. Nothing is written if the first of them cannot be made."""
        parts = iter(parts)
        stream.write(self.head + next(parts, ""))
        stream.writelines(parts)
        stream.write(self.foot)


def _csv_writer(ranked: records.RankedColumns) -> Writer:
    head = sheets.BYTE_ORDER_MARK + sheets.csv_lines([records.table_header(ranked)])
    return Writer(lambda piece: sheets.csv_lines(records.table_rows(ranked, piece)), head)


WRITERS = {
    "jsonl": Writer(records.json_lines),
    "csv": _csv_writer(records.RankedColumns()),
    "conllu": Writer(conllu.marked_lines, needs_lines=True, needs_arguments=False),
    "html": Writer(html.highlighted, html.HEAD, html.FOOT, needs_arguments=False),
}


def write_tagged(
    tagger: ConnectiveTagger,
    files: PathName | Iterable[PathName],
    output: PathName | None = None,
    *,
    to: str | None = None,
    format: InputFormat | None = None,
    encoding: str = "utf-8",
    reparse: bool = False,
    top: int = 0,
    keep_connectives: bool = False,
    jobs: int | None = None,
) -> None:
    """Tag files and folders as `crfrank connectives tag` does, by default to standard output."""
    writer = writer_for(tagged_format(to, output), tagger, top)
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
    with open_output(output) as stream:
        writer.write(stream, parts)


def writer_for(to: str, tagger: ConnectiveTagger, top: int = 0) -> Writer:
    """With `top`, a table needs further columns, which depend on the model's senses."""
    if to != "csv" or not top:
        return WRITERS[to]
    return _csv_writer(records.RankedColumns.of(tagger, top))


def tagged_format(to: str | None, output: PathName | None) -> str:
    """The format that is asked for, or else the one that the output's ending implies."""
    if to:
        check_choice("to", to, tuple(WRITERS))
        return to
    ending = suffix_of(output or "")
    if ending not in _FORMATS and not ending[1:].isdigit():
        cause = f"tag writes .jsonl, .conllu, .csv or .html, not {ending}; choose one with `to=`"
        raise InputError(cause, output)
    return _FORMATS.get(ending, "jsonl")
