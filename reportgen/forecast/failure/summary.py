"""What a history says of an engine's wear at each flight, from that flight and those before it."""

import numpy as np

from reportgen.arrays import Floats, Ints

_RATES = np.geomspace(0.7, 20, 10)  # e-foldings of wear over one horizon
_USUAL_RATE = 2.5
LONGEST = 16  # horizons; the sums below would overflow on a longer history


def summarise(ages: Ints, measures: Floats, weight: Floats, horizon: int) -> tuple[Floats, Floats]:
    """The network's (n, I) inputs, and the (n, K) wear with its noise smoothed away.

    Wear is fitted as a level plus an exponential, at each of several rates, and the fits are averaged by how likely
    they are. All come from running sums, so flights may be missing anywhere.
    """
    span = (ages - ages[0] + 1) / horizon
    growth = np.exp(np.outer(_RATES, span))
    weighted, count = weight * measures.T, np.cumsum(weight)
    mean = np.cumsum(weighted, axis=1) / count
    total = np.cumsum(weight * growth, axis=1) / growth
    variance = np.cumsum(weight * growth**2, axis=1) / growth**2 - total**2 / count + 0.01
    covariance = np.cumsum(weighted[:, None] * growth, axis=2) / growth - mean[:, None] * total
    size = covariance / variance

    evidence = (size * covariance).sum(axis=0) - len(mean) * np.log(variance)
    evidence -= np.square(np.log(_RATES / _USUAL_RATE) / 0.8)[:, None]
    belief = np.exp((evidence - evidence.max(axis=0)) / 2)
    belief /= belief.sum(axis=0)
    size *= belief
    share = (size * total).sum(axis=1) / count
    rise, slope = size.sum(axis=1) - share, _RATES @ size
    speed, rate = np.sqrt(np.square(slope).sum(axis=0) + 1), np.log(_RATES) @ belief
    doubt = np.sqrt(np.maximum(np.log(_RATES) ** 2 @ belief - rate**2, 1e-6))

    recent = (covariance[:, 3::3] / total[3::3]).reshape(-1, len(ages))  # exponential means, less the whole mean
    sizes = np.log([count, span, ages / horizon, speed, np.square(rise).sum(axis=0) + 0.1])
    began_late = np.full(len(ages), ages[0] > 0.04 * horizon + 1)
    inputs = np.vstack(
        [mean, mean - share, rise, slope / speed, recent, sizes, rate, doubt, span, ages / horizon, began_late]
    )
    return inputs.T, (mean + rise).T
