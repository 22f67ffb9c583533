"""The compiled scorer: checks the kernel against known answers, and spreads large batches over the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import numba
import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.network.arrays import Network
from reportgen.network.compiled import known_answers
from reportgen.network.compiled.cache import cached_kernel
from reportgen.network.compiled.kernel import run_tiles
from reportgen.network.compiled.layout import Layout
from reportgen.network.scorer import Score

_WINDOWS_WORTH_A_THREAD = 8192


def _gives_known_answers(kernel: Callable[..., None]) -> bool:
    return known_answers.are_given_by(partial(CompiledScorer, kernel=kernel))


_SOURCES = ("forward.py", "backward.py", "lanes.py", "../arrays.py")
_checked_kernel = cached_kernel(*_SOURCES, check=_gives_known_answers, nogil=True, _nrt=False, error_model="numpy")(
    run_tiles
)


class CompiledScorer:
    def __init__(self, network: Network, score: Score, kernel: Callable[..., None] = _checked_kernel) -> None:
        self._network, self._score, self._kernel = network, score, kernel
        self._forward = Layout(network, slopes=False)
        self._nothing = np.empty((0, network.steps, network.features), np.float32)

    @cached_property
    def _backward(self) -> Layout:
        return Layout(self._network, slopes=True)

    def scores(self, windows: Singles) -> Floats:
        return self._run(self._forward, windows, self._nothing)

    def reconstruct(self, windows: Singles) -> Singles:
        self._run(self._forward, windows, outputs := np.empty(windows.shape, np.float32))
        return outputs

    def gradients(self, windows: Singles) -> Singles:
        self._run(self._backward, windows, slopes := np.empty(windows.shape, np.float32))
        return slopes

    def _run(self, layout: Layout, windows: Singles, cells: Singles) -> Floats:
        if windows.shape[1:] != self._nothing.shape[1:]:
            raise ValueError(f"expected windows of shape {self._nothing.shape[1:]}, got {windows.shape[1:]}")
        scores = np.empty(len(windows))
        run = partial(self._run_part, layout)
        threads = min(numba.config.NUMBA_NUM_THREADS, len(windows) // _WINDOWS_WORTH_A_THREAD)
        if threads < 2:
            run(windows, scores, cells)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, *(np.array_split(each, threads) for each in (windows, scores, cells))))
        return scores

    def _run_part(self, layout: Layout, windows: Singles, scores: Floats, cells: Singles) -> None:
        # One array type means one compilation, and Numba counts a read-only array as another type.
        windows = np.require(windows, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])
        skip, sign = self._network.skip, self._network.sign
        self._kernel(layout.memory(), layout.plan, skip, sign, self._score == "mae", windows, scores, cells)
