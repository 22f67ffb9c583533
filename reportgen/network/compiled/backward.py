"""One layer's backward pass: from the score's slope at its output, and its steps' records, to the slope at its input.

Slopes are always added to what is there, so a vector that stands for every step collects the slopes of them all.
"""

from typing import Any

from reportgen.arrays import Singles
from reportgen.network.arrays import Activation, Kind
from reportgen.network.compiled.forward import CELL, EXTRA, affine, clear, inlined
from reportgen.network.compiled.lanes import LANES, above, load, store


@inlined
def _before_activation(slope: Any, output: Any, activation: int) -> Any:
    if activation == Activation.SIGMOID.value:
        return slope * output * (1.0 - output)
    if activation == Activation.TANH.value:
        return slope * (1.0 - output * output)
    if activation == Activation.RELU.value:
        return slope * above(output, 0.0)
    return slope


@inlined
def _lstm_step(memory: Singles, layer: Any, gates: int, before: int) -> None:
    """Replaces the gates by the slopes before their activations."""
    size = layer.units * LANES
    for at in range(0, size, LANES):
        here = gates + at
        admit, keep, candidate = load(memory, here), load(memory, here + size), load(memory, here + 2 * size)
        output, shown = load(memory, here + 3 * size), load(memory, here + EXTRA * size)
        state = load(memory, layer.state_slope + at)
        cell = load(memory, layer.cell_slope + at) + _before_activation(state * output, shown, layer.activation)
        store(memory, here, cell * candidate * admit * (1.0 - admit))
        store(memory, here + size, cell * load(memory, before + at) * keep * (1.0 - keep))
        store(memory, here + 2 * size, _before_activation(cell * admit, candidate, layer.activation))
        store(memory, here + 3 * size, state * shown * output * (1.0 - output))
        store(memory, layer.cell_slope + at, cell * keep)
        store(memory, layer.state_slope + at, 0.0)


@inlined
def _gru_step(memory: Singles, layer: Any, gates: int, before: int) -> None:
    """Likewise. The reset gate acts on the recurrent part alone, so the input's part has its own slopes, in `fed`."""
    size = layer.units * LANES
    for at in range(0, size, LANES):
        here = gates + at
        update, reset, recalled = load(memory, here), load(memory, here + size), load(memory, here + 2 * size)
        candidate, state = load(memory, here + EXTRA * size), load(memory, layer.state_slope + at)
        inner = _before_activation(state * (1.0 - update), candidate, layer.activation)
        for place in (here, layer.fed + at):
            store(memory, place, state * (load(memory, before + at) - candidate) * update * (1.0 - update))
            store(memory, place + size, inner * recalled * reset * (1.0 - reset))
        store(memory, here + 2 * size, inner * reset)
        store(memory, layer.fed + 2 * size + at, inner)
        store(memory, layer.state_slope + at, state * update)


@inlined
def run_layer_back(memory: Singles, layer: Any, steps: int) -> None:
    units, state = layer.units, layer.state_slope
    clear(memory, state, units)
    clear(memory, layer.cell_slope, units)
    last = steps - 1 if layer.source_stride or layer.kind != Kind.DENSE.value else 0
    for step in range(last, -1, -1):
        given, fed = layer.target_slope + step * layer.target_stride, layer.fed
        if layer.kind == Kind.DENSE.value:
            for at in range(0, units * LANES, LANES):
                output = load(memory, layer.target + step * layer.target_stride + at)
                store(memory, fed + at, _before_activation(load(memory, given + at), output, layer.activation))
        else:
            for at in range(0, units * LANES if layer.target_stride or step == last else 0, LANES):
                store(memory, state + at, load(memory, state + at) + load(memory, given + at))
            gates = layer.record + (step + 1) * layer.record_stride
            before = gates - layer.record_stride + CELL * units * LANES
            if layer.kind == Kind.LSTM.value:
                _lstm_step(memory, layer, gates, before)
                fed = gates
            else:
                _gru_step(memory, layer, gates, before)
            affine(memory, state, layer.recurrent_back, gates, layer.rows, state, units)
        source = layer.source_slope + step * layer.source_stride
        affine(memory, source, layer.kernel_back, fed, layer.rows, source, layer.columns)
