"""An evaluation as tables, and as the sections of a page."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from crfrank.discourse.evaluation import TaggerEvaluation, known_scores
from crfrank.discourse.text.document import Document, Relation, Tokens
from crfrank.experiments.outcomes import Outcome
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.reports.diagnosis import diagnose
from crfrank.reports.pages import Block
from crfrank.reports.scores import left_out_note, score_tables
from crfrank.reports.tables import Table
from crfrank.scoring.metrics import LabelScores

_CONTEXT = 30  # tokens on each side of a connective
_YES = ("connective",)
_NO_RECALL = "No recall: these rows are what a tagger found. A concordance has the misses too."


class _Decision(NamedTuple):
    document: Document
    tokens: Tokens
    gold: LabelSet
    predicted: LabelSet
    probability: float


def evaluation_tables(
    evaluation: TaggerEvaluation, most_connectives: int | None = None, hint: str = ""
) -> list[Table]:
    """The overall scores come last, so that they stay in view in a terminal."""
    by_connective = dict(islice(evaluation.by_connective.items(), most_connectives))
    note = left_out_note(len(evaluation.by_connective) - len(by_connective), hint)
    overall = {
        "identification": evaluation.identification,
        "identification, candidates only": evaluation.candidates,
    }
    if evaluation.end_to_end:
        overall["end to end"] = evaluation.end_to_end
    senses = evaluation.senses
    return [
        _table("Identification by connective", by_connective, note),
        _table("Identification by syntactic group", evaluation.by_group),
        *(score_tables(senses, "Senses of the annotated connectives") if senses else []),
        *evaluation.sense_details.tables(),
        _table(evaluation.description.capitalize(), overall, _NO_RECALL * evaluation.lacks_misses),
    ]


def diagnosis(evaluation: TaggerEvaluation) -> dict[str, list[Block]]:
    """Calibration, confusion and confident mistakes, of identification and of senses."""
    tasks = {"identification": _identifications(evaluation), "senses": _senses(evaluation)}
    return {
        f"{heading} ({task})": blocks
        for task, decisions in tasks.items()
        if decisions
        for heading, blocks in _diagnosed(decisions).items()
    }


def _table(title: str, scores: Mapping[str, LabelScores], note: str = "") -> Table:
    rows = [[name, *known_scores(own).values()] for name, own in scores.items()]
    return Table(title, ["", "precision", "recall", "F1", "annotated"], rows, note)


def _identifications(evaluation: TaggerEvaluation) -> list[_Decision]:
    decisions = []
    for test in evaluation.tested:
        gold = {relation.connective for relation in test.document.relations}
        found = {relation.connective for relation in test.found}
        for candidate in test.candidates:
            tokens, probability = candidate.connective, candidate.probability or 0.0
            answers = _YES * (tokens in gold), _YES * (tokens in found)
            confidence = probability if tokens in found else 1 - probability
            decisions.append(_Decision(test.document, tokens, *answers, confidence))
    return decisions


def _senses(evaluation: TaggerEvaluation) -> list[_Decision]:
    return [
        _Decision(test.document, gold.connective, gold.senses, predicted, probability or 0.0)
        for test in evaluation.tested
        for gold, predicted, probability, *_ in test.senses
        if isinstance(gold, Relation)
    ]


def _diagnosed(decisions: Sequence[_Decision]) -> dict[str, list[Block]]:
    documents, tokens, gold, predicted, probabilities = zip(*decisions, strict=True)

    def locate(row: int) -> tuple[str, list[str]]:
        return f"{documents[row].name}:{tokens[row][0] + 1}", _context(documents[row], tokens[row])

    return diagnose(Outcome(gold, predicted, Taxonomy("."), probabilities), locate)


def _context(document: Document, tokens: Tokens) -> list[str]:
    """The text around the tokens, cut so that every second piece is one of their runs."""
    first, last = max(tokens[0] - _CONTEXT, 0), min(tokens[-1] + _CONTEXT, len(document) - 1)
    inner = [offset for span in document.character_spans(tokens) for offset in span]
    starts, ends = [document.spans[first][0], *inner], [*inner, document.spans[last][1]]
    return [document.text[start:end] for start, end in zip(starts, ends, strict=True)]
