import numpy as np
import pytest

from crfrank import CRFRanker, GreedyRanker, MostFrequentSet, OneVsAll, RandomSet

LEARNERS = [CRFRanker, GreedyRanker, OneVsAll]


@pytest.fixture(params=LEARNERS)
def learner(request):
    return request.param


@pytest.fixture(params=[*LEARNERS, MostFrequentSet, RandomSet])
def ranker(request):
    return request.param


@pytest.fixture(scope="session")
def noisy():
    """Rows of flags, and sets of one to three labels that follow them loosely."""
    random = np.random.default_rng(0)
    X = (random.random((240, 30)) < 0.2).astype(float)
    scores = X @ random.normal(size=(30, 3, 2)).reshape(30, 6) + random.normal(size=(240, 6)) / 2
    return X, [
        [
            f"{'ABC'[coarse]}.{'xy'[pair.argmax()]}"
            for coarse, pair in enumerate(row.reshape(3, 2))
            if pair.max() >= min(row.max(), 1.5)
        ]
        for row in scores
    ]
