from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.text.document import Document, Relation, join_words, runs, with_relations
from crfrank.discourse.text.languages import language_data, language_of_tags
from crfrank.discourse.text.phrases import tree_of
from crfrank.discourse.text.tokenising import tokenise

WORDS = ["She", "left", "after", "he", "called", ".", "Then", "rain"]
TEXT, SPANS = join_words(WORDS)
DOCUMENT = Document(
    "d",
    TEXT,
    WORDS,
    SPANS,
    [0, 6],
    upos=["PRON", "VERB", "SCONJ", "PRON", "VERB", "PUNCT", "ADV", "NOUN"],
    heads=[1, -1, 4, 4, 1, 1, 7, -1],
    deprels=["nsubj", "root", "mark", "nsubj", "advcl", "punct", "advmod", "root"],
)


def test_sentences_and_subtrees():
    assert DOCUMENT.sentences == [range(6), range(6, 8)]
    assert [DOCUMENT.sentence_of(token) for token in (0, 5, 6)] == [0, 0, 1]
    assert DOCUMENT.subtree(4) == (2, 3, 4)
    assert list(DOCUMENT.ancestors(2)) == [4, 1]


def test_a_gap_shows_in_form_and_quote():
    assert DOCUMENT.form((2, 3, 6)) == "after he … then"
    assert DOCUMENT.quote((2, 3, 6)) == "after he … Then"


def test_constituents_are_projected_from_dependencies():
    assert repr(tree_of(DOCUMENT, 0)) == (
        "(ROOT (S (PRON 0) (VERB 1) (SBAR (SCONJ 2) (PRON 3) (VERB 4)) (PUNCT 5)))"
    )
    assert repr(tree_of(replace(DOCUMENT, heads=()), 0)).count("(") == 7


@given(st.sets(st.integers(0, len(WORDS) - 1)))
def test_tokens_and_character_spans_are_inverse(chosen):
    tokens = tuple(sorted(chosen))
    assert DOCUMENT.tokens_in(DOCUMENT.character_spans(tokens)) == tokens
    assert tuple(token for run in runs(tokens) for token in run) == tokens


def test_a_second_sense_joins_the_first():
    listed = [Relation((6,), ("b",)), Relation((2,), ("x",)), Relation((6,), ("a", "b"))]
    merged = with_relations(Document("", "", (), (), ()), listed).relations
    assert merged == [Relation((2,), ("x",)), Relation((6,), ("b", "a"))]


def test_language_files():
    assert language_of_tags(["ART", "NN", "VVFIN", "$."]) == "de"
    assert language_of_tags(["DT", "NN", "VBD", "."]) == "en"
    assert language_of_tags(["subst:sg:nom", "interp"]) is None
    assert language_data("../de", "syntax") == language_data("de", "absent") == {}


def test_a_blank_line_opens_a_paragraph():
    document = tokenise("a", "One.\nTwo.\r\n \r\nThree. Four.\u2029Five.")
    assert list(map(document.opens_paragraph, range(5))) == [True, False, True, False, True]
