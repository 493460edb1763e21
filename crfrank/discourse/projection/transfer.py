"""Annotation projection: labelling a translation as the tagger labels its source."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from crfrank.discourse.corpus.readers.spreadsheet import HEADER, REJECTED, spreadsheet_rows
from crfrank.discourse.identify.candidates import Matcher
from crfrank.discourse.lexicon import Lexicon, read_lexicon, usual_lexicon
from crfrank.discourse.projection import alignment
from crfrank.discourse.projection.alignment import Links
from crfrank.discourse.projection.parallel import ParallelCorpus, ParallelSentence
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Document, Relation, Tokens, bare, is_word
from crfrank.discourse.text.tokenising import tokenise
from crfrank.errors import InputError
from crfrank.formats.endings import PROJECTED_CORPORA
from crfrank.formats.tables.writing import write_rows
from crfrank.formats.text import open_output
from crfrank.runtime.files import PathName, refuse_overwriting
from crfrank.runtime.progress import track

_LEAST_OVERLAP = 0.5  # Dice between a lexicon's form and the words aligned to a source candidate


class ProjectionSummary(NamedTuple):
    connectives: int
    rejected: int  # candidates that are not connectives
    pairs_used: int
    pairs: int
    lexicon: str


def project_corpus(
    tagger: ConnectiveTagger,
    source: PathName,
    target: PathName,
    output: PathName | None = None,
    *,
    alignments: PathName | None = None,
    encoder: str | None = None,
    lexicon: PathName | None = None,
    max_length: int = 100,
    confidence: float = 0.0,
    reparse: bool = False,
    encoding: str = "utf-8",
) -> ProjectionSummary:
    """Tag `source`, and write a CSV training corpus for its translation `target`.

    Words are aligned by the Pharaoh file `alignments`, by an `encoder`, or else by eflomal.
    Without `output`, the corpus goes to standard output.
    """
    if alignments and encoder:
        raise InputError("`alignments=` and `encoder=` exclude each other")
    PROJECTED_CORPORA.by_ending(output)
    refuse_overwriting(output, [source, target, alignments])
    whole = ParallelCorpus.read(source, target, encoding, tokenised=bool(alignments))
    forms = read_lexicon(lexicon) if lexicon else usual_lexicon(whole.target_language)
    kept = whole.no_longer_than(max_length)
    corpus = whole.only(kept)
    if alignments:
        given = alignment.read_pharaoh(alignments, whole, encoding)
        links = [given[position] for position in kept]
    elif encoder:
        links = alignment.align_with_encoder(corpus, encoder)
    else:
        links = alignment.align_with_eflomal(corpus)
    sentences = Projection(tagger, forms, confidence, reparse)(corpus, links)
    return ProjectionSummary(*_write_corpus(sentences, output), len(corpus), len(whole), forms.name)


@dataclass(frozen=True, eq=False)
class Projection:
    tagger: ConnectiveTagger  # for the source language
    lexicon: Lexicon  # for the target language; if it is empty, any aligned words get labels
    confidence: float  # decisions with a lower probability, for or against, are left out
    reparse: bool  # ignore the source's own tags and dependencies

    def __call__(self, corpus: ParallelCorpus, links: Sequence[Links]) -> Iterator[Document]:
        """Each distinct target sentence that gets labels, with these as its relations.

        A candidate that translates a non-connective has the senses `REJECTED`. One that
        translates no candidate gets no label.
        """
        seen = set()
        pairs = track(zip(corpus, links, strict=True), "projecting", len(corpus))
        for document, own in groupby(pairs, lambda pair: pair[0][0].document):
            decisions = self._decisions(document)
            for (source, target), aligned in own:
                labelled = self._labelled_target(
                    decisions[source.tokens.start], source, target, aligned
                )
                # A corpus must not label one sentence in two ways.
                if labelled.relations and (key := tuple(labelled.words)) not in seen:
                    seen.add(key)
                    yield labelled

    def _decisions(self, document: Document) -> defaultdict[int, list[Relation]]:
        """By the first token of their sentence: the connectives, then the other candidates."""
        ((pipeline, _, (prepared,)),) = self.tagger.route(
            [bare(document) if self.reparse else document]
        )
        (candidates,) = pipeline.identifier.score([prepared])
        (tagged,) = pipeline.with_senses([pipeline.identifier.choose(prepared, candidates)])
        taken = {token for relation in tagged.relations for token in relation.connective}
        rejected = [
            replace(c, senses=REJECTED) for c in candidates if taken.isdisjoint(c.connective)
        ]
        decisions = defaultdict(list)
        for decision in [*tagged.relations, *rejected]:
            sentence = document.sentence_of(decision.connective[0])
            decisions[document.sentence_starts[sentence]].append(decision)
        return decisions

    def _labelled_target(
        self,
        decisions: Iterable[Relation],
        source: ParallelSentence,
        target: ParallelSentence,
        links: Links,
    ) -> Document:
        sentence, pieces = _as_written(target)
        candidates = self._matcher(sentence)
        taken: set[int] = set()
        labels = []
        for decision in decisions:
            linked = (right for left, right in links if source.tokens[left] in decision.connective)
            aligned_tokens = {token for right in linked for token in pieces[right]}
            words = {token for token in aligned_tokens if is_word(sentence, token)}
            tokens = self._counterpart(words, candidates)
            if tokens and taken.isdisjoint(tokens):
                taken.update(tokens)  # even if unsure, so that no other decision labels them
                if self._is_sure(decision):
                    labels.append(Relation(tokens, decision.senses, (), (), decision.probability))
        return replace(sentence, relations=sorted(labels, key=lambda label: label.connective))

    def _counterpart(self, aligned_tokens: set[int], candidates: Sequence[Tokens]) -> Tokens:
        if not self.lexicon.entries:
            return tuple(sorted(aligned_tokens))

        def overlap(tokens: Tokens) -> float:
            return (
                2 * len(aligned_tokens.intersection(tokens)) / (len(aligned_tokens) + len(tokens))
            )

        return max((c for c in candidates if overlap(c) >= _LEAST_OVERLAP), key=overlap, default=())

    def _is_sure(self, decision: Relation) -> bool:
        probability = decision.probability or 0.0
        return (1 - probability if decision.senses == REJECTED else probability) >= self.confidence

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.lexicon.entries)


def _write_corpus(sentences: Iterable[Document], path: PathName | None) -> tuple[int, int]:
    """Write a table that `load_corpus` reads. Counts connectives and rejected candidates."""
    rejected: Counter[bool] = Counter()
    with open_output(path) as stream:
        write_rows(stream, [HEADER])
        for sentence in sentences:
            write_rows(stream, spreadsheet_rows(sentence))
            rejected.update(label.senses == REJECTED for label in sentence.relations)
        if not rejected:
            raise InputError("nothing could be projected: check the sides' order and the lexicon")
    return rejected[False], rejected[True]


def _as_written(sentence: ParallelSentence) -> tuple[Document, list[Tokens]]:
    """The sentence's own text, tokenised anew, and what each of its words became there.

    A treebank's words need not be the text's: it has "in dem" for "im".
    """
    document = sentence.document
    spans = [document.spans[token] for token in sentence.tokens]
    first = spans[0][0]
    alone = tokenise(document.name, document.text[first : spans[-1][1]])
    pieces = [alone.tokens_in([(start - first, end - first)]) for start, end in spans]
    return replace(alone, sentence_starts=[0]), pieces
