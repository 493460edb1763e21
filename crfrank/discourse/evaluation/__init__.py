"""Scoring a tagger: identification, senses of the annotated connectives, and both together."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from crfrank.discourse.corpus import load_corpus
from crfrank.discourse.evaluation.sense_scores import SenseDetails, SenseRow
from crfrank.discourse.identify.context import syntactic_group
from crfrank.discourse.tagger.tagger import ConnectiveTagger, Pipeline
from crfrank.discourse.text.document import Document, Relation, Tokens, Unaligned, bare, fold, runs
from crfrank.errors import InputError
from crfrank.runtime.files import PathName, path_list
from crfrank.scoring.metrics import LabelScores, Scores


@dataclass(frozen=True)
class Tested:
    """A tagger's output for one document, limited to what the annotation covers."""

    document: Document  # with the annotated relations
    candidates: Sequence[Relation]
    found: Sequence[Relation]
    senses: Sequence[SenseRow]


@dataclass
class _Tally:
    hits: int = 0
    gold: int = 0
    found: int = 0
    lacks_misses: bool = False

    def add(self, gold: set[Any], found: set[Any], unaligned: int = 0) -> None:
        self.hits += len(gold & found)
        self.gold += len(gold) + unaligned
        self.found += len(found)

    @property
    def scores(self) -> LabelScores:
        scores = LabelScores.from_counts(self.hits, self.gold, self.found)
        return replace(scores, recall=math.nan, f1=math.nan) if self.lacks_misses else scores


@dataclass(frozen=True)
class TaggerEvaluation:
    tested: Sequence[Tested]
    description: str  # what was tested, such as "10 folds of 176 documents"

    @cached_property
    def lacks_misses(self) -> bool:
        """A corrected table from `tag` has only what a tagger found. Recall and F1 are then NaN."""
        return any(test.document.lacks_misses for test in self.tested)

    def _new_tally(self) -> _Tally:
        return _Tally(lacks_misses=self.lacks_misses)

    @cached_property
    def identification(self) -> LabelScores:
        """Exact spans, over all annotated connectives."""
        tally = self._new_tally()
        for test in self.tested:
            document = test.document
            tally.add(_spans(document.relations), _spans(test.found), len(document.unaligned))
        return tally.scores

    @cached_property
    def candidates(self) -> LabelScores:
        """As Bourgonje and Stede score: a connective that is no candidate does not count."""
        tally = self._new_tally()
        for test in self.tested:
            tally.add(_spans(test.document.relations) & _spans(test.candidates), _spans(test.found))
        return tally.scores

    @cached_property
    def senses(self) -> Scores | None:
        """On the annotated connectives. None if the model or the corpus has no senses."""
        return self.sense_details.outcome.scores if self.sense_details.rows else None

    @cached_property
    def sense_details(self) -> SenseDetails:
        return SenseDetails([(test.document, row) for test in self.tested for row in test.senses])

    @cached_property
    def end_to_end(self) -> LabelScores | None:
        """A connective is right if its span and its whole set of senses are."""
        tally = self._new_tally()
        for test in self.tested:
            gold = [row.gold for row in test.senses if isinstance(row.gold, Relation)]
            unjudged = _spans(test.document.relations) - _spans(gold)
            found = [r for r in test.found if r.senses and r.connective not in unjudged]
            tally.add(_readings(gold), _readings(found), len(test.senses) - len(gold))
        return tally.scores if self.senses else None

    @cached_property
    def by_connective(self) -> dict[str, LabelScores]:
        return self._by(Document.form, lambda unaligned: fold(unaligned.text))

    @cached_property
    def by_group(self) -> dict[str, LabelScores]:
        return self._by(syntactic_group, lambda _: "other")

    def _by(
        self, key: Callable[[Document, Tokens], str], key_of_unaligned: Callable[[Unaligned], str]
    ) -> dict[str, LabelScores]:
        """Identification scores for each key, the most frequent first."""
        tallies: defaultdict[str, _Tally] = defaultdict(self._new_tally)
        for test in self.tested:
            gold, found = _spans(test.document.relations), _spans(test.found)
            for tokens in gold | found:
                tallies[key(test.document, tokens)].add(gold & {tokens}, found & {tokens})
            for unaligned in test.document.unaligned:
                tallies[key_of_unaligned(unaligned)].gold += 1
        names = sorted(tallies, key=lambda name: (-tallies[name].gold, name))
        return {name: tallies[name].scores for name in names}

    def to_json(self) -> dict[str, Any]:
        return {
            "identification": known_scores(self.identification),
            "senses": self.senses and self.senses.to_json(),
            "end_to_end": self.end_to_end and known_scores(self.end_to_end),
            "sense_details": self.senses and self.sense_details.to_json(),
            "candidates": known_scores(self.candidates),
            "groups": {name: known_scores(scores) for name, scores in self.by_group.items()},
            "connectives": {
                name: known_scores(scores) for name, scores in self.by_connective.items()
            },
        }


def evaluate_tagger(
    tagger: ConnectiveTagger, documents: Sequence[Document], *, reparse: bool = False
) -> TaggerEvaluation:
    """With `reparse`, the tagger parses the words anew and ignores the documents' own syntax."""
    if not documents:
        raise InputError("there are no documents to score")
    tested: dict[int, Tested] = {}
    for pipeline, places, prepared in tagger.route(
        list(map(bare, documents)) if reparse else documents
    ):
        tested.update(zip(places, _test(pipeline, prepared), strict=True))
    in_order = [tested[place] for place in range(len(documents))]
    return TaggerEvaluation(in_order, f"{len(documents):,} documents")


def evaluate_on_corpora(
    tagger: ConnectiveTagger,
    corpora: PathName | Sequence[PathName],
    *,
    reparse: bool = False,
    encoding: str = "utf-8",
) -> TaggerEvaluation:
    """Score a tagger on corpora, by name or path, read with the kind of syntax that it needs."""
    documents = []
    for corpus in path_list(corpora):
        loaded = load_corpus(corpus, tagger.corpus_options(encoding))
        tagger.check_language([word for d in loaded[:100] for word in d.words[:200]], corpus)
        documents += loaded
    return evaluate_tagger(tagger, documents, reparse=reparse)


def _test(pipeline: Pipeline, documents: Sequence[Document]) -> list[Tested]:
    identifier = pipeline.identifier
    candidates = identifier.score(documents)
    found = pipeline.with_senses(list(map(identifier.choose, documents, candidates)))
    gold = [
        replace(d, relations=[r for r in d.relations if identifier.covers(d, r.connective)])
        for d in documents
    ]
    return [
        Tested(document, _judged(document, scored), _judged(document, tagged.relations), senses)
        for document, scored, tagged, senses in zip(
            gold, candidates, found, _sense_rows(pipeline, gold), strict=True
        )
    ]


def known_scores(scores: LabelScores) -> dict[str, Any]:
    """With None for those that cannot be measured."""
    return {name: None if math.isnan(value) else value for name, value in asdict(scores).items()}


def _judged(document: Document, relations: Sequence[Relation]) -> Sequence[Relation]:
    """The relations in the annotation's own convention, without those that it does not cover."""
    if document.gapless:
        relations = [replace(r, connective=tuple(p)) for r in relations for p in runs(r.connective)]
    if document.exhaustive:
        return relations
    known = _spans(document.relations).union(document.rejected)
    return [relation for relation in relations if relation.connective in known]


def _sense_rows(pipeline: Pipeline, documents: Sequence[Document]) -> list[list[SenseRow]]:
    if not (model := pipeline.senses):
        return [[] for _ in documents]
    labelled = [replace(document, relations=model.labelled(document)) for document in documents]
    with_senses = with_arguments = model.predict(labelled)
    if model.features.gold_arguments:
        with_arguments = model.predict(map(_without_arguments, labelled))
    with_arguments = pipeline.with_arguments(with_arguments)
    rows = []
    for document, tagged, linked in zip(labelled, with_senses, with_arguments, strict=True):
        usual = [model.usual_senses(document.form(r.connective)) for r in document.relations]
        arguments = [(relation.arg1, relation.arg2) for relation in linked.relations]
        found = zip(document.relations, tagged.relations, usual, arguments, strict=True)
        missed = [u for u in document.unaligned if u.senses and model.covers(fold(u.text))]
        rows.append(
            [SenseRow(gold, r.senses, r.sense_probability, u, own) for gold, r, u, own in found]
            + [SenseRow(unaligned, (), None) for unaligned in missed]
        )
    return rows


def _without_arguments(document: Document) -> Document:
    return replace(document, relations=[Relation(r.connective) for r in document.relations])


def _spans(relations: Iterable[Relation]) -> set[Tokens]:
    return {relation.connective for relation in relations}


def _readings(relations: Iterable[Relation]) -> set[tuple[Tokens, frozenset[str]]]:
    return {(relation.connective, frozenset(relation.senses)) for relation in relations}
