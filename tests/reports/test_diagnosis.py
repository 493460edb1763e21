from crfrank.experiments.outcomes import Outcome
from crfrank.forest.taxonomy import Taxonomy
from crfrank.reports.diagnosis import diagnose


def sections(gold, predicted):
    return diagnose(Outcome(gold, predicted, Taxonomy()), lambda row: (str(row), ["text"]))


def test_sets_are_confused_whatever_the_order_of_their_labels():
    found = sections([("a", "b"), ("b", "a"), ()], [("b", "a"), (), ()])
    [confusion], [mistakes] = found["Confusion"], found["Mistakes"]
    assert (confusion.names, confusion.counts) == (["a + b", "(none)"], [[1, 1], [0, 1]])
    assert mistakes.mistakes == [("1", "a + b", "(none)", None, ["text"], {})]
    assert found["Confidence"] == []


def test_rare_sets_share_a_row_and_no_row_is_lost():
    gold = [(str(number),) for number in range(40)]
    [confusion] = sections(gold, gold[::-1])["Confusion"]
    assert len(confusion.names) == 13
    assert sum(map(sum, confusion.counts)) == 40
