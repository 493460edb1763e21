import pytest

from crfrank.discourse.lexicon.spelling import normalise_sense, place_sense
from crfrank.discourse.lexicon.taxonomies import PDTB2, PDTB3, VERSLEY, nodes


@pytest.mark.parametrize(
    ("written", "usual"),
    [
        ("Expansion.Exception.Arg2-as-excpt", "Expansion.Exception.Arg2-as-except"),
        ("Contingency.Cause+belief.Reason+belief", "Contingency.Cause+Belief.Reason+Belief"),
        (
            "Contingency.Cause+Belief.Result+Belief (Arg1-gives-evidence)",
            "Contingency.Cause+Belief.Result+Belief",
        ),
        ("Contingency.Condition.Arg2 as condition", "Contingency.Condition.Arg2-as-cond"),
        ("Contingency.Conditon", "Contingency.Condition"),
        ("CONTINGENCY:Cause:reason", "Contingency.Cause.Reason"),
        ("COMPARISON.CONTRAST", "Comparison.Contrast"),
        ("Comparison.Contrast (weak)", "Comparison.Contrast (weak)"),
        (" My own.sense ", "My own.sense"),
    ],
)
def test_variants_get_one_spelling(written, usual):
    assert normalise_sense(written) == usual


def test_every_built_in_sense_keeps_its_spelling():
    senses = nodes(PDTB2 + PDTB3 + VERSLEY)
    assert [normalise_sense(sense) for sense in senses] == senses


@pytest.mark.parametrize(
    ("name", "taxonomy", "path"),
    [
        ("speech-act", VERSLEY, "Result.rhetorical.speech_act"),
        ("epistemic_cause", VERSLEY, "Result.rhetorical.evidence"),
        ("Result", VERSLEY, "Result"),
        ("result", PDTB3, "Contingency.Cause.Result"),
        ("arg1-as-negcond", PDTB3, "Contingency.Negative-condition.Arg1-as-negCond"),
        ("norel", PDTB3, "norel"),
    ],
)
def test_bare_names_are_placed_in_the_given_taxonomy(name, taxonomy, path):
    assert place_sense(name, taxonomy) == path
