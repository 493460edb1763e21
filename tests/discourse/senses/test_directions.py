import pytest

from crfrank.discourse.lexicon.taxonomies import PDTB3
from crfrank.discourse.senses.directions import opposite
from crfrank.discourse.senses.model import SenseModel
from tests.discourse.senses.test_conventions import use

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.Notice")
REASON, RESULT = "Contingency.Cause.Reason", "Contingency.Cause.Result"


def test_the_opposite_of_the_opposite_is_the_sense():
    assert [opposite(opposite(sense)) for sense in PDTB3] == list(PDTB3)
    assert (opposite(REASON), opposite("Comparison.Contrast")) == (RESULT, "Comparison.Contrast")


def test_the_written_direction_outvotes_a_corpus():
    training = [use("weil", "pcc", RESULT), use("so", "pcc", RESULT)] * 9
    fitted = SenseModel().fit([*training, use("weil", "written", REASON)])
    for model in (fitted, SenseModel.from_state(fitted.to_state())):
        weil, so = (
            d.relations[0] for d in model.predict([use("Weil", "pcc"), use("so", "pcc")], 3)
        )
        assert (weil.senses, so.senses) == ((REASON,), (RESULT,))
        assert weil.marginals[RESULT] == 0
        assert weil.ranked == (((REASON,), pytest.approx(1)),)


def test_a_word_that_is_written_both_ways_keeps_both():
    training = [use("so", "written", REASON), *[use("so", "written", RESULT)] * 3]
    (tagged,) = SenseModel().fit(training).predict([use("so", None)], 2)
    assert [senses for senses, _ in tagged.relations[0].ranked] == [(RESULT,), (REASON,)]
