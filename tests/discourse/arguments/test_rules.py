from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.arguments.rules import find_arguments
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.document import Document, Relation, join_words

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
    ],
)
def test_each_kind_of_connective_finds_its_clauses(occurrence, name, connective, link, arg1, arg2):
    found = occurrence(name, *connective.split())
    quoted = [found.document.quote(clause.tokens) for _, clause in found.arguments]
    assert (found.link, *quoted) == (link, arg1, arg2)


def test_without_a_parse_the_sentence_is_cut_at_the_connective(parsed):
    document = replace(parsed("conjuncts"), heads=(), deprels=(), upos=())
    assert find_arguments(document, (2,)) == ((0, 1), (3, 4), "none")


def test_gold_arguments_are_used_only_on_request(parsed):
    document, relation = parsed("conjuncts"), Relation((2,), arg1=(1,), arg2=(2, 4))
    assert Occurrence.of(document, relation).arg2.tokens == (3, 4)
    assert Occurrence.of(document, relation, gold=True).arg2.tokens == (4,)


@given(st.data())
def test_any_tree_gives_disjoint_arguments_and_features(data):
    size = data.draw(st.integers(1, 9))

    def column(choices):
        return data.draw(st.lists(st.sampled_from(choices.split()), min_size=size, max_size=size))

    order = data.draw(st.permutations(range(size)))
    heads = [-1] * size
    for place, token in enumerate(order):
        heads[token] = data.draw(st.sampled_from([-1, *order[:place]]))
    words = column("er hat nicht und , weil auch")
    text, spans = join_words(words)
    document = Document(
        *("random", text, words, spans, [0]),
        upos=column("VERB AUX CCONJ SCONJ ADP NOUN PUNCT"),
        heads=heads,
        deprels=column("mark cp conj cj cd case aux oc mo sb svp pd"),
        language="de",
    )
    connective = tuple(sorted(data.draw(st.sets(st.sampled_from(order), min_size=1, max_size=3))))
    arg1, arg2, _ = find_arguments(document, connective)
    assert len({*arg1, *arg2, *connective}) == len(arg1) + len(arg2) + len(connective)
    row = SenseFeatures().of(Occurrence.of(document, Relation(connective)))
    assert f"connective:{document.form(connective)}" in row
