"""Every occurrence of a word in a collection of texts, as a spreadsheet corpus to annotate."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from hashlib import blake2b
from heapq import nsmallest
from typing import Any, NamedTuple

from crfrank.discourse.corpus.inputs import InputFormat, list_inputs
from crfrank.discourse.corpus.pieces import Piece, read_pieces
from crfrank.discourse.corpus.readers.mentions import forms_in, occurrence_of
from crfrank.discourse.corpus.readers.options import NO_PARSER
from crfrank.discourse.corpus.readers.spreadsheet import context_text, sentences_around
from crfrank.discourse.identify.candidates import Matcher
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import GAP, Document, Relation, Span, Tokens
from crfrank.discourse.text.tokenising import first_words, tokenise
from crfrank.discourse.writers.records import RankedColumns, rounded
from crfrank.errors import InputError, Notice
from crfrank.formats.answers import refuse_replacing_answers
from crfrank.formats.endings import CONCORDANCES
from crfrank.formats.tables.concordance import NO_CONNECTIVE, UNDECIDED, one_line
from crfrank.formats.tables.writing import write_sheet
from crfrank.models.parameters import check_count
from crfrank.runtime.files import PathName, path_list, refuse_overwriting
from crfrank.runtime.jobs import batches
from crfrank.runtime.progress import track

_WINDOW = 60  # characters on each side of the connective
_USES_AT_ONCE = 500
# A number, an initial, a Roman numeral, a word without vowels, or a common abbreviation.
_ABBREVIATION = re.compile(
    r"\d{1,3}|\w|[IVXLC]+|(?i:[b-df-hj-np-tv-xz]+|prof|ca|etc|usw|evtl|inkl|sog|abb|fig|al)"
)


class Use(NamedTuple):
    """One occurrence, which may or may not be a connective."""

    id: str  # the file, in CoNLL-U the document, and the offsets
    file: str
    document: str
    start: int  # in characters of the document, as `tag` counts them
    end: int
    previous: str
    sentence: str
    parts: Sequence[Span]  # of the connective, in `sentence`
    occurrence: str
    # Only with a model:
    relation: Relation | None = None  # its senses, on the assumption that it is a connective
    is_tagged: bool = False  # whether the model takes it for one

    @property
    def connective(self) -> str:
        return GAP.join(self.sentence[start:end] for start, end in self.parts)

    @property
    def left(self) -> str:
        text = f"{self.previous} {self.sentence[: self.parts[0][0]]}".strip()
        return text if len(text) <= _WINDOW else text[-_WINDOW:].split(" ", 1)[-1]

    @property
    def right(self) -> str:
        text = self.sentence[self.parts[0][1] :].strip()
        return text if len(text) <= _WINDOW else text[:_WINDOW].rsplit(" ", 1)[0]


@dataclass(frozen=True)
class Concordance:
    uses: Sequence[Use]  # in the order of the texts
    total: int  # before sampling
    files: Sequence[PathName]
    ranked_columns: RankedColumns | None = None  # None without a model

    def write(self, output: PathName | None = None) -> None:
        """As CSV, TSV or XLSX by the name's ending, or as CSV to standard output."""
        refuse_overwriting(output, self.files)
        refuse_replacing_answers(output)
        header = ["id", "left", "connective", "right", "senses"]
        if self.ranked_columns:
            header += ["probability", "proposed", "sense_probability"]
        header += ["sentence", "previous", "occurrence", "position"]
        header += ["file", "document", "start", "end"]
        if self.ranked_columns:
            header += self.ranked_columns.header
        write_sheet(output, header, map(self._row, self.uses), CONCORDANCES.by_ending(output))

    def _row(self, use: Use) -> list[Any]:
        row: list[Any] = [use.id, use.left, use.connective, use.right, UNDECIDED]
        if relation := use.relation:
            proposal = ["; ".join(relation.senses), rounded(relation.sense_probability)]
            row += [rounded(relation.probability)]
            row += proposal if use.is_tagged else [NO_CONNECTIVE, None]
        position = GAP.join(str(start) for start, _ in use.parts)
        row += [use.sentence, use.previous, *map(_as_number, (use.occurrence, position))]
        row += [use.file, use.document if use.document != use.file else "", use.start, use.end]
        return row + (
            self.ranked_columns.cells(relation) if self.ranked_columns and relation else []
        )


def _as_number(cell: str) -> int | str:
    return int(cell) if cell.isdecimal() else cell


def concordance(
    form: str | Sequence[str],
    files: PathName | Iterable[PathName],
    *,
    model: ConnectiveTagger | None = None,
    sample: int | None = None,
    seed: int = 0,
    top: int = 0,
    format: InputFormat | None = None,
    encoding: str = "utf-8",
) -> Concordance:
    """The occurrences of a form, or of several, as `crfrank connectives concordance` finds them.

    With the same `seed`, a larger `sample` contains the smaller one.
    """
    matcher = _matcher(forms_in(form))
    check_count("sample", sample or 0)
    if model:
        model.check_options(top)
    elif top:
        raise InputError("`top=` ranks a model's senses, so it needs `model=`")
    sources = list_inputs(path_list(files)).files
    found = (
        use
        for file in track(sources, "files")
        for use in _uses_in(read_pieces(file, encoding, format), matcher, model)
    )
    uses, total = _sampled(found, sample, seed)
    if not total:
        warnings.warn(f"{form!r} is not in these texts", Notice, stacklevel=2)
    if not model:
        return Concordance(uses, total, sources)
    parts = list(batches(uses, lambda _: 1, _USES_AT_ONCE))
    uses = [use for part in track(parts, "tagging") for use in _with_senses(part, model, top)]
    return Concordance(uses, total, sources, RankedColumns(top, model.sense_names if top else ()))


def _matcher(forms: list[str]) -> Matcher:
    if not forms or not all(forms):
        raise InputError("name the word to look for, such as weil, 'so that' or 'um ... zu'")
    elided = [re.sub(r"(?<=...)e$", "'", form) for form in forms]  # parce qu'il
    return Matcher(map(_with_joiners_as_punctuation, forms + elided))


def _with_joiners_as_punctuation(text: str) -> str:
    """Text of the same length in which wenn's, so-called and _weil_ have several tokens."""
    return re.sub(r"(?<=\w)['’ʼ]", "′", text).replace("-", "‐").replace("_", "*")


def _uses_in(
    pieces: Iterable[Piece], matcher: Matcher, model: ConnectiveTagger | None
) -> Iterator[Use]:
    last_sentence = ""
    for piece in pieces:
        document = _tokenised(piece)
        if not piece.offset:
            last_sentence = ""
            if model:
                model.check_language(first_words(document.text), piece.file)
        # A later part, such as the "zu" of "um … zu", is the nearest that fits.
        nearest: dict[tuple[int | str, ...], Tokens] = {}
        for tokens in matcher(document):
            nearest.setdefault((tokens[0], *(document.lowered[t] for t in tokens)), tokens)
        yield from (_use(piece, document, tokens, last_sentence) for tokens in nearest.values())
        if document.words:
            last_sentence = document.quote(tuple(document.sentences[-1]))


def _tokenised(piece: Piece) -> Document:
    """By rules, so that the rows and their ids depend on no parser."""
    given = piece.document
    document = replace(
        tokenise(given.name, _with_joiners_as_punctuation(given.text)), text=given.text
    )
    if given.words:
        first_tokens = document.tokens_in(
            (start, start + 1) for start, _ in map(given.spans.__getitem__, given.sentence_starts)
        )
        return replace(document, sentence_starts=sorted({0, *first_tokens}))
    starts = [
        start
        for sentence, start in enumerate(document.sentence_starts)
        if document.opens_paragraph(sentence) or not _follows_abbreviation(document.words, start)
    ]
    return replace(document, sentence_starts=starts)


def _follows_abbreviation(words: Sequence[str], token: int) -> bool:
    """Errs towards yes: that only joins two sentences, whereas a wrong no splits a clause."""
    return token > 1 and words[token - 1] == "." and bool(_ABBREVIATION.fullmatch(words[token - 2]))


def _use(piece: Piece, document: Document, tokens: Tokens, sentence_before_piece: str) -> Use:
    context = sentences_around(document, tokens)
    first = document.spans[context.start][0]
    spans = document.character_spans(tokens)

    def in_sentence(start: int, end: int) -> Span:
        stop = len(one_line(document.text[first:end]))
        return stop - len(one_line(document.text[start:end])), stop

    previous = sentence_before_piece
    if number := document.sentence_of(context.start):
        previous = document.quote(tuple(document.sentences[number - 1]))
    start, end = piece.offset + spans[0][0], piece.offset + spans[-1][1]
    return Use(
        ":".join([*dict.fromkeys([piece.file, document.name]), f"{start}-{end}"]),
        piece.file,
        document.name,
        start,
        end,
        one_line(previous),
        one_line(document.quote(tuple(context))),
        [in_sentence(*span) for span in spans],
        occurrence_of(document, tokens, context),
    )


def _sampled(uses: Iterable[Use], size: int | None, seed: int) -> tuple[list[Use], int]:
    """The uses whose ids have the lowest hashes, and the number of all uses."""
    total = 0

    def with_hashes() -> Iterator[tuple[bytes, int, Use]]:
        nonlocal total
        for total, use in enumerate(uses, 1):
            yield blake2b(f"{seed} {use.id!a}".encode(), digest_size=8).digest(), total, use

    drawn = with_hashes() if size is None else nsmallest(size, with_hashes())
    return [use for _, _, use in sorted(drawn, key=lambda item: item[1])], total


def _with_senses(uses: Sequence[Use], model: ConnectiveTagger, top: int) -> list[Use]:
    """The model sees what training on these rows would: each sentence and the one before."""
    # Each file's language was checked. A named parser lets a foreign quotation pass.
    model = copy(model)
    model.parser = model.parser or model.corpus_options().fallback_parser or NO_PARSER
    texts = [context_text(use.previous, use.sentence) for use in uses]
    results = list(uses)
    for pipeline, places, documents in model.route(model.read_texts([u.id for u in uses], texts)):
        assumed, verdicts = [], []
        scored = pipeline.identifier.score(documents)
        for place, document, candidates in zip(places, documents, scored, strict=True):
            shift = len(document.text) - len(uses[place].sentence)
            tokens = document.tokens_in((shift + a, shift + b) for a, b in uses[place].parts)
            chosen = pipeline.identifier.choose(document, candidates).relations
            # The model may have taken a longer connective, such as "auch wenn" for "wenn", or
            # have left out a particle, as corpora often mark "um" for "um … zu".
            upos = document.upos
            needed = {*tokens[:1], *(t for t in tokens if not upos or upos[t] != "PART")}
            tagged = [r for r in chosen if needed <= set(r.connective)]
            untagged = [r for r in candidates if r.connective == tokens]
            relation = (tagged or untagged or [Relation(tokens, probability=0.0)])[0]
            assumed.append(replace(document, relations=[relation]))
            verdicts.append(bool(tagged))
        with_senses = pipeline.with_senses(assumed, top)
        for place, document, is_tagged in zip(places, with_senses, verdicts, strict=True):
            results[place] = uses[place]._replace(
                relation=document.relations[0], is_tagged=is_tagged
            )
    return results
