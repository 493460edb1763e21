import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from crfrank import CRFRanker, GreedyRanker, InputError, OneVsAll
from crfrank.runtime import limits

SCRIPT = """
import resource

import numpy as np
from scipy import sparse
from crfrank import CRFRanker, GreedyRanker, InputError, OneVsAll
from crfrank.runtime import limits

resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

def names(count):
    return [f"n{number}" for number in range(count)]

def ones(rows, columns):
    return np.ones((rows, columns), np.float32)

for fit in FITS:
    try:
        eval(fit)
    except InputError as error:
        print(error)
"""
FITS = [
    (limits.LABELS, "CRFRanker().fit(ones(200_001, 1), names(200_001))"),
    (limits.LABEL_DEPTH, "GreedyRanker().fit([[1]], ['a.' * 100_000 + 'a'])"),
    (limits.SET_SIZE, "CRFRanker().fit([[1]], [names(20_000)])"),
    (limits.SET_SIZE, "CRFRanker(combinations=10**9).fit(ones(600, 1), names(600))"),
    (limits.COMBINATIONS, "CRFRanker(combinations=[*zip(names(200_001))]).fit([[1]], ['n0'])"),
    (limits.FEATURE_INDEX, "OneVsAll().fit(sparse.eye_array(2, 2**40), [0, 1])"),
    (limits.FEATURE_PAIRS, "CRFRanker(degree=2).fit(ones(2, 30_000), [0, 1])"),
    (limits.FEATURE_PAIRS, "CRFRanker(degree=2).fit(ones(10_000, 768), [0, 1] * 5000)"),
]


def test_training_data_past_a_limit_are_refused_within_caps_on_memory_and_time():
    script = SCRIPT.replace("FITS", repr([fit for _, fit in FITS]))
    # Each thread of BLAS reserves memory, so that the cap would depend on the machine.
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=one_thread
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for (limit, _), error in zip(FITS, done.stdout.splitlines(), strict=True):
        assert f"past the limit of {limit.most:,} {limit.what}" in error


@pytest.mark.parametrize(
    "model", [CRFRanker(adaptive=False), OneVsAll(adaptive=False, tune=None), GreedyRanker()]
)
def test_a_fit_that_would_pass_the_memory_is_refused(model, monkeypatch):
    monkeypatch.setattr(limits, "_memory", lambda: 2e9)
    X = sparse.kron(sparse.eye_array(1000), np.ones((1, 600)), "csr")
    with pytest.raises(InputError, match=r"GB, and this machine has 2.0 GB: use .*adaptive=True"):
        model.fit(X, np.arange(1000))
