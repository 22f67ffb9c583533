"""Numba kernels whose cached machine code is used only while it is whole and every source of it is unchanged.

Numba alone looks at one file's date, and loads whatever it finds. A seal beside its files holds one checksum of the
sources and of those files.
"""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import platformdirs

from reportgen.store.files import write_atomically

_OUTER_CACHE = "REPORTGEN_OUTER_NUMBA_CACHE"

_log = logging.getLogger(__name__)


class KernelError(RuntimeError):
    """A kernel fails its check although it has just been compiled."""


def cached_kernel[**P, R](
    *sources: str, check: Callable[[Callable[..., Any]], bool] | None = None, **options: Any
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Like `numba.njit(cache=True, **options)`, for a function that Python calls. Numba is imported at the first call.

    `sources` are the other files that shape its code, relative to its own. `check` is given the kernel before its
    first use, and says whether it gives known answers.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @cache
        def load() -> _Kernel:
            for _ in ("as cached", "compiled afresh"):
                kernel = _Kernel(function, sources, options)
                if check is None or check(kernel):
                    return kernel
                _log.warning("The compiled code of %s gave wrong answers, so it is dropped.", function.__name__)
                kernel.clear()
            raise KernelError(f"{function.__name__} gives wrong answers when Numba compiles it on this machine")

        @wraps(function)
        def call(*arguments: P.args, **keywords: P.kwargs) -> R:
            result: R = load()(*arguments, **keywords)
            return result

        return call

    return decorate


def cache_kept_in(folder: Path) -> dict[str, str]:
    """The environment for a process that must write kernels nowhere else. It still copies those compiled before."""
    outer = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("numba")
    return {"NUMBA_CACHE_DIR": str(folder), _OUTER_CACHE: outer}


class _Kernel:
    def __init__(self, function: Callable[..., Any], sources: Sequence[str], options: dict[str, Any]) -> None:
        import numba

        file = Path(function.__code__.co_filename)
        self._name = f"{file.stem}.{function.__qualname__}"  # as Numba's own files begin
        numbers = {name: value for name, value in function.__globals__.items() if isinstance(value, int | float)}
        self._sources = b"".join((file.parent / name).read_bytes() for name in (file.name, *sources))
        self._sources += repr((numbers, options)).encode()  # imported constants are compiled in too
        self._folder: Path | None = None
        self._compilations = 0
        try:
            self._dispatcher = numba.njit(function, cache=True, **options)
            self._folder = Path(self._dispatcher.stats.cache_path)
            if not self._is_sound(self._folder):
                self.clear()
                if outer := os.environ.get(_OUTER_CACHE):
                    self._copy_from(self._folder, file.with_name("__pycache__"), Path(outer, self._folder.name))
        except (RuntimeError, OSError) as error:
            _log.info("%s is compiled in every run, because it cannot be cached: %s", self._name, error)
            self._dispatcher, self._folder = numba.njit(function, **options), None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self._dispatcher(*arguments, **keywords)
        except OSError as error:  # a full disk; the code that Numba could not save is in memory by now
            _log.info("%s could not be cached: %s", self._name, error)
            return self._dispatcher(*arguments, **keywords)
        finally:
            compilations = len(self._dispatcher.stats.cache_misses)
            if self._folder and compilations > self._compilations:
                self._compilations = compilations
                with suppress(OSError):  # without its seal, the next process compiles it again
                    write_atomically(self._seal(self._folder), self._checksum(self._folder))

    def clear(self) -> None:
        for file in self._files(self._folder) if self._folder else ():
            file.unlink(missing_ok=True)

    def _copy_from(self, folder: Path, *others: Path) -> None:
        for other in filter(self._is_sound, others):
            for file in (*self._files(other), self._seal(other)):
                shutil.copyfile(file, folder / file.name)

    def _is_sound(self, folder: Path) -> bool:
        with suppress(OSError):
            return self._seal(folder).read_bytes() == self._checksum(folder)
        return False

    def _files(self, folder: Path) -> list[Path]:
        return sorted(folder.glob(f"{self._name}-*.nb[ic]"))

    def _seal(self, folder: Path) -> Path:
        return folder / f"{self._name}.seal"

    def _checksum(self, folder: Path) -> bytes:
        return hashlib.sha256(b"".join([self._sources, *map(Path.read_bytes, self._files(folder))])).digest()
