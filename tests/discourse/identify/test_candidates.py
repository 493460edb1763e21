import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.identify.candidates import Matcher, resolve_overlaps, without_stray_pairs
from crfrank.discourse.text.document import Relation
from tests.discourse.samples import plain


def test_phrases_pairs_and_overlaps_whatever_their_case():
    matcher = Matcher(["so", "so that", "either … or", "dass"])
    document = plain("EITHER so or So that daß")
    assert matcher(document) == [(0, 2), (1,), (3,), (3, 4), (5,)]


def test_a_form_matches_however_it_was_tokenised():
    assert Matcher(["z.b."])(plain("z. B. und z.B. und z")) == [(0, 1), (3,)]


@pytest.mark.parametrize("words", ["d'abord", "d' abord", "d ’ abord", "D’abord", "d 'abord"])
def test_an_elision_matches_however_it_was_tokenised(words):
    assert Matcher(["d'abord"])(plain(words)) == [tuple(range(len(words.split())))]


def test_hyphens_between_words_are_as_spaces():
    assert Matcher(["c'est à dire", "est"])(plain("c' est-à-dire")) == [(0, 1)]


def test_a_suffix_needs_a_stem():
    matcher = Matcher(["~ken", "~sa bile"])
    assert matcher(plain("ken Giderken kenar olsa bile olsa . bile")) == [(1,), (3, 4)]


def test_a_pair_reaches_the_next_sentence_and_a_phrase_does_not():
    matcher = Matcher(["zwar … aber", ". aber"])
    assert matcher(plain("zwar gut . aber teuer")) == [(0, 3)]
    assert matcher(plain("zwar gut . ja . aber teuer")) == []


def test_pairs_stay_linear_in_a_sentence_of_5000_tokens():
    found = Matcher(["um … zu", "um … zu … um … zu"])(plain("um zu " * 2500))
    assert 2500 <= len(found) <= 4 * 2500


@given(st.lists(st.sampled_from("abc"), max_size=12))
def test_phrases_are_those_that_a_plain_search_finds(words):
    forms = ["a", "a b", "b a b", "c c"]
    spans = [tuple(range(i, j + 1)) for j in range(len(words)) for i in range(j + 1)]
    expected = [span for span in spans if " ".join(words[t] for t in span) in forms]
    assert Matcher(forms)(plain(" ".join(words))) == sorted(expected)


def test_the_more_probable_reading_takes_its_tokens():
    scored = {(0,): 0.6, (0, 3): 0.9, (3, 4): 0.8, (4,): 0.7, (1,): 0.51, (2,): 0.5}
    chosen = resolve_overlaps([Relation(t, probability=p) for t, p in scored.items()], 0.5)
    assert [relation.connective for relation in chosen] == [(0, 3), (1,), (4,)]


def test_a_longer_reading_can_go_first_but_a_rejected_one_takes_nothing():
    scored = {(0,): 0.9, (0, 1): 0.6, (3, 5): 0.4, (5,): 0.7}
    candidates = [Relation(tokens, probability=p) for tokens, p in scored.items()]
    chosen = resolve_overlaps(candidates, 0.5, longest_first=True)
    assert [relation.connective for relation in chosen] == [(0, 1), (5,)]


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("zwar gut . aber teuer", [(0, 3)]),
        ("zwar gut aber alt . aber teuer", [(0, 2)]),
        ("und zwar gut . aber teuer", [(0, 1)]),
    ],
)
def test_a_pair_leaves_its_sentence_only_if_its_first_part_is_free(text, pairs):
    document = plain(text)
    assert without_stray_pairs(document, Matcher(["zwar … aber", "und zwar"])(document)) == pairs
