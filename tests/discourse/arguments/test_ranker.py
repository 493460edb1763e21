from dataclasses import replace
from zlib import crc32

import pytest
from hypothesis import given, settings

from crfrank import ConnectiveTagger, load
from crfrank.discourse.arguments import ranker as module
from crfrank.discourse.arguments import rules
from crfrank.discourse.arguments.ranker import ArgumentRanker
from crfrank.discourse.evaluation import evaluate_tagger
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Relation
from tests.discourse.arguments.trees import connectives_in_random_trees
from tests.discourse.samples import plain

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.Notice")


class Arbitrary(dict):
    def __init__(self, seed=""):
        self.seed = seed

    def get(self, feature, default):
        return crc32(f"{self.seed}{feature}".encode()) / 2**31 - 1


@pytest.fixture
def corpus(parsed, monkeypatch):
    """In "... since we said nobody left", this corpus ends `arg2` at "said". The rules go on."""
    monkeypatch.setattr(module, "MIN_EXAMPLES", 10)
    annotated = {
        "copula": Relation((4,), ("Cause",), (0, 1, 2, 3), (5, 6)),
        "adverb": Relation((5,), ("Concession",), (0, 1, 2), (3, 4, 6)),
        "fruit": Relation((6,), ("Contrast",), (0, 1, 2, 3, 4), (7, 8, 9, 10, 11)),
        "pair": Relation((3,), ("Condition",), (0, 1, 2), (4, 5)),
        "comparatives": Relation((8,), ("Condition",), (3, 4, 5, 6), (9, 10, 11)),
    }
    return [replace(parsed(name), relations=[r]) for name, r in annotated.items() for _ in range(4)]


def exact(tagger, documents):
    return evaluate_tagger(tagger, documents).sense_details.arguments["both"].exact


def test_a_tagger_learns_its_corpus_convention_and_is_saved_whole(corpus, tmp_path):
    ConnectiveTagger(lexicon="none").fit(corpus, for_text=False).save(tmp_path / "model")
    tagger = load(tmp_path / "model")
    (tagged,) = tagger.tag([replace(corpus[0], relations=())])
    assert tagged.quote(tagged.relations[0].arg2) == "we said"
    assert exact(tagger, corpus) == 1


@pytest.mark.parametrize("gold_arguments", [False, True])
def test_the_rules_stand_where_few_arguments_are_annotated(corpus, gold_arguments):
    senses = SenseModel(SenseFeatures(gold_arguments=gold_arguments))
    tagger = ConnectiveTagger(senses=senses, lexicon="none").fit(corpus[:8], for_text=False)
    assert tagger.pipelines[0].arguments is None
    assert exact(tagger, corpus[:8]) == 0.5


def test_documents_without_weight_teach_nothing(corpus):
    assert ArgumentRanker.fit(corpus, [1] * 9 + [0] * 11) is None


@pytest.mark.parametrize("seed", range(8))
def test_whatever_the_weights_a_pair_has_a_clause_for_each_part(parsed, seed):
    document = replace(parsed("comparatives"), relations=[Relation((3, 8))])
    (found,) = ArgumentRanker(Arbitrary(seed), Arbitrary(seed)).predict(document).relations
    assert "länger" in document.quote(found.arg2)
    assert "müder" in document.quote(found.arg1)


def test_arguments_in_an_excerpt_are_counted_in_the_whole_document(parsed, monkeypatch):
    # Out of "He called and she left .", the excerpt is "called and she".
    monkeypatch.setattr(rules, "REACH", 1)
    document = replace(parsed("conjuncts"), relations=[Relation((2,))])
    (found,) = ArgumentRanker({}, {}).predict(document).relations
    assert {found.arg1, found.arg2} == {(1,), (3,)}


def test_an_argument_keeps_its_closing_bracket():
    syntax = {"heads": [1, -1, 3, 1, 3, 3, 8, 8, 1, 1], "deprels": ["dep"] * 10, "upos": ["X"] * 10}
    document = plain("Prices rose ( 5 % ) so we left )", (6,), **syntax)
    ranker = ArgumentRanker({"kind all": 1.0}, {"left middle form so": 1.0})
    (found,) = ranker.predict(document).relations
    assert list(map(document.quote, (found.arg1, found.arg2))) == ["Prices rose ( 5 % )", "we left"]


@settings(max_examples=300)
@given(connectives_in_random_trees())
def test_any_tree_gives_ascending_and_disjoint_arguments(drawn):
    document, connective = drawn
    ranker = ArgumentRanker(Arbitrary(), Arbitrary())
    (found,) = ranker.predict(replace(document, relations=[Relation(connective)])).relations
    tokens = [*found.arg1, *found.arg2, *connective]
    assert len(set(tokens).intersection(range(len(document)))) == len(tokens)
    assert [list(found.arg1), list(found.arg2)] == [sorted(found.arg1), sorted(found.arg2)]


def test_the_cause_of_a_result_is_not_sought_after_it():
    syntax = {"heads": [1, -1, 1, 8, 5, 8, 8, 8, -1], "deprels": ["dep"] * 9, "upos": ["X"] * 9}
    document = plain("It rained . So hungry owls , they left", **syntax)
    document = replace(document, relations=[Relation((3,), ("Contingency.Cause.Result",))])

    def arg1_starts(follows_senses):
        rankers = (ArgumentRanker(Arbitrary(n), Arbitrary(n), follows_senses) for n in range(30))
        found = (ranker.predict(document).relations[0] for ranker in rankers)
        return {relation.arg1[0] for relation in found}

    assert arg1_starts(True) == {0} < arg1_starts(False)
