import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import crfrank
from crfrank.runtime.compiling import kernel

TRAIN = """
import atexit
from numba.core import event
from crfrank.cli import run_process

event.register("numba:compile", recorder := event.RecordingListener())
atexit.register(lambda: print(*{e.data["dispatcher"].__module__ for _, e in recorder.buffer}))
run_process()
"""


def test_a_first_run_with_nowhere_to_keep_kernels(tmp_path):
    """A file stands wherever a cache folder could go: permissions would not stop root."""
    package = tmp_path / "crfrank"
    shutil.copytree(Path(crfrank.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    rows = tmp_path / "rows.jsonl"
    rows.write_text('{"text": "weil", "labels": ["a"]}\n{"text": "als", "labels": ["b"]}\n')
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(rows))
    environment.pop("NUMBA_CACHE_DIR", None)
    done = subprocess.run(
        [sys.executable, "-c", TRAIN, "train", rows, "-o", "model"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("NUMBA_CACHE_DIR") == done.stderr.count("compiling kernels") == 1
    compiled = {name.rpartition(".")[2] for name in done.stdout.split()}
    assert "sums" in compiled
    assert not compiled & {"best", "pair_products", "cutting_planes", "f1_loss"}
    assert crfrank.load(tmp_path / "model").predict(["als"]) == [["b"]]


def zeroed_code(content):
    start = len(content) // 10
    return content[:start] + bytes(200) + content[start + 200 :]


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda b: b[: len(b) // 2], zeroed_code])
def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch, ending, damage):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    (tmp_path / "twice.py").write_text("def twice(x):\n    return 2 * x\n")
    twice = runpy.run_path(tmp_path / "twice.py", run_name=__name__)["twice"]

    def is_loaded():
        compiled = kernel(twice)
        assert compiled(21) == 42
        return bool(compiled.stats.cache_hits)

    assert not is_loaded()
    [file] = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]
