import os
import signal
import socket
import sys
import time
import warnings

import pytest

from crfrank.cluster import connection
from crfrank.errors import InputError, Notice
from crfrank.runtime.jobs import run_tasks


def test_tasks_run_in_the_workers_and_come_back_in_order(cluster):
    def square(shared, number):
        time.sleep(0.05 * (number % 3))
        return shared[number] ** 2, os.getpid()

    shared = list(range(12))
    squares, processes = zip(*run_tasks(square, [(shared, n) for n in shared], ""), strict=True)
    assert squares == tuple(n**2 for n in shared)
    assert set(processes) <= set(cluster.client.run(os.getpid).values())


def test_tasks_run_here_again_after_the_block(local):
    with connection.connect(local):
        pass
    assert run_tasks(os.getpid, [()], "") == [os.getpid()]


def test_a_worker_killed_mid_run_loses_nothing(cluster, tmp_path):
    marker = tmp_path / "killed"

    def double(shared, number):
        if number == 3 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return 2 * shared[number]

    shared = list(range(8))
    assert run_tasks(double, [(shared, n) for n in shared], "") == [2 * n for n in shared]
    assert marker.exists()


def test_errors_and_notices_reach_the_client(cluster):
    def complain():
        raise InputError("no labels", "data.csv", 7)

    with pytest.raises(InputError, match=r"data\.csv:7: no labels"):
        run_tasks(complain, [()], "")
    with pytest.warns(Notice, match="read flat"):
        run_tasks(lambda: warnings.warn("read flat", Notice, stacklevel=1), [()], "")


def test_local_workers_listen_on_loopback_alone_and_want_keys(cluster):
    import psutil

    processes = [os.getpid(), *cluster.client.run(os.getpid).values()]
    sockets = [found for pid in processes for found in psutil.Process(pid).net_connections()]
    assert {found.laddr.ip for found in sockets if found.status == "LISTEN"} == {"127.0.0.1"}
    addresses = [cluster.client.scheduler.address, *cluster.client.nthreads()]
    assert all(address.startswith("tls://") for address in addresses)


def test_an_address_without_a_scheduler_is_named(workers, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match=address), connection.connect(address):
            pass


def test_a_worker_with_another_version_is_refused(local, monkeypatch):
    client = os.getpid()
    monkeypatch.setattr(connection, "version", lambda _: "2" if os.getpid() == client else "1")
    with pytest.raises(InputError, match="has crfrank 1: install 2"), connection.connect(local):
        pass


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'install "\.\[cluster\]"'), connection.connect("local"):
        pass
