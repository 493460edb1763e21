from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse, stats

from crfrank import CRFRanker, GreedyRanker, Instances, OneVsAll, load
from crfrank.features.familiarity.terms import KnownTerms, Terms, text_terms


def sentences(count, seed=0):
    """Zipf's law, so that there are always new words."""
    words = np.random.default_rng(seed).zipf(1.3, (count, 12)) % 26**4
    letters = words[..., None] // 26 ** np.arange(4) % 26 + ord("a")
    return [" ".join("".join(map(chr, word)) for word in line) for line in letters.tolist()]


def vectors(count, seed=0):
    mixing = np.random.default_rng(9).normal(size=(3, 40))
    random = np.random.default_rng(seed)
    return 100 + random.normal(size=(count, 3)) @ mixing + random.normal(size=(count, 40)) / 3


def flags(count, seed=0):
    chances = 2 / np.arange(2, 2002)
    return sparse.csr_array(np.random.default_rng(seed).random((count, 2000)) < chances, dtype="f4")


def fitted(X, learner=CRFRanker):
    rows = len(X) if isinstance(X, list) else X.shape[0]
    return learner().fit(X, (["a", "b"] * rows)[:rows])


def judged(model, X):
    rows = model.predict_rows(X)
    return np.array([row.familiarity for row in rows]), [row.foreign for row in rows]


def test_scores_are_those_of_counting_words_and_pairs_without_the_rows_group():
    texts, groups = sentences(60), np.arange(60) // 3

    def terms(text):
        words = text.split()
        return [*words, *pairwise(words)]

    def score(text, left_out):
        kept = (texts[3 * g : 3 * g + 3] for g in range(20) if g != left_out)
        counts = Counter(term for group in kept for term in {x for t in group for x in terms(t)})
        words, pairs = np.split(np.array([counts[term] for term in terms(text)]), [12])
        idf = 1 + np.log(256 / (words + 1))
        return (np.average(words / (words + 1), weights=idf) + np.mean(pairs / (pairs + 1))) / 2

    known, held_out = KnownTerms.fit(Terms.joined(list(text_terms(texts))), groups)
    assert held_out == pytest.approx(list(map(score, texts, groups)))
    new = sentences(5, 1)
    assert known.scores(next(text_terms(new))) == pytest.approx([score(t, None) for t in new])


@pytest.mark.parametrize("rows", [sentences, vectors, flags])
@pytest.mark.parametrize("copies", [1, 2])
def test_rows_like_those_of_training_have_a_uniform_familiarity(rows, copies, tmp_path):
    X = rows(600)
    X = X * copies if isinstance(X, list) else X[np.tile(np.arange(600), copies)]
    fitted(X).save(tmp_path / "model")
    values, foreign = judged(load(tmp_path / "model"), rows(500, 1))
    assert stats.kstest(values, "uniform").statistic < 0.12
    assert np.mean(foreign) < 0.03


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll, GreedyRanker])
def test_empty_and_foreign_texts_are_marked(learner):
    texts = ["", " ", "我的订单在哪里", "baaa zqzqz xkxkx wvwvw jqjqj", "baaa caaa baaa"]
    values, foreign = judged(fitted(sentences(300), learner), texts)
    assert foreign == [True] * 4 + [False]
    assert values[:4].max() < 0.01 < values[4]


def test_a_few_templates_make_no_ordinary_text_foreign():
    model = fitted(["please refund my charge", "cannot log in"] * 50)
    assert judged(model, ["I want a refund, thanks", "hello there"])[1] == [False, True]


def test_thai_is_known_by_its_pieces():
    pieces, random = ["ฉัน", "ต้องการ", "เงิน", "คืน", "ไม่", "ได้", "ระบบ"], np.random.default_rng(0)
    texts = ["".join(random.choice(pieces, 6)) for _ in range(120)]
    assert not any(judged(fitted(texts[:100]), texts[100:])[1])


def test_numbers_in_another_unit_are_foreign_but_a_rare_kind_of_training_row_is_not():
    X = vectors(2000)
    X[:3] += 50
    model = fitted(Instances(X))
    scrambled = np.random.default_rng(0).permuted(X[3:23], axis=0)
    assert np.median(judged(model, scrambled)[0]) < 0.01
    new = np.array([X[5] * 10, np.full(40, np.nan), X[:3].mean(axis=0), X[5]])
    assert judged(model, Instances(new))[1] == [True, True, False, False]


def test_one_column_in_another_unit_is_foreign_beside_columns_with_long_tails():
    random = np.random.default_rng(0)
    debts = random.random(1000) * (random.random(1000) < 0.1)
    X = np.column_stack([random.integers(18, 80, 1000), random.lognormal(4, 1.5, 1000), debts])
    model = fitted(X[:500])
    assert np.mean(judged(model, X[500:])[1]) < 0.01
    assert np.mean(judged(model, X[500:] * [12, 1, 1])[1]) > 0.8


def test_a_new_category_is_foreign_alone_but_not_beside_a_known_text():
    assert judged(fitted([["x=1"], ["x=2"]] * 20), [["x=3"], [], ["x=1"]])[1] == [True, True, False]
    assert judged(fitted([["x=1"], []] * 20), [[]])[1] == [False]
    texts = sentences(40)
    model = fitted(Instances(np.eye(2)[[0, 1] * 20], ["x=1", "x=2"], texts))
    assert judged(model, Instances(np.ones((2, 1)), ["x=3"], [texts[0], ""]))[1] == [False, True]


def test_an_encoder_judges_a_text_by_its_vector_too(tiny_encoder, tmp_path):
    CRFRanker(encoder=tiny_encoder).fit(sentences(80), ["a", "b"] * 40).save(tmp_path / "model")
    values, foreign = judged(load(tmp_path / "model"), ["", "我的订单", *sentences(30, 1)])
    assert foreign[:2] == [True, True]
    assert np.mean(foreign[2:]) < 0.1 < np.median(values)
