import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer

from crfrank.errors import InputError
from crfrank.forest.taxonomy import Taxonomy
from crfrank.scoring.metrics import evaluate, row_scores

TREE = Taxonomy()
label_sets = st.lists(st.sampled_from(["A.x", "A.y.p", "A.y.q", "B", "C.x"]), unique=True)
pairs = st.lists(st.tuples(label_sets, label_sets), min_size=1, max_size=12)


def cut(labels, depth):
    return {".".join(label.split(".")[:depth]) for label in labels}


def test_first_row_of_versleys_table_2():
    both = ("Temporal", "Comparison.contrast")
    gold = [both] * 281 + [both[:1]] * 123 + [both[1:]] * 123
    scores = evaluate(gold, [both] * 527, TREE)
    assert round(scores.at("dice"), 3) == 0.844
    assert round(scores.at("equal"), 3) == 0.533
    assert [round(scores.labels[label].f1, 3) for label in both] == [0.868, 0.868]


@given(pairs, st.integers(1, 4))
def test_dice_and_equal_follow_their_definitions(rows, depth):
    gold, predicted = zip(*rows, strict=True)
    cuts = [(cut(a, depth), cut(b, depth)) for a, b in rows]
    expected = {
        "dice": [2 * len(a & b) / (len(a) + len(b)) if a or b else 1 for a, b in cuts],
        "equal": [a == b for a, b in cuts],
    }
    scores = evaluate(gold, predicted, TREE)
    for metric, values in expected.items():
        assert row_scores(gold, predicted, TREE, metric, depth).tolist() == values
        assert scores.at(metric, depth) == pytest.approx(sum(values) / len(rows))


@given(pairs)
def test_f_scores_match_scikit_learn(rows):
    gold, predicted = zip(*rows, (["B"], ["C.x"]), strict=True)
    scores = evaluate(gold, predicted, TREE)
    binarizer = MultiLabelBinarizer().fit(gold + predicted)
    matrices = binarizer.transform(gold), binarizer.transform(predicted)
    assert scores.micro_f1 == pytest.approx(f1_score(*matrices, average="micro"))
    assert scores.macro_f1 == pytest.approx(f1_score(*matrices, average="macro"))
    columns = precision_recall_fscore_support(*matrices, zero_division=0)
    for label, *expected in zip(binarizer.classes_, *columns, strict=True):
        assert list(scores.to_json()["labels"][label].values()) == pytest.approx(expected)


def test_an_inner_node_counts_the_labels_below_it_once():
    scores = evaluate([("A.x", "A.y"), ("A",), ("B",)], [("A.z",), ("B",), ("B",)], TREE)
    assert scores.to_json()["labels"]["A"] == pytest.approx(
        {"precision": 1, "recall": 0.5, "f1": 2 / 3, "support": 2}
    )


def test_a_declared_taxonomy_places_bare_names():
    taxonomy = Taxonomy(declared=("joy.love", "joy.pride"))
    scores = evaluate([("love",), ("joy", "pride")], [("pride",), ("joy.pride",)], taxonomy)
    assert scores.equal == [1, 0.5]


@pytest.mark.parametrize(
    ("gold", "predicted", "dice"),
    [
        (("A",), ("A.x",), [1, 1]),
        (("A.x",), ("A",), [1, 0]),
        (("A.x",), ("A.x", "A.y"), [2 / 3, 2 / 3]),
        (("A", "A.x"), ("A.x", "A.y"), [1, 1]),
    ],
)
def test_prefix_scoring(gold, predicted, dice):
    assert evaluate([gold], [predicted], TREE, prefix=True).dice == pytest.approx(dice)


def test_json_has_the_documented_keys_even_without_labels():
    document = json.loads(json.dumps(evaluate([()], [()], TREE).to_json()))
    assert document == {
        "n": 1,
        "dice": [1],
        "equal": [1],
        "micro_f1": 0,
        "macro_f1": 0,
        "labels": {},
    }


@pytest.mark.parametrize(("gold", "predicted"), [([], []), ([("a",)], [])])
def test_rows_must_exist_and_pair_up(gold, predicted):
    with pytest.raises(InputError):
        evaluate(gold, predicted, TREE)
