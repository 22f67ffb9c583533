"""The same tasks on a Dask cluster, through joblib's backend."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import joblib
from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from reportgen.errors import InputError
from reportgen.parallel import worker
from reportgen.parallel.fan_out import Pool
from reportgen.versions import library_versions

_WAIT_SECONDS = 15


class _Delivery(WorkerPlugin):  # type: ignore[misc]
    """Unlike scattered data, a plugin also reaches workers that join or restart later."""

    def __init__(self, key: str, value: Any) -> None:
        self.key, self.value = key, value

    def setup(self, **_: Any) -> None:
        worker.shared_by_key[self.key] = self.value

    def teardown(self, **_: Any) -> None:
        worker.shared_by_key.pop(self.key, None)


class _ClusterPool(Pool):
    death = KilledWorker

    def __init__(self, client: Any) -> None:
        super().__init__(len(client.nthreads()))
        self._client = client

    def share(self, value: Any) -> None:
        key = f"reportgen-{secrets.token_hex(8)}"
        self._client.register_plugin(_Delivery(key, value), name=key)
        super().share(key)

    def _performer(self) -> Callable[..., worker.Logged[Any]]:
        return partial(_if_fit, library_versions(), super()._performer())

    def withdraw(self) -> None:
        if self._shared is not None:
            self._client.unregister_worker_plugin(self._shared)


@contextmanager
def cluster_pool(scheduler: str) -> Iterator[Pool]:
    try:
        client = Client(scheduler, timeout=_WAIT_SECONDS)
    except OSError, ValueError:
        raise InputError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        _require_fit_workers(client, scheduler)
        pool = _ClusterPool(client)
        try:
            with joblib.parallel_config("dask", n_jobs=-1, client=client):
                yield pool
        finally:
            pool.withdraw()


def _require_fit_workers(client: Any, scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
    except TimeoutError:
        raise InputError(f"The scheduler at {scheduler} has no workers. Start some with `dask worker`.") from None
    for address, versions in client.run(library_versions, on_error="return").items():
        _require_same(address, versions if isinstance(versions, dict) else {}, library_versions())


def _if_fit(wanted: dict[str, str], perform: Callable[..., Any], *arguments: Any) -> Any:
    """Runs on the worker before every task, since workers may join at any time."""
    _require_same(get_worker().address, library_versions(), wanted)
    return perform(*arguments)


def _require_same(address: str, found: dict[str, str], wanted: dict[str, str]) -> None:
    """Documents state the driver's library versions, so the workers must have the same."""
    for name, version in wanted.items():
        if found.get(name) != version:
            has = f"has {name} {found[name]}" if name in found else f"cannot load {name}"
            raise InputError(
                f"The worker at {address} {has}, and this machine has {version}. Stop it or install the same "
                "versions there, then run again: nothing that was finished is lost."
            )
