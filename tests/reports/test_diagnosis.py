import numpy as np

from crfrank.experiments.label_errors import label_errors
from crfrank.experiments.outcomes import Outcome, choose_labels
from crfrank.forest.partial import label_set
from crfrank.forest.taxonomy import Taxonomy
from crfrank.reports.diagnosis import diagnose, diagnose_labels


def locate(row):
    return str(row), ["text"]


def sections(gold, predicted):
    return diagnose(Outcome(gold, predicted, Taxonomy()), locate)


def test_sets_are_confused_whatever_the_order_of_their_labels():
    found = sections([("a", "b"), ("b", "a"), ()], [("b", "a"), (), ()])
    [confusion], [mistakes] = found["Confusion"], found["Mistakes"]
    assert (confusion.names, confusion.counts) == (["a + b", "(none)"], [[1, 1], [0, 1]])
    assert [m[:2] for m in mistakes.mistakes] == [("1", {"gold": ["a", "b"], "predicted": []})]
    assert found["Confidence"] == []


def test_rare_sets_share_a_row_and_only_right_ones_are_on_the_diagonal():
    gold = [(str(number),) for number in range(40)]
    [confusion] = sections(gold, gold[:30][::-1] + gold[30:])["Confusion"]
    assert len(confusion.names) == 13
    assert (np.sum(confusion.counts), np.trace(confusion.counts)) == (40, 10)


def test_labels_come_by_their_errors_with_what_they_are_confused_with():
    gold = [("z",), ("z",), ("z", "a"), ("a",), ("m",)]
    predicted = [("a",), ("new",), ("a",), ("a",), ("m",)]
    outcome = Outcome(gold, predicted, Taxonomy(), [0.2, 0.9, 0.5, 1, 1])
    cards, table = diagnose_labels(outcome, locate)
    assert [row[:3] for row in table.rows] == [["z", 3, 0], ["a", 0, 1], ["new", 0, 1], ["m", 0, 0]]
    [missed] = cards.cards[0].examples
    assert missed.note == "Given instead: new (1), nothing (1), a (1)"
    assert [mistake.place for mistake in missed.mistakes] == ["1", "2", "0"]
    assert choose_labels("all", gold, Taxonomy(), predicted) == ["a", "m", "new", "z"]


def test_a_labels_errors_agree_with_its_scores():
    random, names = np.random.default_rng(0), np.array(["a.x", "a.y", "b.x", "c"])
    gold = [
        label_set(names[row == 1].tolist(), names[row == 2].tolist())
        for row in random.integers(4, size=(200, 4))
    ]
    predicted = [tuple(names[row].tolist()) for row in random.random((200, 4)) < 0.3]
    for each in label_errors(Outcome(gold, predicted, Taxonomy()), ["a", *names.tolist()]):
        hits = each.scores.support - len(each.missed.rows)
        assert each.scores.recall == hits / each.scores.support
        assert each.scores.precision == hits / (hits + len(each.added.rows))
