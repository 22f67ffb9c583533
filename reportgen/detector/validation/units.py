"""Other units that a sensor's readings are often kept in."""

import math
from functools import cache

# For each quantity, unit → (factor, offset) such that factor × reading + offset is in its first unit.
_QUANTITIES = (
    {"K": (1.0, 0.0), "°C": (1.0, 273.15), "°R": (5 / 9, 0.0), "°F": (5 / 9, 459.67 * 5 / 9)},
    {
        "kPa": (1.0, 0.0),
        "psia": (6.894757, 0.0),
        "psi": (6.894757, 0.0),
        "psig": (6.894757, 101.325),
        "bar": (100.0, 0.0),
        "Pa": (1e-3, 0.0),
        "hPa": (0.1, 0.0),
        "MPa": (1e3, 0.0),
    },
    {"rpm": (1.0, 0.0), "Hz": (60.0, 0.0), "rad/s": (30 / math.pi, 0.0), "krpm": (1e3, 0.0)},
    {"kg/s": (1.0, 0.0), "lbm/s": (0.45359237, 0.0), "kg/h": (1 / 3600, 0.0), "lbm/h": (0.45359237 / 3600, 0.0)},
)


@cache
def conversions_to(unit: str) -> dict[str, tuple[float, float]]:
    """Each other unit of the same quantity, with the factor and offset that turn its readings into `unit`."""
    units = next((units for units in _QUANTITIES if unit in units), None)
    if units is None:
        return {}
    own = own_factor, own_offset = units[unit]
    return {
        other: (factor / own_factor, (offset - own_offset) / own_factor)
        for other, (factor, offset) in units.items()
        if (factor, offset) != own
    }
