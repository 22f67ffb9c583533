import os
import signal
import socket
import time

import pytest
from distributed import LocalCluster

import reportgen
from reportgen.parallel import cluster as cluster_module
from tests import commands


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as started:
        yield started


@pytest.mark.parametrize("kill", [False, True])
def test_a_cluster_gives_the_same_bytes_as_one_machine(cluster, demo_run, tmp_path, kill):
    process = commands.start("run", "--lang", "en,es", "--scheduler", cluster.scheduler_address, "--out", tmp_path)
    if kill:
        while not list(tmp_path.glob(".reportgen-work/notes/done/*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
    finished = commands.finish(process)
    assert finished.returncode == 0, finished.stderr
    assert commands.digests(tmp_path) == commands.digests(demo_run)
    assert cluster.scheduler.n_tasks > 10


def test_an_address_without_a_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "_WAIT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(reportgen.InputError, match=address):
            reportgen.run(scheduler=address, out=tmp_path)
