"""Opens a pool: this process alone, workers on this machine, or a Dask cluster."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import joblib

from reportgen.errors import InputError
from reportgen.parallel.fan_out import OneProcess, Pool
from reportgen.parallel.local import local_backend


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None, preload: Sequence[str]) -> Iterator[Pool]:
    """Local workers import the modules of `preload` at once, while the driver reads and scores."""
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be 1 or more.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*tasks (have been successfully executed|which were still being)")
        warnings.filterwarnings("ignore", "A worker stopped while")  # loky replaces one that has grown by 300 MB
        with _cluster_pool(scheduler) if scheduler else _local_pool(jobs, preload) as pool:
            yield pool


def _cluster_pool(scheduler: str) -> AbstractContextManager[Pool]:
    try:
        from reportgen.parallel.cluster import cluster_pool
    except ModuleNotFoundError:
        raise InputError('--scheduler needs Dask: install reportgen with its "cluster" extra.') from None
    return cluster_pool(scheduler)


@contextmanager
def _local_pool(jobs: int | None, preload: Sequence[str]) -> Iterator[Pool]:
    with joblib.parallel_config("loky"):
        count = joblib.effective_n_jobs(jobs or -1)  # one, in a process that may have no children
    if count == 1:
        yield OneProcess()
        return
    with local_backend(count, preload) as backend, joblib.parallel_config(backend, n_jobs=count):
        yield Pool(count)
