from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from crfrank.features.text.strings import Strings
from crfrank.features.text.terms import TermCounts, TextFeatures
from crfrank.runtime.workers import Workers
from tests.features.text.plain_text import PROSE, any_text, plain_terms, plain_tokens

ALONE = Workers(1)


def fit(texts, weights=None, workers=ALONE):
    return TextFeatures.fit(texts, np.ones(len(texts)) if weights is None else weights, workers)


def random_texts(count, longest=30, seed=0):
    random = np.random.default_rng(seed)
    words = ["so", "Good", "goodness", "*", "don't", "😀", "ΟΔΟΣ", *map(str, range(990, 1500))]
    lengths = random.integers(0, longest, count)
    return [" ".join(words[i % len(words)] for i in random.zipf(1.3, n) - 1) for n in lengths]


def assert_same_bits(matrix, other):
    assert matrix.shape == other.shape
    for part in ("data", "indices", "indptr"):
        assert np.array_equal(getattr(matrix, part), getattr(other, part))


def assert_scikit_learns_tf_idf(training, later):
    features, matrix = fit(training)
    terms = [name.removeprefix("text:") for name in features.feature_names()]
    rows = Counter(term for text in training for term in set(plain_terms(text)))
    words = {word for text in training for word in plain_tokens(text)}
    assert sorted(terms) == sorted(words | {term for term in rows if rows[term] >= 2})
    oracle = TfidfVectorizer(
        analyzer=plain_terms, lowercase=False, sublinear_tf=True, vocabulary=terms
    )
    assert abs(matrix - oracle.fit_transform(training)).max() < 1e-6
    assert_same_bits(features.transform(training, ALONE), matrix)
    loaded = TextFeatures.from_state(features.to_state())
    assert loaded.feature_names() == features.feature_names()
    assert abs(loaded.transform(later, ALONE) - oracle.transform(later)).max() < 1e-6
    tokens = [token for text in later for token in plain_tokens(text)]
    assert loaded.count_known(later, ALONE) == (sum(t in words for t in tokens), len(tokens))


@pytest.mark.parametrize("longest", [12, 3000])
def test_the_matrix_is_scikit_learns_sublinear_tf_idf(longest):
    later = [*random_texts(10, longest, seed=1), "so unknown goodish", "uniquely", ""]
    assert_scikit_learns_tf_idf([*random_texts(20, longest), "unique"], later)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(any_text, max_size=6), st.lists(any_text, max_size=3))
@example(PROSE + PROSE[::2], [" ".join(PROSE)])
def test_so_it_is_in_any_script(training, later):
    assert_scikit_learns_tf_idf([*training, *training[:2], "word"], [*later, *training, ""])


def test_terms_stand_in_the_order_of_first_appearance():
    names = fit(["zebra and apple", "apple", "zebra and zebu"])[0].feature_names()
    expected = "zebra,and,apple,zebu,zebr*,appl*,<> zebra,zebra and,apple <>"
    assert names == [f"text:{term}" for term in expected.split(",")]


def test_no_texts_and_no_terms():
    features, matrix = fit([" "])
    assert matrix.shape == features.transform(["word"], ALONE).shape == (1, 0)
    assert len(TextFeatures.from_state(features.to_state())) == 0
    assert fit(["word"])[0].transform([], ALONE).shape == (0, 1)


def test_a_weight_counts_in_the_idf_as_a_repetition():
    texts = random_texts(20) * 2
    weights = np.random.default_rng(0).integers(1, 4, len(texts))
    repeated = [text for text, weight in zip(texts, weights, strict=True) for _ in range(weight)]
    assert np.array_equal(fit(texts, weights)[0].idf, fit(repeated)[0].idf)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_threads_and_batches_change_no_bit(n_jobs, monkeypatch):
    texts, weights = random_texts(300), np.random.default_rng(0).random(300)
    features, matrix = fit(texts, weights)
    monkeypatch.setattr("crfrank.features.text.strings._BATCH_LENGTH", 500)
    monkeypatch.setattr("crfrank.features.text.terms._TOKENS_PER_TASK", 300)
    with Workers(n_jobs) as workers:
        again, same = fit(texts, weights, workers)
        assert_same_bits(again.transform(texts, workers), matrix)
    assert_same_bits(same, matrix)
    assert again.feature_names() == features.feature_names()


def test_shards_merge_to_the_features_of_the_whole():
    texts = random_texts(100)
    shards = [texts[:1], texts[1:60], texts[60:]]
    counts = [TermCounts.of(shard, np.ones(len(shard)), ALONE)[0] for shard in shards]
    merged, whole = TextFeatures.from_counts(TermCounts.merged(counts)), fit(texts)[0]
    assert merged.feature_names() == whole.feature_names()
    assert np.array_equal(merged.idf, whole.idf)


@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("words", lambda words: words[:0]),
        ("words", lambda words: words[:-1]),
        ("words", lambda words: words | 0x80),
        ("words", lambda _: Strings.of(["good", "", "day"]).to_lines()),
        ("words", lambda _: Strings.of(["", "good", "good"]).to_lines()),
        ("stems", lambda stems: stems.astype(np.uint32)),
        ("bigrams", lambda bigrams: bigrams + 1),
        ("bigrams", lambda bigrams: bigrams * 0),
        ("bigrams", np.ravel),
        ("idf", lambda places: places + 1),
        ("idf", lambda places: places[1:]),
        ("idf_levels", lambda levels: levels * 0),
        ("idf_levels", lambda levels: levels * 1e38),
    ],
)
def test_a_damaged_state_is_refused(key, damage):
    state = fit(["good day"] * 2)[0].to_state()
    with pytest.raises(ValueError, match=r"bad |utf-8"):
        TextFeatures.from_state(state | {key: damage(state[key])})
