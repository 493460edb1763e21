import sys
from dataclasses import replace

import pytest

from crfrank.discourse.arguments import rules
from crfrank.discourse.arguments.rules import REACH
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.senses.occurrence import Occurrence
from crfrank.discourse.text.document import ROOT, Document, Relation, join_words

pytestmark = pytest.mark.filterwarnings("ignore:sense features that are off")


def endless(clauses, parsed=True):
    """One sentence, "if owls left if owls left ...", whose clauses hang from the last verb."""
    words = ["if", "owls", "left"] * clauses
    text, spans = join_words(words)
    relations = [Relation((token,), ("Condition",)) for token in range(0, len(words), 3)]
    document = Document("endless", text, words, spans, [0], relations=relations, language="en")
    heads = [head for verb in range(2, len(words), 3) for head in (verb, verb, len(words) - 1)]
    syntax = {
        "heads": [*heads[:-1], ROOT],
        "upos": ["SCONJ", "NOUN", "VERB"] * clauses,
        "deprels": ["mark", "nsubj", "advcl"] * clauses,
    }
    return replace(document, **syntax) if parsed else document


def calls_for_the_middle_connective(document):
    calls, before = [], sys.getprofile()
    sys.setprofile(lambda *_: calls.append(None))
    try:
        SenseFeatures().of(Occurrence.of(document, Relation((len(document) // 2,))))
    finally:
        sys.setprofile(before)
    return len(calls)


@pytest.mark.parametrize("parsed", [True, False])
def test_the_work_for_a_connective_does_not_grow_with_its_sentence(parsed):
    short, long = (calls_for_the_middle_connective(endless(n, parsed)) for n in (400, 3200))
    assert long < 1.1 * short


def test_arguments_in_an_endless_sentence_are_near_their_connective():
    model = SenseModel().fit([endless(2)])
    (tagged,) = model.predict([replace(endless(400), relations=[Relation((600,))])])
    (relation,) = tagged.relations
    assert relation.arg2 == (601, 602)
    assert relation.arg1
    assert all(abs(token - 600) <= REACH for token in relation.arg1)


def test_an_excerpt_keeps_the_sentence_break(parsed, monkeypatch):
    document = parsed("adverb")
    whole = Occurrence.of(document, Relation((5,)))
    monkeypatch.setattr(rules, "REACH", 4)
    cut = Occurrence.of(document, Relation((5,)))
    assert (cut.offset, cut.document.sentence_starts, cut.form) == (1, [0, 2], "trotzdem")
    assert cut.in_whole_document(cut.arg1.tokens) == (1,)
    assert cut.in_whole_document(cut.arg2.tokens) == whole.arg2.tokens
