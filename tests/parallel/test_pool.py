import logging
import os
import signal
import threading
import time

import pytest

from reportgen.parallel.confinement import apart
from reportgen.parallel.local import Workers, ctrl_c_held
from reportgen.parallel.pool import open_pool
from reportgen.parallel.worker import Failure, Task


def test_ctrl_c_waits_for_a_launch_even_if_another_thread_takes_the_signal():
    launched, stop = [], threading.Event()
    other = threading.Thread(target=stop.wait)
    other.start()
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), ctrl_c_held():
            signal.pthread_kill(other.ident, signal.SIGINT)
            time.sleep(0.2)
            launched.append(True)
    finally:
        stop.set()
        signal.signal(signal.SIGINT, usual)
    assert launched


def test_a_task_that_raises_or_always_kills_its_worker_fails_alone(tmp_path):
    class Engine(Task):
        def __init__(self, name):
            self.name = name

        def run(self, folder):
            if self.name == "fatal":
                with (folder / self.name).open("a") as tries:
                    tries.write("x")
                os.kill(os.getpid(), signal.SIGKILL)
            if self.name == "faulty":
                raise MemoryError("no room")
            return "done"

    others = [str(number) for number in range(60)]
    with open_pool(2, None, preload=["os"]) as pool:
        pool.share(tmp_path)
        tasks = [Engine(name) for name in ("faulty", *others, "fatal", *"abcdef")]
        results = {task.name: result for task, result in pool.run(tasks)}
    failures = {"fatal": Failure("its worker died twice"), "faulty": Failure("MemoryError: no room")}
    assert results == failures | dict.fromkeys((*others, *"abcdef"), "done")
    assert (tmp_path / "fatal").read_text() == "xx"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_workers_log_and_traceback_reach_the_driver_once(jobs, caplog, monkeypatch):
    class Faulty(Task):
        def run(self, shared):
            logging.getLogger("reportgen.somewhere").warning("falling back to %s", "this")
            return {}["missing"]

    monkeypatch.delattr(signal, "pthread_sigmask")  # as on Windows
    with caplog.at_level(logging.DEBUG, "reportgen"), open_pool(jobs, None, preload=["os"]) as pool:
        assert [result for _, result in pool.run([Faulty()])] == [Failure("KeyError: 'missing'")]
    assert caplog.text.count("falling back to this") == caplog.text.count(", in run\n") == 1


def test_stopping_workers_just_after_a_call_is_handed_over_raises_in_no_thread(monkeypatch):
    raised = []
    monkeypatch.setattr(threading, "excepthook", raised.append)
    for _ in range(8):
        workers = Workers(1, [], {})
        workers.submit(os.getpid)
        time.sleep(0.01)  # loky's thread now waits, and will next see the call and the order to stop together
        workers.submit(time.sleep, 60)
        workers.stop()
    assert not raised


def test_leaving_work_that_runs_apart_stops_it():
    began = time.monotonic()
    with pytest.raises(ZeroDivisionError), apart(lambda: time.sleep(300), "os", {}):
        raise ZeroDivisionError
    assert time.monotonic() - began < 200
