from pathlib import Path

import pytest

from crfrank.cluster.resuming import results_by_file
from crfrank.errors import InputError, Notice
from crfrank.runtime import cache


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{number}.txt" for number in range(12)]
    for path in paths:
        path.write_bytes(f"während {path.stem}\r\n".encode())
    return paths


@pytest.fixture
def shout(cluster, tmp_path):
    """Runs a job; gives its results and the files that it had to read."""
    log = tmp_path / "log"

    def upper(_, file):
        with log.open("a") as stream:
            print(file, file=stream)
        return file.read_bytes().decode().upper()

    def run(files, settings="same", interrupt=False):
        log.write_text("")
        with results_by_file(cluster, upper, files, settings) as results:
            if interrupt:
                raise KeyboardInterrupt
            return list(results), set(map(Path, log.read_text().splitlines()))

    return run


def test_results_are_in_order_and_nothing_stays_behind(shout, files):
    results, _ = shout([*files, files[0]])
    assert results == [f"WÄHREND {number}\r\n" for number in [*range(12), 0]]
    assert "WÄHREND".encode() not in cache.cache_file().read_bytes()


def test_no_result_is_lost_when_the_cache_is_too_small(shout, files, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 0)
    assert shout(files)[0] == [f"WÄHREND {number}\r\n" for number in range(12)]


def test_a_second_run_does_only_what_is_new_or_changed(shout, files):
    with pytest.raises(KeyboardInterrupt):
        shout(files[:8], interrupt=True)
    files[2].write_text("changed")
    with pytest.warns(Notice, match="7 of 12 files were done"):
        results, read = shout(files)
    assert read == {files[2], *files[8:]}
    assert results[1:3] == ["WÄHREND 1\r\n", "CHANGED"]


def test_other_settings_share_nothing(shout, files):
    with pytest.raises(KeyboardInterrupt):
        shout(files, interrupt=True)
    assert shout(files, settings="other")[1] == set(files)


def test_standard_input_is_refused(shout):
    with pytest.raises(InputError, match="cannot read a pipe"):
        shout(["-"])
