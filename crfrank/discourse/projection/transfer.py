"""Labelling a translation's candidates as the tagger labels the words they translate."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from crfrank.discourse.identify.candidates import Matcher
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.projection.alignment import Links
from crfrank.discourse.projection.parallel import ParallelCorpus, ParallelSentence
from crfrank.discourse.readers.spreadsheet import HEADER, REJECTED, spreadsheet_rows
from crfrank.discourse.senses.arguments import is_word
from crfrank.discourse.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Document, Relation, Tokens, bare
from crfrank.discourse.text.tokenising import tokenise
from crfrank.errors import InputError
from crfrank.formats.tables.sheets import write_table
from crfrank.formats.text import open_output
from crfrank.runtime.files import PathName
from crfrank.runtime.progress import track

_LEAST_OVERLAP = 0.5  # Dice, of a lexicon's form and the words aligned to a source candidate


@dataclass(frozen=True, eq=False)
class Projection:
    tagger: ConnectiveTagger  # for the source language
    lexicon: Lexicon = field(default_factory=Lexicon)  # of the target; if empty, any words do
    confidence: float = 0.0  # the least probability of a decision, for or against, that is used
    reparse: bool = False  # set aside the source's own tags and dependencies

    def __call__(self, corpus: ParallelCorpus, links: Sequence[Links]) -> Iterator[Document]:
        """Each distinct target sentence that gets labels, with these as its relations.

        A candidate that translates a non-connective has the senses `REJECTED`. Of one that
        translates no candidate, nothing is known.
        """
        seen = set()
        pairs = track(zip(corpus, links, strict=True), "projecting", len(corpus))
        for document, own in groupby(pairs, lambda pair: pair[0][0].document):
            decisions = self._decisions(document)
            for (source, target), aligned in own:
                labelled = self._carried(decisions[source.tokens.start], source, target, aligned)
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

    def _carried(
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
            image = {token for right in linked for token in pieces[right]}
            tokens = self._counterpart({t for t in image if is_word(sentence, t)}, candidates)
            if tokens and taken.isdisjoint(tokens):
                taken.update(tokens)  # also by a doubtful decision: no other may speak for it
                if self._is_sure(decision):
                    labels.append(Relation(tokens, decision.senses, (), (), decision.probability))
        return replace(sentence, relations=sorted(labels, key=lambda label: label.connective))

    def _counterpart(self, image: set[int], candidates: Sequence[Tokens]) -> Tokens:
        if not self.lexicon.entries:
            return tuple(sorted(image))

        def overlap(tokens: Tokens) -> float:
            return 2 * len(image.intersection(tokens)) / (len(image) + len(tokens))

        return max((c for c in candidates if overlap(c) >= _LEAST_OVERLAP), key=overlap, default=())

    def _is_sure(self, decision: Relation) -> bool:
        chance = decision.probability or 0.0
        return (1 - chance if decision.senses == REJECTED else chance) >= self.confidence

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.lexicon.entries)


def write_corpus(sentences: Iterable[Document], path: PathName | None) -> tuple[int, int]:
    """Write a table that `load_corpus` reads. Returns its connectives and its other candidates."""
    rejected: Counter[bool] = Counter()
    with open_output(path) as stream:
        write_table(stream, [HEADER])
        for sentence in sentences:
            write_table(stream, spreadsheet_rows(sentence))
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
