import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import f1_score

from crfrank import CRFRanker, InputError, Notice, OneVsAll, load
from crfrank.models.decoding.cuts import NEVER, HeldOutLabels, candidates_of
from crfrank.scoring.metrics import evaluate


def skewed(rows, seed=0, labels=12):
    """Independent labels, from frequent to rare, that the features predict loosely."""
    truth = np.random.default_rng(99).normal(size=(10, labels))
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 10))
    scores = 2 * x @ (truth / np.linalg.norm(truth, axis=0)) - np.linspace(-1, 6, labels)
    present = scores + random.logistic(size=scores.shape) > 0
    return x, [tuple(f"t{at}" for at in row.nonzero()[0]) for row in present]


def held_out(seed):
    random = np.random.default_rng(seed)
    probabilities = (random.random((400, 4)) ** np.array([0.3, 1, 3, 200])).round(2)
    gold = random.random(probabilities.shape) < probabilities
    labels = HeldOutLabels(candidates_of(probabilities), sparse.csr_array(1.0 * gold), np.ones(400))
    return probabilities, gold, labels


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.filterwarnings("ignore::crfrank.Notice")
def test_a_cut_is_the_lowest_at_which_a_binomial_test_shows_the_precision(seed):
    probabilities, gold, labels = held_out(seed)
    for own, right, cut in zip(
        probabilities.T, gold.T, labels.for_precision(0.8, "abcd"), strict=True
    ):
        passing = [
            level
            for level in np.unique(own[own > 0])
            if stats.binom.sf(right[own >= level].sum() - 1, (own >= level).sum(), 0.8) <= 0.1
        ]
        assert cut == pytest.approx(min(passing, default=NEVER), rel=1e-5)


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_the_held_out_f1_is_that_of_the_cuts(average):
    probabilities, gold, labels = held_out(0)
    score, cuts = labels.best_f1(f"{average}_f1")
    assert score == pytest.approx(f1_score(gold, probabilities > cuts, average=average), abs=0.01)


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_each_f1_is_best_when_tuned_for(learner, tmp_path):
    (x, y), (test_x, test_y) = skewed(1500), skewed(4000, 1)
    equal, micro, macro = (
        evaluate(
            test_y, (model := learner(tune=goal).fit(x, y)).predict_sets(test_x), model.taxonomy_
        )
        for goal in ("equal", "micro_f1", "macro_f1")
    )
    assert micro.micro_f1 > max(equal.micro_f1, macro.micro_f1)
    assert macro.macro_f1 > max(equal.macro_f1, micro.macro_f1) + 0.02
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict_rows(test_x[:99]) == model.predict_rows(test_x[:99])
    alone = [model.predict_sets(test_x[row : row + 1])[0] for row in range(20)]
    assert alone == model.predict_sets(test_x)[:20]


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_a_precision_holds_on_new_rows(learner):
    (x, y), (test_x, test_y) = skewed(3000), skewed(4000, 1)
    with pytest.warns(Notice, match="never given: .*'t11'"):
        model = learner(precision=0.85).fit(x, y)
    scores = evaluate(test_y, model.predict_sets(test_x), model.taxonomy_).labels
    assert model.cuts_["t11"] is None
    assert scores["t11"].recall == 0
    for label in ("t0", "t1", "t2"):
        assert 0.84 < scores[label].precision < 0.92


def test_a_set_that_the_forest_lacks_has_probability_0():
    x, y = [["f"], ["f"], ["g"], ["g"]] * 20, [["a"], ["b"], ["c", "d"], ["c", "d"]] * 20
    model = CRFRanker(tune="micro_f1", combinations="seen").fit(x, y)
    new, seen = model.predict_rows([["f"], ["g"]])
    assert (new.labels, new.probability) == (("a", "b"), 0)
    assert seen.probability == pytest.approx(dict(model.rank([["g"]])[0])["c", "d"])
    assert len(model.set_params(decode="map").predict([["f"]])[0]) == 1


def test_cuts_give_no_label_together_with_one_below_it():
    x, y = [["f"], ["f"], ["g"]] * 20, [["A"], ["A.x"], ["B", "C"]] * 20
    assert CRFRanker(tune="macro_f1").fit(x, y).predict([["f"]])[0] in (["A"], ["A.x"])


def test_one_label_a_row_stays_so_under_f1():
    x, sets = skewed(600)
    y = [labels[-1] if labels else "none" for labels in sets]
    assert CRFRanker(tune="macro_f1").fit(x, y).predict(x).shape == (600,)


@pytest.mark.parametrize("learner", [CRFRanker, OneVsAll])
def test_a_precision_that_cannot_be_shown_is_refused(learner):
    with pytest.raises(InputError, match="too few rows"):
        learner(precision=0.9).fit([["f"], ["g"]], [["a"], ["b"]])
    with pytest.raises(InputError, match="below 1"):
        learner(precision=90).fit([["f"], ["g"]], [["a"], ["b"]])
