import numpy as np
import pytest
from scipy import stats

from crfrank.scoring.risk import fewest_rows, lowest_safe_cut


@pytest.mark.parametrize("risk", [0.02, 0.05, 0.2])
def test_the_fewest_rows_are_just_enough(risk):
    rows = fewest_rows(risk)
    assert stats.binom.pmf(0, rows, risk) <= 0.1 < stats.binom.pmf(0, rows - 1, risk)
    cuts = [lowest_safe_cut(np.ones(n), np.zeros(n, bool), risk) for n in (rows, rows - 1)]
    assert cuts == [1, None]


@pytest.mark.parametrize("slope", [0.1, 0.15])
@pytest.mark.parametrize("group_size", [1, 5])
def test_the_risk_is_exceeded_in_at_most_a_tenth_of_the_draws(slope, group_size):
    """A row errs with the chance slope * (1 - confidence), so a cut c has the risk of half that."""
    random, risks = np.random.default_rng(0), []
    groups = np.arange(600).repeat(group_size)
    for _ in range(150):
        confidences = random.random(600)
        is_wrong = random.random(600) < slope * (1 - confidences)
        cut = lowest_safe_cut(confidences[groups], is_wrong[groups], 0.04, None, groups)
        risks.append(0 if cut is None else slope * (1 - cut) / 2)
    assert np.mean(np.array(risks) > 0.04) <= 0.1
    assert np.mean(risks) > 0.008


def test_one_confident_mistake_does_not_end_the_tests():
    confidences = np.linspace(1, 0.97, 1000)
    assert lowest_safe_cut(confidences, np.arange(1000) == 0, 0.05) == 0.97


def test_rows_that_are_never_answered_do_not_count():
    confidences = np.append(np.ones(50), np.full(50, np.nan))
    assert lowest_safe_cut(confidences, np.isnan(confidences), 0.05) == 1


def test_a_model_that_is_too_sure_or_too_unsure_answers_the_same_rows():
    chances = 1 - np.linspace(0.01, 1, 1000) ** 3
    is_wrong = np.random.default_rng(0).random(1000) > chances
    claims = chances, chances / 2, chances**0.01
    answered = {int((own >= lowest_safe_cut(own, is_wrong, 0.05)).sum()) for own in claims}
    assert len(answered) == 1
    assert 450 < answered.pop() <= 585  # where the true risk reaches 0.05
