import operator
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from crfrank.runtime.workers import blas_on_one_thread


@pytest.mark.parametrize("first_is_here", [True, False])
def test_any_thread_can_limit_blas_and_any_other_can_end_the_limit(first_is_here):
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with blas_on_one_thread():
        pass
    before, limit = counts(), blas_on_one_thread()
    with ThreadPoolExecutor(1) as other:
        here, there = operator.call, lambda *call: other.submit(*call).result()
        first, second = (here, there) if first_is_here else (there, here)
        first(limit.__enter__)
        inside = counts()
        second(limit.__exit__, None, None, None)
    assert 1 in inside and counts() == before
