from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crfrank.features.text.strings import Strings
from crfrank.features.text.terms import TermCounts, TextFeatures, TextSettings, Tokens
from crfrank.runtime.workers import Workers
from tests.features.text.plain_text import (
    PROSE,
    any_text,
    plain_bigrams,
    plain_ngrams,
    plain_tokens,
)

ALONE = Workers(1)


def fit(texts, weights=None, workers=ALONE):
    features, rows = TextFeatures.fit(
        texts, np.ones(len(texts)) if weights is None else weights, workers, TextSettings()
    )
    return features, rows.matrix.expanded()


def transform(features, texts, workers=ALONE):
    return features.transform(texts, workers).matrix.expanded()


def random_texts(count, longest=30, seed=0):
    random = np.random.default_rng(seed)
    words = ["so", "Good", "goodness", "*", "don't", "😀", "ΟΔΟΣ", *map(str, range(990, 1500))]
    lengths = random.integers(0, longest, count)
    return [" ".join(words[i % len(words)] for i in random.zipf(1.3, n) - 1) for n in lengths]


def assert_same_bits(matrix, other):
    assert matrix.shape == other.shape
    for part in ("data", "indices", "indptr"):
        assert np.array_equal(getattr(matrix, part), getattr(other, part))


def plain_matrix(training, texts):
    """The manual's definition, with dicts. Returns the matrix and its columns."""
    total = len(training)
    words = Counter(word for text in training for word in dict.fromkeys(plain_tokens(text)))
    bigrams = Counter(pair for text in training for pair in dict.fromkeys(plain_bigrams(text)))
    absent = defaultdict(lambda: 1.0)
    for word, rows in words.items():
        for ngram in plain_ngrams(word):
            absent[ngram] *= 1 - rows / (1 + total)

    def idf(rows):
        return 1 + np.log((1 + total) / (1 + min(rows, total)))

    known = {("word", word): idf(rows) for word, rows in words.items()}
    known |= {("ngram", ngram): idf((1 + total) * (1 - p)) / 2 for ngram, p in absent.items()}
    known |= {("bigram", pair): 0.6 * idf(rows) for pair, rows in bigrams.items() if rows > 1}
    columns, matrix = (
        {term: at for at, term in enumerate(known)},
        np.zeros((len(texts), len(known))),
    )
    for row, text in zip(matrix, texts, strict=True):
        terms = [
            (term, (1 + np.log(count)) * known.get(term, idf(0) / (1 if term[0] == "word" else 2)))
            for word, count in Counter(plain_tokens(text)).items()
            for term in [("word", word), *(("ngram", ngram) for ngram in plain_ngrams(word))]
        ]
        terms += [
            (term, (1 + np.log(count)) * known[term])
            for pair, count in Counter(plain_bigrams(text)).items()
            if (term := ("bigram", pair)) in known
        ]
        length = np.linalg.norm([value for _, value in terms])
        for term, value in terms:
            if term in columns:
                row[columns[term]] += value / length
    return matrix, words


def assert_plain_tf_idf(training, later):
    features, matrix = fit(training)
    assert_same_bits(transform(features, training), matrix)
    loaded = TextFeatures.from_state(features.to_state())
    assert loaded.feature_names() == features.feature_names()
    expected, words = plain_matrix(training, [*training, *later])
    # The idf of n-grams is rounded.
    assert transform(loaded, [*training, *later]).toarray() == pytest.approx(expected, rel=0.03)
    tokens = [token for text in later for token in plain_tokens(text)]
    assert loaded.count_known(later, ALONE) == (sum(t in words for t in tokens), len(tokens))


@pytest.mark.parametrize("longest", [12, 3000])
def test_the_matrix_is_sublinear_tf_idf(longest):
    later = [*random_texts(10, longest, seed=1), "so unknown goodish", "uniquely", ""]
    assert_plain_tf_idf([*random_texts(20, longest), "unique"], later)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(any_text, max_size=6), st.lists(any_text, max_size=3))
@example(PROSE + PROSE[::2], [" ".join(PROSE)])
def test_so_it_is_in_any_script(training, later):
    assert_plain_tf_idf([*training, *training[:2], "word"], [*later, *training, ""])


def test_terms_stand_in_the_order_of_first_appearance():
    names = fit(["zebra a", "a", "zebra"])[0].feature_names()
    expected = "zebra,a,ze*,*zeb*,*ebr*,*bra*,*ra,zeb*,*zebr*,*ebra*,*bra,<> zebra,a <>"
    assert names == [f"text:{term}" for term in expected.split(",")]


def test_unknown_words_make_the_known_ones_count_less():
    features, _ = fit(["gold price", "oil price"])
    alone, among = transform(features, ["gold", "gold xqzv wkjh"]).sum(axis=1)
    assert among < 0.6 * alone


def test_marks_stay_with_their_letters():
    assert fit(["ฉันต้องการเงินคืน"])[0].feature_names()[0] == "text:ฉันต้องการเงินคืน"


def test_no_texts_and_no_terms():
    features, matrix = fit([" "])
    assert matrix.shape == transform(features, ["word"]).shape == (1, 0)
    assert len(TextFeatures.from_state(features.to_state())) == 0
    assert transform(fit(["a"])[0], []).shape == (0, 1)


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
    monkeypatch.setattr("crfrank.features.text.counting._TOKENS_PER_TASK", 300)
    with Workers(n_jobs) as workers:
        again, same = fit(texts, weights, workers)
        assert_same_bits(transform(again, texts, workers), matrix)
    assert_same_bits(same, matrix)
    assert again.feature_names() == features.feature_names()


def test_shards_merge_to_the_features_of_the_whole():
    texts = random_texts(100)
    shards = [texts[:1], texts[1:60], texts[60:]]
    counts = [TermCounts.of(Tokens.of(shard, ALONE), np.ones(len(shard)))[0] for shard in shards]
    merged, whole = (
        TextFeatures.from_counts(TermCounts.merged(counts), TextSettings()),
        fit(texts)[0],
    )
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
        ("ngrams", lambda ngrams: ngrams.astype(np.uint32)),
        ("settings", lambda settings: settings | {"ngram_lengths": [0]}),
        ("unknown_idf", lambda idf: -idf),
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
