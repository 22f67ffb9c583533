"""Which sensors lead an attribution."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.explainers.results import Attribution

LEADING = 3


def descending(values: Floats) -> Ints:
    """Indices from the value that raises the score most to the one that lowers it most; ties keep their order."""
    return np.argsort(-values, kind="stable")


def leading_of(values: Floats, features: tuple[str, ...], count: int = LEADING) -> tuple[str, ...]:
    first, *others = descending(values)[:count]
    return (features[first], *(features[index] for index in others if values[index] > 0))


def leading_features(attribution: Attribution, features: tuple[str, ...], count: int = LEADING) -> tuple[str, ...]:
    """The features that raise the score most: at least one, and past the first only those that do raise it."""
    return leading_of(attribution.by_feature, features, count)
