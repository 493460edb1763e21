from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from crfrank import CRFRanker, Instances, read_dataset
from crfrank.features.vectoriser import Vectoriser

CASES = Path(__file__).parent / "cases"


def scaled(training, rows):
    vectoriser = Vectoriser()
    vectoriser.fit(Instances(training), np.ones(training.shape[0]))
    return sparse.csr_array(vectoriser.transform(Instances(rows))).toarray()


def test_an_amount_past_the_training_range_does_not_override_the_text():
    model = CRFRanker().fit(read_dataset(CASES / "amount-train.csv"))
    new = read_dataset(CASES / "amount-new.csv", like=model).instances
    without = Instances(np.full(new.shape, np.nan), new.names, new.texts)
    assert np.nanmax(sparse.csr_array(new.values).toarray()) >= 5000
    assert model.predict_sets(new) == model.predict_sets(without)


def test_one_outlier_changes_little():
    data = read_dataset(CASES / "one-outlier.csv")
    with_it, without = (
        CRFRanker().fit(rows).predict_proba(data[:-1]) for rows in (data, data[:-1])
    )
    assert np.abs(with_it - without).mean() < 0.01
    assert np.mean((with_it > 0.5) == (without > 0.5)) > 0.99


@pytest.mark.parametrize("outlier", [1e9, -1e9, 1e300, 0.0])
@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_outliers_leave_the_other_rows_their_scale(outlier, count, container):
    clean = np.random.default_rng(0).normal(2000, 10, (300, 2))
    spoiled = clean.copy()
    spoiled[:count, 0] = outlier
    assert scaled(container(spoiled), clean)[:, :2] == pytest.approx(
        scaled(clean, clean), rel=0.25, abs=0.2
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rare_values", [range(10), [0], [999, 1e6]])
def test_outliers_can_define_a_rare_class(rare_values, container):
    random = np.random.default_rng(0)
    x, is_rare = random.uniform(80, 100, (2000, 2)), random.random(2000) < 0.04
    x[is_rare, 0] = random.choice(rare_values, is_rare.sum())
    model = CRFRanker().fit(container(x[:1000]), is_rare[:1000])
    assert np.array_equal(model.predict(container(x[1000:])), is_rare[1000:])


def test_outliers_that_mean_nothing_leave_the_column_its_effect():
    random = np.random.default_rng(0)
    x = random.normal(2000, 10, (2000, 1))
    y = x[:, 0] > 2000
    x[:40] = 9999
    assert CRFRanker().fit(x[:1000], y[:1000]).score(x[1000:], y[1000:]) > 0.97


def test_values_are_bounded_by_the_training_range():
    random = np.random.default_rng(0)
    training = np.column_stack([random.uniform(1, 9, 50), random.poisson(0.3, 50)])
    low, high = training.min(axis=0), training.max(axis=0)
    beyond = np.array([high * 1e6, -high, [0, 0]])
    assert np.array_equal(scaled(training, beyond), scaled(training, np.array([high, low, low])))


def test_a_column_leaves_the_text_its_share():
    texts = ["red apple", "green pear", "red cherry"] * 5
    alone, beside = (
        Vectoriser().fit(Instances(values, texts=texts), np.ones(15)).matrix.expanded().toarray()
        for values in (np.empty((15, 0)), 1.7e9 + np.arange(15.0)[:, None])
    )
    assert np.array_equal(beside[:, 1:], alone)
