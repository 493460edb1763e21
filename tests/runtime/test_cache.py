import subprocess
import sys

import pytest

from crfrank.errors import Notice
from crfrank.runtime import cache


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("CRFRANK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_only_its_owner_can_read_it():
    cache.store({b"a": b"text"})
    assert cache.fetch([b"a", b"b"]) == {b"a": b"text"}
    assert cache.cache_file().stat().st_mode & 0o077 == 0


def test_a_full_cache_drops_its_oldest_entries(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 250_000)
    for key in (b"a", b"b", b"c"):
        cache.store({key: key * 100_000})
    assert list(cache.fetch([b"a", b"b", b"c"])) == [b"b", b"c"]


def test_discarded_entries_free_their_space():
    cache.store({b"a": b"secret" * 200_000, b"b": b"kept"})
    cache.discard([b"a"])
    content = cache.cache_file().read_bytes()
    assert len(content) < 50_000
    assert b"secret" not in content
    assert cache.fetch([b"a", b"b"]) == {b"b": b"kept"}


def test_a_damaged_entry_is_not_returned():
    cache.store({b"a": b"first", b"b": b"second"})
    file = cache.cache_file()
    file.write_bytes(file.read_bytes().replace(b"first", b"fIrst"))
    assert cache.fetch([b"a", b"b"]) == {b"b": b"second"}


@pytest.mark.parametrize("damage", [lambda content: content[:5000], lambda _: b"damaged"])
def test_a_damaged_file_is_replaced(damage):
    cache.store({b"a": b"text" * 10_000})
    cache.cache_file().write_bytes(damage(cache.cache_file().read_bytes()))
    with pytest.warns(Notice, match="could not be used"):
        assert cache.fetch([b"a"]) == {}
    cache.store({b"a": b"again"})
    assert cache.fetch([b"a"]) == {b"a": b"again"}


def test_a_folder_that_cannot_be_written_gives_one_notice(folder):
    folder.write_text("a file, which stops even root")
    with pytest.warns(Notice, match="could not be used") as notices:
        cache.store({b"a": b"text"})
        assert cache.fetch([b"a"]) == {}
    assert len(notices) == 1


def test_processes_write_at_the_same_time():
    script = """
import sys
from crfrank.runtime import cache
for number in range(50):
    cache.store({cache.key_for(sys.argv[1], number): bytes([number])})"""
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    expected = {cache.key_for(name, n): bytes([n]) for name in "abc" for n in range(50)}
    assert cache.fetch(expected) == expected
