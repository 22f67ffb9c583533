"""The compiled scorer's loop over tiles of windows. It is compiled once, for every network."""

from typing import Any

import numba

from reportgen.arrays import Floats, Singles
from reportgen.network.compiled.backward import run_layer_back
from reportgen.network.compiled.forward import clear, inlined, run_layer
from reportgen.network.compiled.lanes import LANES, above, load, store


def run_tiles(
    memory: Singles,
    plan: Any,
    skip: float,
    sign: float,
    absolute: bool,
    windows: Singles,
    scores: Floats,
    cells: Singles,
) -> None:
    """Fill `scores` for (n, T, F) windows. The tile sits at `memory[0]`.

    Unless `cells` is empty, it gets the gradients if the plan has places for slopes, and otherwise the outputs.
    """
    count, steps, features = windows.shape
    has_slopes = plan[0].source_slope > 0
    for first in range(0, count, LANES):
        filled = min(LANES, count - first)
        for lane in range(filled):
            scores[first + lane] = 0.0
            at = numba.uintp(lane)
            for step in range(steps):
                for feature in range(features):
                    memory[at] = windows[numba.uintp(first + lane), step, feature]
                    at += numba.uintp(LANES)
        for index in range(len(plan)):
            layer = plan[index]
            run_layer(memory, layer, steps)
            if has_slopes:
                clear(memory, layer.target_slope, layer.units * (steps if layer.target_stride else 1))
        for step in range(steps):
            _compare(memory, plan, skip, sign, absolute, step, 1 / (steps * features))
            for lane in range(filled):
                scores[first + lane] += memory[plan[0].fed + lane]
        for index in range(len(plan) if has_slopes else 0):
            run_layer_back(memory, plan[len(plan) - 1 - index], steps)
        for lane in range(filled if len(cells) else 0):
            at = numba.uintp(plan[0].source_slope + lane)
            for step in range(steps):
                for feature in range(features):
                    cells[numba.uintp(first + lane), step, feature] = memory[at]
                    at += numba.uintp(LANES)
    for index in range(count):
        scores[index] /= steps * features


@inlined
def _compare(memory: Singles, plan: Any, skip: float, sign: float, absolute: bool, step: int, weight: float) -> None:
    """Leaves one step's output in place of its input, the sum of its errors in `fed`, and the first slopes."""
    first, last = plan[0], plan[len(plan) - 1]
    store(memory, first.fed, 0.0)
    for at in range(0, last.units * LANES, LANES):
        cell, result = step * first.source_stride + at, step * last.target_stride + at
        x = load(memory, cell)
        output = x * skip + load(memory, last.target + result) * sign
        factor = above(x, output) - above(output, x) if absolute else x - output
        store(memory, first.fed, load(memory, first.fed) + (x - output) * factor)
        store(memory, cell, output)
        if first.source_slope:
            slope = factor * (weight if absolute else 2 * weight)
            store(memory, first.source_slope + cell, slope * (1.0 - skip))
            store(memory, last.target_slope + result, load(memory, last.target_slope + result) - slope * sign)
