"""The compiled scorer: lays a network out in memory for the kernel, and spreads large batches over the cores."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.network.arrays import Kind, Network
from reportgen.network.compiled.kernel import BLOCK, forward
from reportgen.network.compiled.lanes import LANES

_WINDOWS_WORTH_A_THREAD = 8192
_CACHE_LINE = 16  # float32 values


class CompiledScorer:
    def __init__(self, network: Network, steps: int, features: int) -> None:
        self._shape = (steps, features)
        self._skip, self._sign = network.skip, network.sign
        self._parts: list[Singles] = []
        source, stride, columns = self._reserve(steps * features), features * LANES, features
        widest = max(layer.kernel.shape[1] for layer in network.layers) + BLOCK
        scratch = [self._reserve(widest) for _ in ("fed", "gates", "cell")]
        plan = []
        for layer in network.layers:
            rows = layer.kernel.shape[1]
            gates = {Kind.DENSE: 1, Kind.LSTM: 4, Kind.GRU: 3}[layer.kind]
            recurrent_rows = 0 if layer.kind == Kind.DENSE else layer.units
            shapes = (layer.kernel.shape, layer.recurrent_kernel.shape)
            if layer.units < 1 or shapes != ((columns, gates * layer.units), (recurrent_rows, rows)):
                raise ValueError("its weights do not match its layers")  # the kernel checks no bounds
            varies = stride > 0 if layer.kind == Kind.DENSE else layer.returns_sequence
            target = self._reserve((steps if varies else 1) * layer.units + BLOCK)
            target_stride = layer.units * LANES if varies else 0
            weights = [self._matrix(layer.kernel), self._bias(layer.bias)]
            weights += [self._matrix(layer.recurrent_kernel), self._bias(layer.recurrent_bias)]
            sizes = [layer.kind, layer.activation, columns, layer.units, rows]
            plan.append([*sizes, *weights, source, stride, target, target_stride, *scratch])
            source, stride, columns = target, target_stride, layer.units
        if columns != features:
            raise ValueError("its output is not as wide as its input")
        self._plan = np.array(plan, np.int64)
        self._image = np.concatenate(self._parts)

    def scores(self, windows: Singles) -> Floats:
        return self._run(windows, np.empty((0, *self._shape), np.float32))

    def reconstruct(self, windows: Singles) -> Singles:
        outputs = np.empty(windows.shape, np.float32)
        self._run(windows, outputs)
        return outputs

    def _run(self, windows: Singles, outputs: Singles) -> Floats:
        if windows.shape[1:] != self._shape:
            raise ValueError(f"expected windows of shape {self._shape}, got {windows.shape[1:]}")
        scores = np.empty(len(windows))
        threads = min(numba.config.NUMBA_NUM_THREADS, len(windows) // _WINDOWS_WORTH_A_THREAD)
        if threads < 2:
            self._run_part(windows, scores, outputs)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(self._run_part, *(np.array_split(each, threads) for each in (windows, scores, outputs))))
        return scores

    def _run_part(self, windows: Singles, scores: Floats, outputs: Singles) -> None:
        # A private copy makes the scorer safe in threads; aligning it keeps each row within whole cache lines.
        space = np.empty(len(self._image) + _CACHE_LINE, np.float32)
        memory = space[-(space.ctypes.data // space.itemsize) % _CACHE_LINE :][: len(self._image)]
        memory[:] = self._image
        # One array type means one compilation, and Numba counts a read-only array as another type.
        windows = np.require(windows, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])
        forward(memory, self._plan, self._skip, self._sign, windows, scores, outputs)

    def _place(self, values: Singles) -> int:
        offset = sum(map(len, self._parts))
        self._parts.append(np.pad(values.ravel(), (0, -values.size % _CACHE_LINE)))
        return offset

    def _reserve(self, rows: int) -> int:
        return self._place(np.zeros(rows * LANES, np.float32))

    def _matrix(self, kernel: Singles) -> int:
        padded = np.pad(kernel, ((0, 0), (0, -kernel.shape[1] % BLOCK)))
        return self._place(padded.reshape(len(kernel), padded.shape[1] // BLOCK, BLOCK).transpose(1, 0, 2))

    def _bias(self, bias: Singles) -> int:
        return self._place(np.repeat(np.pad(bias, (0, -len(bias) % BLOCK)), LANES))
