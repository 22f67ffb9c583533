"""Lays a network out in memory for the kernel."""

import numpy as np

from reportgen.arrays import Singles
from reportgen.network.arrays import Kind, Layer, Network
from reportgen.network.compiled.forward import BLOCK, LAYER, RECORD
from reportgen.network.compiled.lanes import LANES

_CACHE_LINE = 16  # float32 values
_GATES = {Kind.DENSE: 1, Kind.LSTM: 4, Kind.GRU: 3}


class Layout:
    """With `slopes`, every step keeps its record for the backward pass. Without, each overwrites the last."""

    def __init__(self, network: Network, *, slopes: bool) -> None:
        self._size = 0
        self._weights: dict[int, Singles] = {}
        steps, columns = network.steps, network.features
        source, stride = self._reserve(steps * columns), columns * LANES
        source_slope = self._reserve(steps * columns) if slopes else 0
        widest = max(layer.units for layer in network.layers)
        fed, state_slope, cell_slope = (self._reserve(rows) for rows in (4 * widest, widest, widest))
        shared_record = self._reserve(RECORD * widest)
        self.plan = np.zeros(len(network.layers), LAYER)
        for entry, layer in zip(self.plan, network.layers, strict=True):
            _require_fitting_weights(layer, columns)
            varies = stride > 0 if layer.kind == Kind.DENSE else layer.returns_sequence
            outputs = (steps if varies else 1) * layer.units
            places = {
                **{"kind": layer.kind, "activation": layer.activation, "columns": columns, "units": layer.units},
                **{"rows": layer.kernel.shape[1], "source": source, "source_stride": stride, "fed": fed},
                **{"kernel": self._matrix(layer.kernel), "recurrent": self._matrix(layer.recurrent_kernel)},
                **{"bias": self._bias(layer.bias), "recurrent_bias": self._bias(layer.recurrent_bias)},
                **{"target": self._reserve(outputs), "target_stride": varies * layer.units * LANES},
                "record": shared_record,
            }
            if slopes:
                record = RECORD * layer.units * (layer.kind != Kind.DENSE)
                places |= {"record": self._reserve((steps + 1) * record), "record_stride": record * LANES}
                places |= {"source_slope": source_slope, "target_slope": self._reserve(outputs)}
                places |= {"state_slope": state_slope, "cell_slope": cell_slope}
                places["kernel_back"] = self._matrix(layer.kernel.T)
                places["recurrent_back"] = self._matrix(layer.recurrent_kernel.T)
            for name, value in places.items():
                entry[name] = value
            source, stride, source_slope = (int(entry[name]) for name in ("target", "target_stride", "target_slope"))
            columns = layer.units
        if columns != network.features:
            raise ValueError("its output is not as wide as its input")

    def memory(self) -> Singles:
        """A private copy makes the scorer safe in threads; aligning it keeps each row within whole cache lines."""
        space = np.zeros(self._size + _CACHE_LINE, np.float32)
        memory = space[-(space.ctypes.data // space.itemsize) % _CACHE_LINE :]
        for offset, values in self._weights.items():
            memory[offset : offset + len(values)] = values
        return memory

    def _reserve(self, rows: int) -> int:
        """With room for a matrix product to run on to the end of its last block."""
        offset = self._size
        self._size += (rows + BLOCK) * LANES
        return offset

    def _place(self, values: Singles) -> int:
        offset = self._reserve(values.size // LANES)
        self._weights[offset] = values.ravel()
        return offset

    def _matrix(self, kernel: Singles) -> int:
        padded = np.pad(kernel, ((0, 0), (0, -kernel.shape[1] % BLOCK)))
        return self._place(padded.reshape(len(kernel), padded.shape[1] // BLOCK, BLOCK).transpose(1, 0, 2))

    def _bias(self, bias: Singles) -> int:
        return self._place(np.repeat(np.pad(bias, (0, -len(bias) % BLOCK)), LANES))


def _require_fitting_weights(layer: Layer, columns: int) -> None:
    """The kernel checks no bounds."""
    rows = _GATES[layer.kind] * layer.units
    wanted = (columns, rows), (0 if layer.kind == Kind.DENSE else layer.units, rows)
    if layer.units < 1 or (layer.kernel.shape, layer.recurrent_kernel.shape) != wanted:
        raise ValueError("its weights do not match its layers")
