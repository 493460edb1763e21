import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import crfrank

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


@pytest.fixture
def load_twice(tmp_path):
    """Calls a kernel in a new process. Gives its result, and whether it came from the cache."""
    header = "from crfrank.runtime.compiling import inlined, kernel\n"
    (tmp_path / "piece.py").write_text(f"{header}@inlined\ndef two():\n    return 2\n")
    source = f"{header}from piece import two\n@kernel\ndef twice(x):\n    return two() * x\n"
    (tmp_path / "twice.py").write_text(source)

    def load_twice(before=""):
        code = f"{before}\nfrom twice import twice\nprint(twice(21), bool(twice.stats.cache_hits))"
        variables = {"NUMBA_CACHE_DIR": str(tmp_path / "kernels"), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", f"import sys; sys.path.append({str(tmp_path)!r})\n{code}"]
        return subprocess.check_output(command, env=os.environ | variables, text=True).strip()

    assert load_twice() == "42 False"
    return load_twice


def test_a_damaged_cache_is_compiled_again(tmp_path, load_twice):
    [file] = tmp_path.glob("kernels/crfrank/*")
    whole = file.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:900] + b"\xff" * 9 + whole[909:]):
        file.write_bytes(damaged)
        assert load_twice() == "42 False"
    assert load_twice() == "42 True"


def test_a_folder_that_may_not_be_written_is_still_read(load_twice):
    assert load_twice("import os; os.access = lambda *_, **__: False") == "42 True"


def test_an_edit_to_a_piece_in_another_file_is_noticed(tmp_path, load_twice):
    piece = tmp_path / "piece.py"
    piece.write_text(piece.read_text().replace("return 2", "return 3"))
    assert load_twice() == "63 False"
