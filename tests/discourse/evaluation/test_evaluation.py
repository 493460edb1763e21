from dataclasses import replace

import pytest

from crfrank import ConnectiveTagger
from crfrank.discourse.evaluation import evaluate_tagger
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.text.document import Relation, Unaligned
from crfrank.discourse.validation import cross_validate_tagger, tagger_learning_curve
from crfrank.scoring.metrics import LabelScores
from tests.discourse.samples import CONJUNCTION, plain

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.Notice")


def voter():
    return ConnectiveTagger(CandidateIdentifier(learner="majority"), None)


@pytest.fixture(scope="module")
def fitted():
    return voter().fit([plain("so x if x then", (0,), (2, 4))])


def test_every_annotated_connective_counts(fitted):
    # One hit, one false alarm, one that is no candidate, and one that matches no tokens.
    test = plain("so x so x because", (0,), (4,), unaligned=[Unaligned("f:1", "As")])
    evaluation = evaluate_tagger(fitted, [test])
    assert evaluation.identification == LabelScores(1 / 2, 1 / 3, 2 / 5, 3)
    assert evaluation.candidates == LabelScores(1 / 2, 1, 2 / 3, 1)
    f1 = {form: scores.f1 for form, scores in evaluation.by_connective.items()}
    assert f1 == {"so": 2 / 3, "because": 0, "as": 0}
    assert evaluation.senses is evaluation.end_to_end is None


def test_a_pair_is_two_spans_only_where_the_corpus_has_no_gaps(fitted):
    test = plain("if x then", (0,), (2,))
    assert evaluate_tagger(fitted, [test]).identification.f1 == 0
    assert evaluate_tagger(fitted, [replace(test, gapless=True)]).identification.f1 == 1


def test_words_without_a_verdict_are_not_scored(fitted):
    test = plain("so so so", (0,), exhaustive=False, rejected=[(1,)])
    assert evaluate_tagger(fitted, [test]).identification.precision == 1 / 2


def test_end_to_end_needs_the_span_and_all_senses(tagger, invented):
    document = invented[1][0]
    first, *others = document.relations
    changed = [Relation(first.connective, (*first.senses, "Temporal")), *others]
    test = replace(document, relations=changed, unaligned=[Unaligned("f:1", "as", (CONJUNCTION,))])
    evaluation = evaluate_tagger(tagger, [test])
    assert evaluation.senses.at("equal") == 3 / 5
    assert evaluation.end_to_end == LabelScores(3 / 4, 3 / 5, 6 / 9, 5)


def test_a_fold_learns_no_form_from_its_test_documents():
    documents = [plain(f"so only{n}", (0,), (1,)) for n in range(4)]
    evaluation = cross_validate_tagger(voter(), documents, folds=4)
    assert evaluation.identification == LabelScores(1, 1 / 2, 2 / 3, 8)


def test_extra_documents_are_trained_on_and_never_tested():
    documents = [plain(f"so only{n}", (0,), (1,)) for n in range(4)]
    evaluation = cross_validate_tagger(voter(), documents, folds=2, extra=[plain("only0", (0,))])
    assert (evaluation.identification.recall, evaluation.identification.support) == (5 / 8, 8)


def test_the_learning_curve_counts_connectives():
    documents = [plain(f"word{n} so", (0,), (1,)) for n in range(4)]
    curve = tagger_learning_curve(voter(), documents, test=documents, shares=[0.25, 1])
    assert (curve.unit, curve.sizes) == ("connectives", [2, 8])
    assert curve.scores["identification F1"] == [10 / 13, 1]
