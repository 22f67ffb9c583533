"""Runs and moving means along the first axis."""

import numpy as np

from reportgen.arrays import Bools, Floats


def runs(mask: Bools) -> list[tuple[int, int]]:
    """The start and stop of each run of true values, as for a slice."""
    edges = np.flatnonzero(np.diff(np.concatenate(([False], mask, [False])))).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def joined(spans: list[tuple[int, int]], within: int) -> list[tuple[int, int]]:
    """Sorted spans, with those that start at most `within` after the previous one's end made one."""
    result: list[tuple[int, int]] = []
    for start, stop in spans:
        if result and start - result[-1][1] <= within:
            result[-1] = (result[-1][0], max(stop, result[-1][1]))
        else:
            result.append((start, stop))
    return result


def running_totals(values: Floats) -> Floats:
    """Row i is the sum of the rows before i, so there is one more row than in `values`."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=totals[1:])
    return totals


def moving_mean(values: Floats, span: int) -> Floats:
    """Row i is the mean of rows i to i + span - 1."""
    totals = running_totals(values)
    return (totals[span:] - totals[:-span]) / span
