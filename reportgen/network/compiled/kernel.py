"""The compiled forward pass. It works on a tile of LANES windows, small enough to stay in the first-level cache.

Weights, biases and activations share one array, `memory`. A row of it is one quantity for every window of the tile.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import numba

from reportgen.arrays import Floats, Ints, Singles
from reportgen.network.arrays import Activation, Kind
from reportgen.network.compiled.lanes import LANES, at_least, at_most, load, store

BLOCK = 4  # rows of a matrix product that are summed at once

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    # Nothing here allocates, and without Numba's runtime no call pays for reference counting.
    return cast("Callable[_P, _R]", numba.njit(function, forceinline=True, _nrt=False, no_cpython_wrapper=True))


def _compiled(function: Callable[_P, _R]) -> Callable[_P, _R]:
    compiled = numba.njit(function, nogil=True, _nrt=False, error_model="numpy")
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache folder can be written
        compiled.enable_caching()
    return cast("Callable[_P, _R]", compiled)


@_inlined
def _tanh(x: Any) -> Any:
    """The degree 13/6 minimax ratio that Eigen, and so TensorFlow, also uses: within a few float32 roundings."""
    x = at_most(at_least(x, -7.9988117), 7.9988117)
    s = x * x
    odd = (s * -2.76076847742355e-16 + 2.00018790482477e-13) * s - 8.60467152213735e-11
    odd = (odd * s + 5.12229709037114e-08) * s + 1.48572235717979e-05
    odd = (odd * s + 6.37261928875436e-04) * s + 4.89352455891786e-03
    even = ((s * 1.19825839466702e-06 + 1.18534705686654e-04) * s + 2.26843463243900e-03) * s + 4.89352518554385e-03
    return x * odd / even


@_inlined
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


@_inlined
def _affine(memory: Singles, start: int, matrix: int, source: int, columns: int, target: int, rows: int) -> None:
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


@_inlined
def _lstm_step(memory: Singles, gates: int, cell: int, state: int, units: int, activation: int) -> None:
    size = units * LANES
    candidate, output = gates + 2 * size, gates + 3 * size
    _activate(memory, gates, gates, 2 * units, Activation.SIGMOID.value)
    _activate(memory, candidate, candidate, units, activation)
    _activate(memory, output, output, units, Activation.SIGMOID.value)
    for at in range(0, size, LANES):
        kept = load(memory, gates + size + at) * load(memory, cell + at)
        store(memory, cell + at, kept + load(memory, gates + at) * load(memory, candidate + at))
    _activate(memory, cell, candidate, units, activation)
    for at in range(0, size, LANES):
        store(memory, state + at, load(memory, output + at) * load(memory, candidate + at))


@_inlined
def _gru_step(memory: Singles, fed: int, gates: int, cell: int, state: int, units: int, activation: int) -> None:
    size = units * LANES
    candidate = gates + 2 * size
    for at in range(0, 2 * size, LANES):
        store(memory, gates + at, load(memory, gates + at) + load(memory, fed + at))
    _activate(memory, gates, gates, 2 * units, Activation.SIGMOID.value)
    for at in range(0, size, LANES):
        reset = load(memory, gates + size + at) * load(memory, candidate + at)
        store(memory, candidate + at, load(memory, fed + 2 * size + at) + reset)
    _activate(memory, candidate, candidate, units, activation)
    for at in range(0, size, LANES):
        update = load(memory, gates + at)
        value = update * load(memory, cell + at) + (1.0 - update) * load(memory, candidate + at)
        store(memory, cell + at, value)
        store(memory, state + at, value)


@_inlined
def _run_layer(memory: Singles, layer: Ints, steps: int) -> None:
    """A stride of zero marks one vector that stands for every step."""
    kind, activation, columns, units, rows, kernel, bias, recurrent, recurrent_bias = layer[:9]
    source, source_stride, target, target_stride, fed, gates, cell = layer[9:]
    if kind == Kind.DENSE.value:
        for step in range(steps if source_stride else 1):
            output = target + step * target_stride
            _affine(memory, bias, kernel, source + step * source_stride, columns, output, rows)
            _activate(memory, output, output, units, activation)
        return
    for at in range(0, units * LANES, LANES):
        store(memory, cell + at, 0.0)
    for step in range(steps):
        state = target + step * target_stride
        if step == 0 or source_stride:
            _affine(memory, bias, kernel, source + step * source_stride, columns, fed, rows)
        start = fed if kind == Kind.LSTM.value else recurrent_bias
        _affine(memory, start, recurrent, state - target_stride, units if step else 0, gates, rows)
        if kind == Kind.LSTM.value:
            _lstm_step(memory, gates, cell, state, units, activation)
        else:
            _gru_step(memory, fed, gates, cell, state, units, activation)


@_compiled
def forward(
    memory: Singles, plan: Ints, skip: float, sign: float, windows: Singles, scores: Floats, outputs: Singles
) -> None:
    """Fill `scores` for (n, T, F) windows, and `outputs` too unless it is empty. The tile sits at `memory[0]`."""
    count, steps, features = windows.shape
    result, result_stride, sums = plan[-1, 11], plan[-1, 12], plan[-1, 13]
    for first in range(0, count, LANES):
        filled = min(LANES, count - first)
        for lane in range(filled):
            at = numba.uintp(lane)
            for step in range(steps):
                for feature in range(features):
                    memory[at] = windows[numba.uintp(first + lane), step, feature]
                    at += numba.uintp(LANES)
        for index in range(len(plan)):
            _run_layer(memory, plan[index], steps)
        for lane in range(filled):
            scores[first + lane] = 0.0
        for step in range(steps):
            store(memory, sums, 0.0)
            for feature in range(features):
                cell = (step * features + feature) * LANES
                x = load(memory, cell)
                output = x * skip + load(memory, result + step * result_stride + feature * LANES) * sign
                store(memory, sums, load(memory, sums) + (x - output) * (x - output))
                store(memory, cell, output)
            for lane in range(filled):
                scores[first + lane] += memory[sums + lane]
        for lane in range(filled if len(outputs) else 0):
            for step in range(steps):
                for feature in range(features):
                    outputs[first + lane, step, feature] = memory[(step * features + feature) * LANES + lane]
    for index in range(count):
        scores[index] /= steps * features
