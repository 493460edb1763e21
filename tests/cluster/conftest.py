from contextlib import contextmanager

import pytest

from crfrank.cluster import connection


@pytest.fixture(scope="package")
def workers():
    """Two worker processes on loopback."""
    pytest.importorskip("distributed", reason='needs pip install ".[cluster]"')
    with connection.local_cluster(2) as started:
        yield started


@pytest.fixture
def local(workers, monkeypatch, tmp_path):
    """Makes `local` mean the running workers, and gives the test a cache of its own."""

    @contextmanager
    def running(_):
        workers.wait_for_workers(2, timeout=120)
        yield workers

    monkeypatch.setattr(connection, "local_cluster", running)
    monkeypatch.setenv("CRFRANK_CACHE", str(tmp_path / "cache"))
    return "local"


@pytest.fixture
def cluster(local):
    with connection.connect(local) as connected:
        yield connected
