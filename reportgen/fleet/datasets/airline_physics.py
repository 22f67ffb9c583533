"""An invented narrow-body turbofan: the conditions it is flown in, and what a new one reads there."""

import numpy as np

from reportgen.arrays import Floats

PHASES = ("takeoff", "cruise")
SENSORS = ("egt", "egt_margin", "fuel_flow", "n2", "oil_pressure", "oil_temperature", "vibration_fan", "vibration_core")
SETTINGS = ("altitude", "mach", "tat", "n1", "bleed")
EGT, MARGIN, FUEL = range(3)  # fuel flow deviates in percent, the others in their units; the margin mirrors EGT

NOISE = np.array([[4.5, 4.5, 0.7, 0.16, 1.1, 1.8, 0.11, 0.08], [3.5, 0, 0.55, 0.12, 0.9, 1.5, 0.08, 0.06]])
SPREAD = np.array([9.0, 0, 1.3, 0.55, 3.5, 5.0, 0.2, 0.13])  # between engines of the same margin
PER_DEGREE_WORN = np.array([1.0, 0, 0.07, -0.012, -0.01, 0.03, 0.001, 0.001])
DECIMALS = np.array([0, 1, 0, 1, 0, 0, 2, 2, -1, 3, 1, 1, 0])
MARGIN_WHEN_NEW = 95.0

_AIRPORT_FEET = np.array([20, 60, 130, 350, 620, 1000, 1900, 2700, 5300])
_CRUISE_FEET = np.array([31, 33, 35, 35, 37, 37, 39]) * 1000
_ZERO = 273.15


def fly(year_fraction: Floats, even: Floats, normal: Floats) -> Floats:
    """Settings by flight and phase, from five uniform and six normal draws for each flight."""
    summer = -np.cos(2 * np.pi * (year_fraction - 0.05))
    airport = _AIRPORT_FEET[(even[:, 0] * len(_AIRPORT_FEET)).astype(int)]
    level = _CRUISE_FEET[(even[:, 1] * len(_CRUISE_FEET)).astype(int)]
    altitude = np.column_stack([airport + 250 + 400 * even[:, 2], level])
    mach = np.array([0.25, 0.78]) + np.array([0.014, 0.011]) * normal[:, :2]
    static = 288.15 - 0.0019812 * np.minimum(altitude, 36089) + np.outer(summer, [10, 4]) + normal[:, 2:4] * [5.5, 3.5]
    total = static * (1 + 0.2 * mach**2)
    derated = 96 - 9 * even[:, 3] + 0.4 * normal[:, 4]
    corrected_n1 = np.column_stack([derated, 91 + (level - 35000) / 1600 + 1.3 * normal[:, 5]])
    bleed = np.column_stack([even[:, 4] > 0.25, even[:, 4] % 0.1 > 0.005])
    return np.stack([altitude, mach, total - _ZERO, corrected_n1 * np.sqrt(total / 288.15), bleed], axis=-1)


def read(settings: Floats) -> Floats:
    """A new engine's sensors: curves of corrected fan speed, uncorrected by θ and δ."""
    altitude, mach, tat, n1, bleed = np.moveaxis(settings, -1, 0)
    theta = (tat + _ZERO) / 288.15
    static = (1 - 6.8756e-6 * np.minimum(altitude, 36089)) ** 5.2559 * np.exp(-np.maximum(altitude - 36089, 0) / 20806)
    delta = static * (1 + 0.2 * mach**2) ** 3.5
    power = n1 / np.sqrt(theta) - 92
    egt = theta**0.92 * (1055 + 8.2 * power + 0.09 * power**2 - 75 * mach + 11 * bleed) - _ZERO
    fuel = delta * theta**0.62 * 3750 * np.exp(0.031 * power - 0.22 * mach) * (1 + 0.016 * bleed)
    n2 = np.sqrt(theta) * (96.5 + 0.36 * power - 0.003 * power**2 + 0.3 * bleed)
    oil_temperature = 98 + 0.9 * (n2 - 94) + 0.22 * tat + 9 * (1 - delta)
    oil_pressure = 52 + 1.1 * (n2 - 94) - 0.12 * (oil_temperature - 98)
    margin = MARGIN_WHEN_NEW + 0.06 * power - 0.02 * (tat - 15)  # the maker's hot-day projection is not perfect
    vibration = 0.95 * (n1 / 90) ** 2, 0.65 * (n2 / 95) ** 2
    return np.stack([egt, margin, fuel, n2, oil_pressure, oil_temperature, *vibration], axis=-1)
