"""A linguist's table of sentences, connectives and senses, and the one that `tag` writes."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from crfrank.discourse.corpus.readers.mentions import (
    NotLocated,
    locate_mention,
    mention_at,
    occurrence_of,
)
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.text.document import Document, Relation, Tokens, Unaligned, with_relations
from crfrank.errors import InputError, Notice
from crfrank.formats.tables.concordance import (
    CONNECTIVE_NAMES,
    GROUP_NAMES,
    NO_CONNECTIVE,
    SAMPLE,
    SENTENCE_NAMES,
    UNDECIDED,
    ConcordanceColumns,
    ConcordanceRow,
    Verdict,
    one_line,
    read_verdict,
)
from crfrank.formats.tables.samples import Sample, read_sample
from crfrank.formats.tables.sheets import Sheet
from crfrank.runtime.strings import folded

SUFFIXES = (".csv", ".tsv", ".xlsx", ".csv.gz", ".tsv.gz")
HEADER = ("file", "sentence", "connective", "probability", "senses", "occurrence", "previous")
REJECTED = (NO_CONNECTIVE,)

COLUMNS = (*HEADER, *SENTENCE_NAMES, *CONNECTIVE_NAMES, *GROUP_NAMES, "sense")


class _SheetRow(NamedTuple):
    line: int
    id: str | None  # None unless it names this row alone
    cells: ConcordanceRow
    verdict: Verdict
    sample: Sample | None  # that of a concordance


def read_spreadsheet(table: Sheet, options: CorpusOptions) -> list[Document]:
    """A document for each distinct sentence. Words without a row may or may not be connectives."""
    sentences = defaultdict(list)
    for row in _rows(table) if options.undecided else _decided(_rows(table), table.source):
        sentences[row.cells.previous, row.cells.sentence].append(row)
    spelling = _usual_spellings(
        s for rows in sentences.values() for row in rows for s in row.verdict.senses
    )
    names = [f"{Path(table.source).name}:{rows[0].line}" for rows in sentences.values()]
    texts = [context_text(*context) for context in sentences]
    documents = options.from_texts(names, texts)
    is_from_tagger = table.column("probability") is not None and table.column("proposed") is None
    return [
        _with_origin(
            _with_rows(document, rows, spelling, table.source), rows[0].sample, is_from_tagger
        )
        for document, rows in zip(documents, sentences.values(), strict=True)
    ]


def spreadsheet_rows(document: Document, file: str | None = None) -> Iterator[list[Any]]:
    """The document's relations under `HEADER`, so that they can be corrected and read again."""
    for relation in document.relations:
        context = sentences_around(document, relation.connective)
        first = document.sentence_of(context.start)
        needs_previous = relation.arg1 and relation.arg1[0] < context.start
        yield [
            file or document.name,
            one_line(document.quote(tuple(context))),
            one_line(document.quote(relation.connective)),
            "" if relation.probability is None else round(relation.probability, 4),
            "; ".join(relation.senses),
            occurrence_of(document, relation.connective, context),
            one_line(document.quote(tuple(document.sentences[first - 1]))) * bool(needs_previous),
        ]


def sentences_around(document: Document, tokens: Tokens) -> range:
    """The tokens of the sentence that a connective is in, or of all that it spans."""
    first, last = (document.sentences[document.sentence_of(tokens[end])] for end in (0, -1))
    return range(first.start, last.stop)


def context_text(previous: str, sentence: str) -> str:
    """The text of a row's document."""
    return "\n\n".join(filter(None, (previous, sentence)))


def locate_connective(document: Document, row: ConcordanceRow) -> Tokens:
    """The row's connective, in a document that ends with its sentence. Raises `NotLocated`."""
    start = len(document.text) - len(row.sentence)
    sentence = document.tokens_in([(start, len(document.text))])
    context = range(len(document) - len(sentence), len(document))
    tokens = mention_at(document, row.connective, row.position, start)
    return tokens or locate_mention(document, row.connective, row.occurrence, context)


def _rows(table: Sheet) -> list[_SheetRow]:
    for names in (SENTENCE_NAMES, CONNECTIVE_NAMES):
        table.required_column(*names)
    columns = ConcordanceColumns(table.header)
    senses = columns.senses or [table.required_column("senses")]
    sample_column, rows = table.column(SAMPLE), []
    for line, cells in table:
        drawn = None if sample_column is None else read_sample(cells[sample_column])
        verdict = read_verdict(cells[at] for at in senses)
        rows.append(_SheetRow(line, None, columns.row(cells), verdict, drawn[0] if drawn else None))
    if not rows:
        raise InputError("there are no rows below the header", table.source)
    ids = Counter(row.cells.id for row in rows)  # one that is repeated names a sentence, not a row
    return [r._replace(id=r.cells.id or None) if ids[r.cells.id] == 1 else r for r in rows]


def _decided(rows: list[_SheetRow], source: str) -> list[_SheetRow]:
    decided = [row for row in rows if row.verdict.is_connective is not None]
    if not decided:
        cause = f"every row is undecided: replace {UNDECIDED} by senses, or by {NO_CONNECTIVE}"
        raise InputError(cause, source)
    if left_out := len(rows) - len(decided):
        counted = f"{source}: {left_out:,} of {len(rows):,} rows"
        warnings.warn(f"{counted} are undecided ({UNDECIDED}), and are left out", Notice, 2)
    return decided


def _usual_spellings(senses: Iterable[str]) -> dict[str, str]:
    """For each sense as typed, the most frequent of those that differ from it in case alone."""
    counts = Counter(senses)
    usual: dict[str, str] = {}
    return {s: usual.setdefault(folded(s), normalise_sense(s)) for s, _ in counts.most_common()}


def _with_origin(document: Document, sample: Sample | None, is_from_tagger: bool) -> Document:
    if not sample:
        return replace(document, lacks_misses=is_from_tagger)
    return replace(document, lacks_misses=sample.is_selected, attributes={SAMPLE: sample.id})


def _with_rows(
    document: Document, rows: list[_SheetRow], spelling: dict[str, str], source: str
) -> Document:
    relations: list[Relation | Unaligned] = []
    verdicts: dict[Tokens, tuple[bool, int]] = {}  # whether it is a connective, and on what line
    undecided = []
    for row in rows:
        senses = tuple(map(spelling.__getitem__, row.verdict.senses))
        accepted = row.verdict.is_connective
        try:
            tokens = locate_connective(document, row.cells)
        except NotLocated as error:
            place = f"{source}:{row.line}"
            if accepted:
                relations.append(Unaligned(place, row.cells.connective, senses, str(error)))
            else:
                warnings.warn(f"{place}: {error}; the row is not used", Notice, stacklevel=2)
            continue
        if accepted is None:
            undecided.append(Relation(tokens, id=row.id))
            continue
        earlier, line = verdicts.setdefault(tokens, (accepted, row.line))
        if earlier != accepted:
            cause = f"this row and line {line} disagree on whether the word is a connective"
            raise InputError(cause, source, row.line)
        if accepted:
            relations.append(Relation(tokens, senses, id=row.id))
    rejected = [tokens for tokens, (accepted, _) in verdicts.items() if not accepted]
    group = next(filter(None, (row.cells.group for row in rows)), None)
    document = with_relations(document, relations)
    return replace(document, rejected=rejected, undecided=undecided, exhaustive=False, group=group)
