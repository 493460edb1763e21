import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from crfrank.features.components import Components


def skewed(rows, width=12):
    random = np.random.default_rng(0)
    mixed = random.normal(size=(rows, width)) @ random.normal(size=(width, width))
    return (mixed * np.geomspace(0.001, 0.1, width) + 0.3).astype(np.float32)


def test_they_are_the_principal_components_of_standardised_vectors():
    vectors = skewed(200)
    found = Components.fit(vectors, np.ones(200), 5, length=2)(vectors)
    expected = PCA(5).fit_transform(StandardScaler().fit_transform(vectors)) * 2 / 12**0.5
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=2e-3)


def test_a_weight_counts_as_repetition():
    vectors, weights = skewed(30), np.arange(30) % 3 + 1
    weighted = Components.fit(vectors, weights, 4)(vectors)
    repeated = Components.fit(np.repeat(vectors, weights, axis=0), np.ones(60), 4)(vectors)
    np.testing.assert_allclose(np.abs(weighted), np.abs(repeated), atol=2e-3)


def test_few_or_equal_rows_give_few_components():
    assert len(Components.fit(skewed(3), np.ones(3), 8)) == 2
    assert len(Components.fit(np.repeat(skewed(1), 7, axis=0), np.ones(7), 8)) == 0


def test_rows_without_a_vector_have_no_say():
    vectors = skewed(30)
    padded = np.vstack([vectors, np.zeros((5, 12), np.float32)])
    found = Components.fit(padded, np.ones(35), 4)(padded)
    expected = Components.fit(vectors, np.ones(30), 4)(vectors)
    np.testing.assert_allclose(np.abs(found[:30]), np.abs(expected), atol=2e-3)
    assert not found[30:].any()
    assert len(Components.fit(padded[30:], np.ones(5), 4)) == 0
