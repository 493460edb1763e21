from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.identify.candidates import Matcher, resolve_overlaps
from crfrank.discourse.identify.spans import WordOdds, connective_probabilities, run_probabilities
from crfrank.discourse.text.document import Relation
from tests.discourse.samples import plain

RUNS = [range(start, stop) for start, stop in combinations(range(6), 2)]


@given(st.dictionaries(st.sampled_from(RUNS), st.floats(-9, 9), max_size=7))
def test_marginals_are_those_of_all_choices_of_disjoint_runs(weights):
    subsets = (own for size in range(6) for own in combinations(weights, size))
    choices = [own for own in subsets if len(set().union(*own)) == sum(map(len, own))]
    masses = np.exp([sum(map(weights.get, own)) for own in choices])
    expected = {run: masses[[run in own for own in choices]].sum() for run in weights}
    found = run_probabilities(weights, 5)
    assert found == pytest.approx({run: mass / masses.sum() for run, mass in expected.items()})


def tagged(text, forms=None):
    """In the text, `word:a:b` has the log-odds a of being first, and b of being later.

    A word in capitals is bound to the one before.
    """
    words = [[*word.split(":"), -12, -12] for word in text.split()]
    document = plain(" ".join(word[0] for word in words))
    odds = WordOdds(
        *np.array([word[1:3] for word in words], float).T, np.char.isupper(document.words)
    )
    found = connective_probabilities(document, odds, forms and Matcher(forms)(document))
    assert all(0 <= p <= 1 for p in found.values())
    chosen = resolve_overlaps([Relation(t, probability=p) for t, p in found.items()], 0.3)
    return [document.form(relation.connective) for relation in chosen]


@pytest.mark.parametrize(
    ("text", "forms", "expected"),
    [
        ("a parce:3 qu':-9:-6 il", None, ["parce"]),
        ("a parce:3 qu':-9:-6 il", ["parce qu'"], ["parce qu'"]),
        ("a alors:3 qu':-9:-1 il", ["alors", "alors qu'"], ["alors qu'"]),
        ("a so:5 that:-9:-6 is", ["so", "so that"], ["so"]),
        ("a dlatego:3 że:-4:3 b", ["other"], ["dlatego że"]),
        ("a and:4 then:4:-2 b", None, ["and", "then"]),
        ("a ale:4 , że:-9:4 b", None, ["ale"]),
        ("a dadurch:2 , dass:1 b", ["dadurch", "dadurch, dass"], ["dadurch , dass"]),
        ("um:2 a zu:1 b zu:-5", ["um … zu"], ["um … zu"]),
        ("zwar:2 a . aber:4 b", ["zwar … aber", "aber"], ["zwar … aber"]),
        ("if:4 a . then:4 b", ["if … then", "if", "then"], ["if", "then"]),
        ("a и:4 b и:4 c", ["и … и", "и"], ["и", "и"]),
        ("if:4 a then:-4 b", ["if … then", "if", "then"], ["if"]),
        ("a dan:3 SHI:3:-12 ta", None, ["dan shi"]),
        ("a dan:3 SHI ta", ["dan", "shi", "dan shi"], ["dan shi"]),
        ("a ran ER:5 ta", ["er"], []),
    ],
)
def test_what_the_words_and_the_lexicon_decide(text, forms, expected):
    assert tagged(text, forms) == expected
