from dataclasses import replace

import pytest

from crfrank.discourse.senses.conventions import oversampling_weights
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Relation
from tests.discourse.samples import plain

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.Notice")


def use(word, source, *senses):
    return replace(plain(f"a b {word} c d .", source=source), relations=[Relation((2,), senses)])


def test_a_corpus_keeps_its_convention_and_other_text_gets_the_written_one():
    training = [use("after", "gum", "Time")] * 60 + [use("but", "gum", "Contrast")] * 20
    training += [use("after", "written", "Time", "Cause")] * 20
    fitted = SenseModel().fit(training)
    uses = [use("after", "gum"), use("after", None), use("after", "ted-mdb"), use("but", None)]
    for model in (fitted, SenseModel.from_state(fitted.to_state())):
        assert [d.relations[0].senses for d in model.predict(uses)] == [
            ("Time",),
            ("Time", "Cause"),
            ("Time", "Cause"),
            ("Contrast",),
        ]


def test_written_rows_are_weighted_towards_the_shares_of_corpus_and_lexicon():
    documents = [use("as", "written", sense) for sense in "AB"] + [use("as", "gum", "A")] * 7
    occurrences = SenseModel().occurrences(documents)
    gold = [document.relations[0].senses for document in documents]
    weights = oversampling_weights(occurrences, gold, {"as": {"A": 2, "B": 1}})
    # A has 0.5 of the written rows and 0.9 elsewhere, so it gets 0.3 * 0.5 + 0.7 * 0.9.
    assert weights.tolist() == pytest.approx([2 * 0.78, 2 * 0.22, *[1] * 7])
    assert oversampling_weights(occurrences, gold, {}, encoded=["as"]).tolist() == [1] * 9
