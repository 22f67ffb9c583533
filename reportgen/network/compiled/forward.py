"""One layer's forward pass over a tile of LANES windows, small enough to stay in the first-level cache.

Weights, biases and activations share one array, `memory`. A row of it is one quantity for every window of the tile.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from reportgen.arrays import Singles
from reportgen.network.arrays import Activation, Kind
from reportgen.network.compiled.lanes import LANES, at_least, at_most, load, store

BLOCK = 4  # rows of a matrix product that are summed at once

# A recurrent step leaves a record of six parts, each of `units` rows: up to four gates, one more value, and its cell.
EXTRA, CELL, RECORD = 4, 5, 6

# A layer's sizes and its places in memory. A stride of zero marks one vector that stands for every step.
LAYER = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("kind", "activation", "columns", "units", "rows", "kernel", "bias", "recurrent", "recurrent_bias"),
            *("source", "source_stride", "target", "target_stride", "record", "record_stride", "fed"),
            *("kernel_back", "recurrent_back", "source_slope", "target_slope", "state_slope", "cell_slope"),
        )
    ]
)


def inlined[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    # Nothing here allocates, and without Numba's runtime no call pays for reference counting.
    return cast("Callable[P, R]", numba.njit(function, forceinline=True, _nrt=False, no_cpython_wrapper=True))


@inlined
def _tanh(x: Any) -> Any:
    """The degree 13/6 minimax ratio that Eigen, and so TensorFlow, also uses: within a few float32 roundings."""
    x = at_most(at_least(x, -7.9988117), 7.9988117)
    s = x * x
    odd = (s * -2.76076847742355e-16 + 2.00018790482477e-13) * s - 8.60467152213735e-11
    odd = (odd * s + 5.12229709037114e-08) * s + 1.48572235717979e-05
    odd = (odd * s + 6.37261928875436e-04) * s + 4.89352455891786e-03
    even = ((s * 1.19825839466702e-06 + 1.18534705686654e-04) * s + 2.26843463243900e-03) * s + 4.89352518554385e-03
    return x * odd / even


@inlined
def _activate(memory: Singles, source: int, target: int, rows: int, activation: int) -> None:
    if activation == Activation.SIGMOID.value:
        for at in range(0, rows * LANES, LANES):
            store(memory, target + at, _tanh(load(memory, source + at) * 0.5) * 0.5 + 0.5)
    elif activation == Activation.TANH.value:
        for at in range(0, rows * LANES, LANES):
            store(memory, target + at, _tanh(load(memory, source + at)))
    elif activation == Activation.RELU.value:
        for at in range(0, rows * LANES, LANES):
            store(memory, target + at, at_least(load(memory, source + at), 0.0))
    elif source != target:
        for at in range(0, rows * LANES, LANES):
            store(memory, target + at, load(memory, source + at))


@inlined
def affine(memory: Singles, start: int, matrix: int, source: int, columns: int, target: int, rows: int) -> None:
    """target = start + matrix @ source, with the rows rounded up to whole blocks."""
    for at in range(0, rows * LANES, BLOCK * LANES):
        a, b = load(memory, start + at), load(memory, start + at + LANES)
        c, d = load(memory, start + at + 2 * LANES), load(memory, start + at + 3 * LANES)
        for column in range(columns):
            x = load(memory, source + column * LANES)
            a = a + x * memory[numba.uintp(matrix)]
            b = b + x * memory[numba.uintp(matrix + 1)]
            c = c + x * memory[numba.uintp(matrix + 2)]
            d = d + x * memory[numba.uintp(matrix + 3)]
            matrix += BLOCK
        store(memory, target + at, a)
        store(memory, target + at + LANES, b)
        store(memory, target + at + 2 * LANES, c)
        store(memory, target + at + 3 * LANES, d)


@inlined
def clear(memory: Singles, target: int, rows: int) -> None:
    for at in range(0, rows * LANES, LANES):
        store(memory, target + at, 0.0)


@inlined
def _lstm_step(memory: Singles, gates: int, before: int, state: int, units: int, activation: int) -> None:
    size = units * LANES
    candidate, output, shown, cell = gates + 2 * size, gates + 3 * size, gates + EXTRA * size, gates + CELL * size
    _activate(memory, gates, gates, 2 * units, Activation.SIGMOID.value)
    _activate(memory, candidate, candidate, units, activation)
    _activate(memory, output, output, units, Activation.SIGMOID.value)
    for at in range(0, size, LANES):
        kept = load(memory, gates + size + at) * load(memory, before + at)
        store(memory, cell + at, kept + load(memory, gates + at) * load(memory, candidate + at))
    _activate(memory, cell, shown, units, activation)
    for at in range(0, size, LANES):
        store(memory, state + at, load(memory, output + at) * load(memory, shown + at))


@inlined
def _gru_step(memory: Singles, fed: int, gates: int, before: int, state: int, units: int, activation: int) -> None:
    size = units * LANES
    candidate, cell = gates + EXTRA * size, gates + CELL * size
    for at in range(0, 2 * size, LANES):
        store(memory, gates + at, load(memory, gates + at) + load(memory, fed + at))
    _activate(memory, gates, gates, 2 * units, Activation.SIGMOID.value)
    for at in range(0, size, LANES):
        reset = load(memory, gates + size + at) * load(memory, gates + 2 * size + at)
        store(memory, candidate + at, load(memory, fed + 2 * size + at) + reset)
    _activate(memory, candidate, candidate, units, activation)
    for at in range(0, size, LANES):
        update = load(memory, gates + at)
        value = update * load(memory, before + at) + (1.0 - update) * load(memory, candidate + at)
        store(memory, cell + at, value)
        store(memory, state + at, value)


@inlined
def run_layer(memory: Singles, layer: Any, steps: int) -> None:
    kernel, bias, columns, units, rows = layer.kernel, layer.bias, layer.columns, layer.units, layer.rows
    source, source_stride, target_stride, fed = layer.source, layer.source_stride, layer.target_stride, layer.fed
    if layer.kind == Kind.DENSE.value:
        for step in range(steps if source_stride else 1):
            output = layer.target + step * target_stride
            affine(memory, bias, kernel, source + step * source_stride, columns, output, rows)
            _activate(memory, output, output, units, layer.activation)
        return
    clear(memory, layer.record + CELL * units * LANES, units)  # the record before the first step
    for step in range(steps):
        state, gates = layer.target + step * target_stride, layer.record + (step + 1) * layer.record_stride
        before = gates - layer.record_stride + CELL * units * LANES
        if step == 0 or source_stride:
            affine(memory, bias, kernel, source + step * source_stride, columns, fed, rows)
        start = fed if layer.kind == Kind.LSTM.value else layer.recurrent_bias
        affine(memory, start, layer.recurrent, state - target_stride, units if step else 0, gates, rows)
        if layer.kind == Kind.LSTM.value:
            _lstm_step(memory, gates, before, state, units, layer.activation)
        else:
            _gru_step(memory, fed, gates, before, state, units, layer.activation)
