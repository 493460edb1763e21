"""One pass over the texts: their words, the uses of some forms, and their connectives."""

import json
import warnings
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from crfrank.discourse.corpus.pieces import PIECE_CHARACTERS, Piece
from crfrank.discourse.study.forms import Forms
from crfrank.discourse.study.marks import Mark, Marks, marks_of
from crfrank.discourse.study.selection import Text, Where
from crfrank.discourse.study.sources import MarkedPiece, text_of
from crfrank.discourse.study.uses import Use, UseFinder, merged
from crfrank.discourse.tagger.provenance import own_version
from crfrank.discourse.tagger.streaming import check_language, tag_pieces
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import raw_document
from crfrank.discourse.text.tokenising import count_words
from crfrank.discourse.writers.documents import json_values
from crfrank.errors import InputError, Notice
from crfrank.runtime.jobs import batches
from crfrank.runtime.strings import listing


class Scanned(NamedTuple):
    """What is known of one piece."""

    text: Text
    opens_document: bool
    words: int
    uses: Sequence[Use]
    marks: Marks | None
    piece: Piece | None  # kept only where all of its connectives are wanted

    def mark_of(self, forms: Forms) -> list[Mark | None]:
        """For each use, the connective that it is or is a part of, as "wenn" of "auch wenn"."""
        marks, particles = (
            (self.marks.connectives, set(self.marks.particles)) if self.marks else ((), ())
        )
        at = {offset: m for m in marks for start, end in m.spans for offset in range(start, end)}

        def fitting(use: Use, mark: Mark | None) -> Mark | None:
            if not mark or use.form in forms.within(mark.form):
                return mark
            # Corpora often mark "um" for "um … zu".
            left_out = [start for start, _ in use.spans if at.get(start) is not mark]
            return mark if left_out and all(map(particles.__contains__, left_out)) else None

        return [fitting(use, at.get(use.start)) for use in self.uses]


def scan(pieces: Iterable[MarkedPiece], forms: Forms | None) -> Iterator[Scanned]:
    """With the connectives that the sources mark."""
    finder = UseFinder()
    for piece, marks in pieces:
        uses = finder.of_forms(piece, forms) if forms else ()
        words = count_words(piece.document.text)
        yield Scanned(text_of(piece), not piece.offset, words, uses, marks, piece)


def only_marked(
    pieces: Iterable[Scanned], advice: str = "name a model before it"
) -> Iterator[Scanned]:
    """For a study without a model, in which a text that nobody has marked would count as zero."""
    is_marked: dict[str, bool] = {}
    for scanned in pieces:
        file = scanned.text.file
        if scanned.marks is None:
            raise InputError(f"no connectives are marked here: {advice}, or tag it first", file)
        is_marked[file] = is_marked.get(file, False) or bool(scanned.marks.connectives)
        yield scanned
    unmarked = [file for file, has_marks in is_marked.items() if not has_marks]
    if unmarked and len(unmarked) == len(is_marked):
        raise InputError(f"no connectives are marked here: {advice}, or tag it first", unmarked[0])
    if unmarked:
        warnings.warn(f"no connective is marked in {listing(unmarked)}", Notice, stacklevel=2)


def in_language(
    pieces: Iterable[Scanned], tagger: ConnectiveTagger, where: Where | None = None
) -> Iterator[Scanned]:
    """Refuse texts in another language, for a tagger that will see only excerpts of them."""
    for batch in batches(pieces, lambda own: 6 * own.words + 100, PIECE_CHARACTERS):
        check_language(tagger, (s.piece for s in batch if s.piece and (not where or where(s.text))))
        yield from batch


def made_by(tagger: ConnectiveTagger | None, marked_by: Collection[str]) -> str:
    """The provenance of a table. `marked_by` has what the sources say of their marks."""
    if tagger:
        return str(tagger.provenance)
    if taggers := list(filter(None, marked_by)):
        return f"crfrank {own_version()}, from the marks of {' and of '.join(taggers)}"
    return f"crfrank {own_version()}" + ", from the corpus's own marks" * bool(marked_by)


@dataclass(frozen=True)
class Tagging:
    """Replaces what the sources mark by what a model finds."""

    tagger: ConnectiveTagger
    where: Where  # other texts are not tagged
    forms: Forms | None  # if there are any, only the sentences around their uses are tagged
    reparse: bool = False
    top: int = 0
    jobs: int | None = None

    def __call__(self, pieces: Iterable[Scanned]) -> Iterator[Scanned]:
        waiting: deque[tuple[Scanned, int]] = deque()  # each with the number of its excerpts
        tagger = self.tagger.without_learned_arguments()
        made_by = str(tagger.provenance)
        parts = tag_pieces(
            tagger.for_any_language() if self.forms else tagger,
            self._excerpts(pieces, waiting),
            lambda piece: json.dumps(marks_of(piece)) + "\n",
            reparse=self.reparse,
            top=self.top,
            keep_lines=False,
            n_jobs=self.jobs or -1,
            only=self.forms.may_start_in if self.forms else None,
            job=("marks", self.forms and self.forms.names),
        )
        done: list[Marks] = []

        def finished() -> Iterator[Scanned]:
            while waiting and waiting[0][1] <= len(done):
                scanned, count = waiting.popleft()
                lists: Any = ([item for own in done[:count] for item in own[at]] for at in range(3))
                marks = Marks(*lists)._replace(made_by=made_by)
                del done[:count]
                yield scanned._replace(marks=marks)

        for connectives, adpositions, particles, _ in json_values(parts):
            done.append(Marks([Mark(*mark) for mark in connectives], adpositions, particles))
            yield from finished()
        yield from finished()

    def _excerpts(
        self, pieces: Iterable[Scanned], waiting: deque[tuple[Scanned, int]]
    ) -> Iterator[Piece]:
        has_told = False
        for scanned in in_language(pieces, self.tagger, self.where) if self.forms else pieces:
            piece, excerpts = scanned.piece, []
            assert piece
            if scanned.marks and scanned.marks.connectives and not has_told:
                has_told = True
                message = f"{piece.file} marks connectives, which the model's replace"
                warnings.warn(f"{message}: without a model, they count as marked", Notice, 2)
            if self.where(scanned.text):
                excerpts = list(_around(scanned.uses, piece)) if self.forms else [piece]
            is_whole = excerpts and not self.forms
            waiting.append((scanned._replace(piece=piece if is_whole else None), len(excerpts)))
            yield from excerpts


def _around(uses: Sequence[Use], piece: Piece) -> Iterator[Piece]:
    document = piece.document
    for start, end in merged(use.context for use in uses):
        first, last = start - piece.offset, end - piece.offset
        if piece.is_raw:
            yield Piece(piece.file, raw_document(document.name, document.text[first:last]), start)
        elif tokens := document.tokens_in([(first, last)]):
            excerpt = document.excerpt(range(tokens[0], tokens[-1] + 1))
            first, last = excerpt.spans[0][0], excerpt.spans[-1][1]
            spans = [(a - first, b - first) for a, b in excerpt.spans]
            excerpt = replace(excerpt, text=document.text[first:last], spans=spans)
            yield Piece(piece.file, excerpt, piece.offset + first)
