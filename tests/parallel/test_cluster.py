import os
import signal
import socket
import time

import pytest
from distributed import LocalCluster, get_client

import reportgen
from reportgen.parallel import cluster as cluster_module
from reportgen.parallel.pool import open_pool
from reportgen.parallel.worker import Task
from reportgen.versions import library_versions
from tests import commands


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as started:
        yield started


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes_as_one_machine(cluster, demo_run, tmp_path):
    process = commands.start("run", "--lang", "en,es", "--scheduler", cluster.scheduler_address, "--out", tmp_path)
    while cluster.scheduler.n_tasks < 8:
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


def test_a_worker_that_joins_late_with_other_versions_is_refused(cluster):
    class Numbered(Task):
        def run(self, shared):
            time.sleep(0.01)
            return shared

    def age():
        library_versions()["numpy"] = "0.1"

    with open_pool(None, cluster.scheduler_address, preload=()) as pool:
        pool.share(7)
        assert [result for _, result in pool.run([Numbered()])] == [7]
        client = get_client()
        first = set(client.nthreads())
        cluster.scale(3)
        client.wait_for_workers(3)
        [late] = set(client.nthreads()) - first
        client.run(age, workers=[late])
        with pytest.raises(reportgen.InputError, match=f"{late} has numpy 0.1"):
            list(pool.run([Numbered() for _ in range(300)]))
