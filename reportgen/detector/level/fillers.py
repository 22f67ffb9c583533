"""The values that recorders write where they have no reading."""

import numpy as np

from reportgen.arrays import Bools, Floats

_CODES = (99.0, 99.9, 99.99, 999.0, 999.9, 999.99, 9999.0, 9999.9, 32767.0, 32768.0, 65535.0, 99999.0)
_FAR, _ABSURD = 15.0, 1000.0  # noise deviations


def is_filler(readings: Floats, expected: Floats, noise: Floats) -> Bools:
    """Zero or a code such as 9999 where a reading is nowhere near it, or a value that no damage could give."""
    distance = np.abs(readings - expected)
    found: Bools = distance > _FAR * noise
    far = readings[found]
    absurd = distance[found] > np.maximum(_ABSURD * noise[found], 5 * np.abs(expected[found]))
    found[found] = (far == 0) | np.isin(np.abs(far), _CODES) | absurd
    return found
