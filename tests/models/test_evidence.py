"""What the default must learn from its rows."""

from itertools import product

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from crfrank import CRFRanker, OneVsAll

WORDS = ["".join(letters) for letters in product("bdgklmnprst", "aeiou", "fhvwxz", "aeiou")]


def vetoed(rows, labels, vetoes, seed):
    """A label has a cue, unless its one of the vetoing words is there too."""
    words = np.random.default_rng(0).permutation(WORDS)
    random, texts, y = np.random.default_rng(seed), [], []
    for _ in range(rows):
        cues = random.choice(labels, random.integers(1, 3), replace=False)
        against = {cue % vetoes for cue in cues if random.random() < 0.3}
        own = [*cues, *(labels + veto for veto in against), *random.integers(200, 400, 5)]
        texts.append(" ".join(words[random.permutation(own)]))
        y.append([f"p{cue}" for cue in cues if cue % vetoes not in against])
    return texts, y


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
@pytest.mark.parametrize("as_matrix", [False, True])
@pytest.mark.parametrize(("rows", "labels", "vetoes"), [(300, 3, 2), (4000, 100, 20)])
def test_a_word_can_rule_a_label_out(learner, as_matrix, rows, labels, vetoes):
    (x, y), (new, wanted) = vetoed(rows, labels, vetoes, 1), vetoed(500, labels, vetoes, 2)
    if as_matrix:
        counter = CountVectorizer().fit(x)
        x, new = counter.transform(x), counter.transform(new)
    assert learner().fit(x, y).score(new, wanted) > 0.97


def test_a_misspelt_or_inflected_word_still_counts():
    texts = ["please reimburse it", "please authenticate it", "reimburse me", "authenticate me"]
    model = CRFRanker().fit(texts * 2, ["p1", "p2"] * 4)
    new = ["reimbursement", "riemburse", "authentication", "autenticate"]
    assert list(model.predict(new)) == ["p1", "p1", "p2", "p2"]


def test_thai_is_learnt_without_spaces():
    texts = ["ฉันต้องการเงินคืน", "ฉันลืมรหัสผ่าน", "ขอเงินคืนด้วย", "รหัสผ่านไม่ถูกต้อง"]
    model = CRFRanker().fit(texts * 2, ["p1", "p2"] * 4)
    assert list(model.predict(["เงินคืนยังไม่มา", "เปลี่ยนรหัสผ่าน"])) == ["p1", "p2"]


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_held_out_rows_choose_the_penalty_unless_it_is_given(learner):
    texts, clean = vetoed(600, 5, 1, 0)
    random = np.random.default_rng(0)
    noisy = [own if random.random() < 0.4 else clean[random.integers(600)] for own in clean]
    assert learner(tune=None).fit(texts, clean).l2_ < learner(tune=None).fit(texts, noisy).l2_
    assert learner(l2=2, tune=None).fit(texts, clean).l2_ == 2


@pytest.mark.parametrize("options", [{}, {"l2": 0.1}, {"adaptive": False}])
@pytest.mark.parametrize("right", [1, 0.4])
def test_a_guess_at_the_next_penalty_changes_no_choice(options, right, monkeypatch):
    texts, clean = vetoed(1500, 30, 1, 0)
    random = np.random.default_rng(0)
    y = [own if random.random() < right else clean[random.integers(1500)] for own in clean]
    quick = CRFRanker(**options).fit(texts, y)
    monkeypatch.setattr("crfrank.models.tuning.tuner._PROMISING", -np.inf)
    thorough = CRFRanker(**options).fit(texts, y)
    assert (quick.l2_, quick.adaptive_) == (thorough.l2_, thorough.adaptive_)


def test_labels_that_are_noise_get_no_confidence():
    texts, _ = vetoed(500, 100, 20, 0)
    y = np.random.default_rng(0).choice(["p1", "p2", "p3", "p4"], 300)
    assert CRFRanker().fit(texts[:300], y).predict_proba(texts[300:]).max(axis=1).mean() < 0.35


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_new_set_of_a_seen_size_is_possible(as_matrix):
    y = [("p1",), ("p2",), ("p3",), ("p1", "p2")] * 10
    texts = [" ".join(WORDS[100 * int(label[1])] for label in labels) for labels in y]
    new = [f"{WORDS[200]} {WORDS[300]}"]
    if as_matrix:
        counter = CountVectorizer().fit(texts)
        texts, new = counter.transform(texts), counter.transform(new)
    default, seen = (CRFRanker(combinations=wish).fit(texts, y) for wish in ("auto", "seen"))
    assert default.set_probabilities(new, [("p2", "p3")])[0] > 0.01
    assert seen.set_probabilities(new, [("p2", "p3")])[0] == 0
    (ranked,) = default.rank(new, 10)
    assert len(ranked) == 6
    assert sum(chance for _, chance in ranked) == pytest.approx(1, abs=1e-5)
