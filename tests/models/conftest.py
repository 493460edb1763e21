import pytest

from crfrank import CRFRanker, GreedyRanker, MostFrequentSet, OneVsAll, RandomSet

LEARNERS = [CRFRanker, GreedyRanker, OneVsAll]


@pytest.fixture(params=LEARNERS)
def learner(request):
    return request.param


@pytest.fixture(params=[*LEARNERS, MostFrequentSet, RandomSet])
def ranker(request):
    return request.param
