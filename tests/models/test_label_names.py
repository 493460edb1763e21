"""Labels' names and descriptions, with few rows or none."""

import math

import numpy as np
import pytest

from crfrank import CRFRanker, OneVsAll, load
from crfrank.errors import InputError, Notice
from crfrank.features.text.names import LabelText

TEXTS = ["I want my money back", "my password is wrong", "return my money", "reset my password"]
TAGS = [["refund"], ["login"]] * 2
DESCRIBED = {"Billing.Refund": "wants money back", "Login": "password trouble", "Shipping": None}


def from_names(taxonomy, **options):
    with pytest.warns(Notice, match="rest on no data"):
        return CRFRanker(taxonomy=taxonomy, **options).fit([], [])


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (["card_arrival"], "card arrival"),
        (["FoodSafety"], "food safety"),
        (["Billing", "Refund"], "billing refund"),
        (["HTTPError"], "http error"),
        (["Größe-Änderung"], "größe änderung"),
        (["退款"], "退款"),
        (["p3056"], ""),
    ],
)
def test_names_are_words(path, words):
    assert LabelText.of(path, None).name == words


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_a_declared_label_without_rows_can_be_given(learner):
    model = learner(taxonomy=["refund", "login", "shipping"]).fit(TEXTS * 3, TAGS * 3)
    new = ["shipping is slow", "slow shiping", "money back please"]
    assert model.predict_sets(new) == [("shipping",), ("shipping",), ("refund",)]


def test_without_rows_names_and_descriptions_decide(tmp_path):
    model = from_names(DESCRIBED)
    new = ["give me my money back", "shipping is slow", "wrong password", "login and shipping"]
    wanted = [{"Billing.Refund"}, {"Shipping"}, {"Login"}, {"Login", "Shipping"}]
    assert list(map(set, model.predict_sets(new))) == wanted
    model.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict_proba(new), model.predict_proba(new))


def test_without_rows_a_text_that_matches_nothing_is_a_guess():
    ((_, chance),) = from_names(DESCRIBED).rank(["xyzzy"], 1)[0]
    assert chance < 0.4


def test_without_rows_codes_are_refused():
    with pytest.raises(InputError, match="names that are words"):
        CRFRanker(taxonomy=["p1", "p2"]).fit([], [])


def test_an_encoder_compares_texts_with_names(tiny_encoder, tmp_path):
    from_names(["refund", "login", "shipping"], encoder=tiny_encoder).save(tmp_path / "model")
    model = load(tmp_path / "model")
    (found,) = model.explain(["shipped"])
    assert found.ranked[0][0] == ("shipping",)
    assert any(name.startswith("meaning matches:") for name, _ in found.parts)


def test_a_match_is_a_part_of_the_explanation():
    model = CRFRanker(taxonomy=["refund", "login", "shipping"]).fit(TEXTS * 3, TAGS * 3)
    (found,) = model.explain(["my shipping is slow"])
    (_, first), (_, second) = found.ranked[:2]
    assert dict(found.parts)["name matches:shipping"] > 1
    assert sum(score for _, score in found.parts) == pytest.approx(
        math.log(first / second), abs=1e-4
    )


def test_names_that_mislead_lose_their_weight():
    """Each text has the name of a random label, and a cue for its own."""
    random, names = np.random.default_rng(0), ["apple", "brick", "cloud", "dingo"]
    own, named = random.integers(4, size=(2, 400))
    texts = [f"{names[other]} {'wxyz'[label] * 4}" for label, other in zip(own, named, strict=True)]
    y = [names[label] for label in own]
    assert CRFRanker().fit(texts[:100], y[:100]).score(texts[100:], y[100:]) == 1


def test_codes_as_names_give_a_model_of_the_rows_alone():
    model = CRFRanker().fit(TEXTS * 3, [["p1"], ["p2"]] * 6)
    assert model.predict_sets(["p2 money"]) == [("p1",)]
    assert not any("matches" in name for name, _ in model.explain(["p2 money"])[0].parts)


def test_the_command_trains_from_a_table_of_labels(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.csv").write_text(
        "label,description\nBilling > Refund,wants money back\nLogin,\n"
    )
    (tmp_path / "new.txt").write_text("I want my money back\n")
    trained = run("train", "--taxonomy", "labels.csv", "-o", "m")
    assert trained.status == 0
    assert "rest on no data" in trained.err
    assert '"labels":["Billing > Refund"]' in run("predict", "m", "new.txt").out
