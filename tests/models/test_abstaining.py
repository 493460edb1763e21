import json

import numpy as np
import pytest

from crfrank import CRFRanker, InputError, Notice, OneVsAll, load, read_dataset
from crfrank.models import base

CUES = {"refund": "A", "password": "B", "parcel": "C"}


def tickets(count, seed=0):
    """A third of the rows have no cue, and their label is anyone's guess."""
    random, texts, labels = np.random.default_rng(seed), [], []
    for cue in random.choice(list(CUES), count).tolist():
        filler = " ".join("".join(random.choice(list("aeiklmn"), 2)) for _ in range(6))
        texts.append(f"{filler} {cue if random.random() > 1 / 3 else ''}")
        labels.append([CUES[cue]])
    return texts, labels


def saved(path, texts, labels):
    lines = (f"{text},{';'.join(own)}" for text, own in zip(texts, labels, strict=True))
    path.write_text("\n".join(["text,tags", *lines]))
    return path


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_a_risk_holds_on_new_rows_and_the_coverage_is_as_expected(learner, tmp_path):
    learner(risk=0.05).fit(*tickets(900)).save(tmp_path / "model")
    model, (texts, labels) = load(tmp_path / "model"), tickets(1000, 1)
    rows = model.predict_rows(texts)
    right = [list(r.labels) == own for r, own in zip(rows, labels, strict=True) if not r.abstained]
    assert np.mean(right) >= 0.95
    assert len(right) / 1000 == pytest.approx(model.risk_rule_.coverage, abs=0.08)
    assert len(right) > 550
    assert all(model.predict(texts))
    assert all(row.abstained for row in model.predict_rows(["", "zzz qqq"]))


def test_a_risk_answers_rows_though_independent_labels_make_every_set_seem_unlikely():
    random = np.random.default_rng(0)
    classes = random.integers(30, size=1500)
    X = np.eye(30)[classes] + random.normal(0, 0.2, (1500, 30))
    assert OneVsAll(risk=0.05, tune=None, l2=30).fit(X, classes).risk_rule_.coverage > 0.8


def test_the_saved_model_never_used_the_groups_that_set_the_rule(monkeypatch):
    seen, fit = {}, base.RiskRule.fit
    monkeypatch.setattr(base.RiskRule, "fit", lambda *given: fit(*seen.setdefault("given", given)))
    texts, labels = tickets(400)
    marks = ["".join(chr(ord("p") + int(digit)) for digit in f"{n:04}") for n in range(400)]
    texts = [f"{text} {mark}" for text, mark in zip(texts, marks, strict=True)]
    model = CRFRanker(risk=0.2).fit(texts + [f"RE: {text}" for text in texts], labels * 2)
    held = {f"text:{text.split()[-1]}" for text in seen["given"][1].x.texts}
    assert len(held) == model.risk_rule_.held_out / 2 == 133
    assert held.isdisjoint(model.weight_table().features)


@pytest.mark.parametrize(("rows", "cause"), [(100, "takes at least 135"), (300, "too often wrong")])
def test_it_says_when_the_rows_do_not_suffice(run, tmp_path, rows, cause):
    texts, labels = tickets(rows)
    with pytest.warns(Notice, match=cause):
        model = CRFRanker(risk=0.05).fit(texts, labels[::-1])
    assert all(row.abstained for row in model.predict_rows(texts))
    model.save(tmp_path / "model")
    done = run("predict", tmp_path / "model", saved(tmp_path / "rows.csv", texts, labels))
    assert "abstains on every row" in done.err


def test_the_commands_say_what_is_answered(run, tmp_path):
    train, model = saved(tmp_path / "may.csv", *tickets(900)), tmp_path / "model"
    test = saved(tmp_path / "june.csv", *tickets(300, 1))
    assert "expects to answer" in run("train", train, "--risk", 0.05, "-o", model).err
    done = run("predict", model, test)
    rows = list(map(json.loads, done.out.splitlines()))
    assert all((row["labels"] is None) == row["abstained"] for row in rows)
    assert "unlike" not in done.err
    at_risk = json.loads(run("evaluate", model, test, "--json").out)["at_risk"]
    assert 0 < at_risk["rows"] == sum(not row["abstained"] for row in rows) < 300
    assert "within the model's risk" in run("cv", train, "--risk", 0.1, "--folds", 2).out
    facts = json.loads(run("inspect", model, "--json").out)
    assert (facts["trained_on"], facts["training_rows"]) == ("may.csv", 600)
    assert facts["trained"] == load(model).provenance_.date


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_a_precision_gives_a_foreign_row_no_label(learner):
    texts, labels = tickets(300)
    model = learner(precision=0.9).fit(texts, [[*own, "Always"] for own in labels])
    assert [bool(own) for own in model.predict(["", "zzz qqq", texts[0]])] == [False, False, True]
    assert [row.abstained for row in model.predict_rows(["zzz", texts[0]])] == [True, False]
    if learner is CRFRanker:
        assert model.predict(["zzz"], known={"B": True}) == [["B"]]


def test_a_least_probability_answers_no_foreign_row_and_a_foreign_file_is_named(run, tmp_path):
    CRFRanker().fit(*tickets(300)).save(model := tmp_path / "model")
    texts = ["", "zzz qqq", *["refund zzz qqq xxx vvv www yyy zyx xyz wvu uvw vvw wwv"] * 6]
    path = saved(tmp_path / "new.csv", [*texts, tickets(1)[0][0]], [["A"]] * 9)
    done = run("predict", model, path, "--min-probability", 0.01)
    assert [json.loads(line)["abstained"] for line in done.out.splitlines()] == [True] * 8 + [False]
    scored = run("evaluate", model, path, "--json")
    assert json.loads(scored.out)["coverage"][0]["rows"] == 1
    assert all("new.csv is unlike the training rows" in each.err for each in (done, scored))


@pytest.mark.filterwarnings("ignore::crfrank.Notice")
@pytest.mark.parametrize("rules", [{}, {"requires": [("Rare", "C")]}])
def test_a_known_label_brings_no_other_below_its_cut(rules):
    texts, labels = tickets(300)
    labels = [["Rare", "Rarer", "C"] if row % 50 == 0 else own for row, own in enumerate(labels)]
    model = CRFRanker(precision=0.8, combinations="seen", **rules).fit(texts, labels)
    assert model.cuts_["Rare"] is model.cuts_["Rarer"] is None
    assert set(map(frozenset, model.predict(texts, known={"Rare": True}))) == {
        frozenset(["Rare", "C"])
    }


def test_a_label_that_no_row_is_known_to_lack_is_refused(tmp_path):
    texts, labels = tickets(60)
    files = [
        saved(tmp_path / "old.csv", texts, labels),
        saved(tmp_path / "new.csv", texts[:9], [["Urgent"]] * 9),
    ]
    with pytest.raises(InputError, match="no row is known to lack 'Urgent'"):
        CRFRanker().fit(read_dataset(files, unused="unknown"))


def test_a_risk_takes_nothing_from_an_earlier_fit_that_saw_its_held_out_rows():
    texts, labels = tickets(600)
    warm = CRFRanker().fit(texts, labels).set_params(risk=0.1, warm_start=True).fit(texts, labels)
    cold = CRFRanker(risk=0.1).fit(texts, labels)
    assert warm.risk_rule_ == cold.risk_rule_
    np.testing.assert_array_equal(warm.predict_proba(texts), cold.predict_proba(texts))


def test_a_risk_is_refused_where_it_would_not_hold_or_not_show(run, tmp_path):
    data, model = saved(tmp_path / "rows.csv", *tickets(600)), tmp_path / "model"
    CRFRanker(risk=0.1).fit(read_dataset(data)).save(model)
    refused = [
        run("predict", model, data, "--bias", 2),
        run("predict", model, data, "--decode", "dice"),
        run("train", data, "--learner", "greedy", "--risk", 0.1, "-o", tmp_path / "other"),
        *(run(command, data, "--risk", 0.1) for command in ("audit", "sweep", "benchmark")),
    ]
    assert all(done.status and "--risk" in done.err for done in refused)
