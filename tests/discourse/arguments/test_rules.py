from dataclasses import replace

import pytest
from hypothesis import given

from crfrank import load
from crfrank.discourse.arguments.rules import find_arguments
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.document import Relation
from tests.discourse.arguments.trees import connectives_in_random_trees
from tests.kept.make import FOLDER

DISMISSED = ("er wohl nicht auf", "der Trainer gestern entlassen wurde")


@pytest.mark.parametrize(
    ("name", "connective", "link", "arg1", "arg2"),
    [
        ("tiger", "Nachdem", "subordinate", "hört " + DISMISSED[0], DISMISSED[1]),
        ("ud", "Nachdem", "subordinate", "hört " + DISMISSED[0], DISMISSED[1]),
        ("hamburg", "Nachdem", "subordinate", "hört " + DISMISSED[0], DISMISSED[1]),
        ("copula", "since", "subordinate", "She has been happy", "we said nobody left"),
        ("conjuncts", "and", "coordinate", "He called", "she left"),
        ("tiger conjuncts", "und", "coordinate", "Er rief", "sie ging"),
        ("phrase", "Despite", "preposition", "she left", "the rain"),
        ("tiger phrase", "Trotz", "preposition", "ging sie", "des Regens"),
        ("adverb", "trotzdem", "adverbial", "Es regnete", "Sie ging"),
        ("pair", "If then", "subordinate", "we stay", "it rains"),
        ("pair", "then", "adverbial", "If it rains", "we stay"),
        ("comparatives", "Je desto", "subordinate", "müder werde ich", "länger ich warte"),
        ("neither", "weder noch", "coordinate", "Er will … essen", "trinken"),
        ("purpose", "um zu", "subordinate", "Er lief", "uns … sehen"),
        ("instead", "instead of", "preposition", "I take the train", "driving"),
        ("instead", "instead", "preposition", "I take the train", "of driving"),
        ("grounds", "auf Grund", "preposition", "Wir blieben … hier", "des Sturms"),
    ],
)
def test_each_kind_of_connective_finds_its_clauses(occurrence, name, connective, link, arg1, arg2):
    found = occurrence(name, *connective.split())
    quoted = [found.document.quote(clause.tokens) for _, clause in found.arguments]
    assert (found.link, *quoted) == (link, arg1, arg2)


def test_an_embedded_clause_does_not_link_to_another_paragraph(parsed):
    document = parsed("fragment")
    marked = replace(document, paragraph_starts=frozenset({3}))
    assert find_arguments(document, (5,)).arg1 == (0, 1)
    assert find_arguments(marked, (5,)).arg1 == (3, 4)


def test_a_model_of_format_1_keeps_the_basic_rules_when_saved_again(parsed, tmp_path):
    load(FOLDER / "format-1" / "tagger.model").save(tmp_path / "model")
    (pipeline, *_) = load(tmp_path / "model").pipelines
    document = replace(parsed("comparatives"), relations=[Relation((3, 8))])
    (tagged,) = pipeline.with_arguments(pipeline.with_senses([document]))
    assert document.quote(tagged.relations[0].arg1) == "Es regnete"


def test_without_a_parse_the_sentence_is_cut_at_the_connective(parsed):
    document = replace(parsed("conjuncts"), heads=(), deprels=(), upos=())
    assert find_arguments(document, (2,)) == ((0, 1), (3, 4), "none")


def test_gold_arguments_are_used_only_on_request(parsed):
    document, relation = parsed("conjuncts"), Relation((2,), arg1=(1,), arg2=(2, 4))
    assert Occurrence.of(document, relation).arg2.tokens == (3, 4)
    assert Occurrence.of(document, relation, gold=True).arg2.tokens == (4,)


@given(connectives_in_random_trees())
def test_any_tree_gives_disjoint_arguments_and_features(drawn):
    document, connective = drawn
    arg1, arg2, _ = find_arguments(document, connective)
    assert len({*arg1, *arg2, *connective}) == len(arg1) + len(arg2) + len(connective)
    row = SenseFeatures().of(Occurrence.of(document, Relation(connective)))
    assert f"connective:{document.form(connective)}" in row
