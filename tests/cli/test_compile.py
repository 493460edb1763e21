import os
import subprocess
import sys

import numpy as np
import pytest

import crfrank
from crfrank.runtime.kernel_cache import ANY, WITH_AVX2, own_processor

COUNT_COMPILED = """
import sys
from numba.core import event
import crfrank

event.register("numba:compile", recorder := event.RecordingListener())
print(crfrank.load_for_prediction(sys.argv[1]).predict([[0, 1], [1, 0]]), len(recorder.buffer))
"""


def answer(model, **variables):
    command = [sys.executable, "-W", "error::UserWarning", "-c", COUNT_COMPILED, model]
    return subprocess.check_output(command, env=os.environ | variables, text=True).strip()


def test_a_compiled_model_answers_on_other_processors(run, tmp_path, monkeypatch):
    model, kernels = tmp_path / "model", tmp_path / "kernels"
    crfrank.OneVsAll(tune=None).fit(np.eye(2).repeat(3, axis=0), list("aaabbb")).save(model)
    crfrank.load(model)  # from the usual cache
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(kernels))
    monkeypatch.setattr("numba.config.CACHE_DIR", str(kernels))
    assert str(kernels) in run("compile", model, "--no-portable").err
    of_this_processor = len(list(kernels.glob("*/*")))
    assert run("compile", model).status == 0
    assert len(list(kernels.glob("*/*"))) >= 2 * of_this_processor > 0
    moved = kernels.rename(tmp_path / "moved")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(moved))
    fewer = ",".join(own_processor().features.split(",")[1:])
    assert answer(model) == "['b' 'a'] 0"
    assert answer(model, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=fewer) == "['b' 'a'] 0"
    assert answer(model, NUMBA_CPU_NAME="generic") == "['b' 'a'] 0"
    assert answer(model, NUMBA_CACHE_DIR=str(kernels)) != "['b' 'a'] 0"  # the count can rise


def test_code_stands_in_only_where_the_processor_has_its_features():
    with_all = ANY._replace(name="new", features=f"+avx512f,{WITH_AVX2.features}")
    without_fma = with_all._replace(features=with_all.features.replace("+fma", "-fma"))
    assert with_all.runs(WITH_AVX2) and without_fma.runs(ANY) and ANY.runs(ANY)
    assert not without_fma.runs(WITH_AVX2) and not ANY.runs(WITH_AVX2)


def test_what_cannot_be_compiled_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("no model")
    with pytest.raises(crfrank.InputError, match="not a crfrank model"):
        crfrank.compile_kernels(tmp_path / "file")
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "file"))
    with pytest.raises(crfrank.InputError, match="set NUMBA_CACHE_DIR"):
        crfrank.compile_kernels()
