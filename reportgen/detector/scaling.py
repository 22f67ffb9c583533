"""From physical readings to what the network sees."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints, Singles
from reportgen.detector.healthy.conditions import Conditions

# Readings absurdly far from healthy are a finding; the cap keeps their squares finite in single precision.
FARTHEST = 1e12


@dataclass(frozen=True, eq=False)
class Scaling:
    """inputs = (readings − centre[condition] − trend − own_share × the engine's own offset) × gain[condition]"""

    centre: Floats  # (C, F)
    gain: Floats  # (C, F)
    own_share: float = 0.0
    removes_trend: bool = False  # the effect of continuous settings inside a condition
    clip: tuple[float, float] | None = None  # the lowest and highest input, for an imported scaler that clips

    @classmethod
    def affine(
        cls, centre: Floats, gain: Floats, conditions: Conditions, clip: tuple[float, float] | None = None
    ) -> Scaling:
        """The same (F,) centre and gain in every condition, as an imported scaler has."""
        return cls(np.tile(centre, (len(conditions), 1)), np.tile(gain, (len(conditions), 1)), clip=clip)

    def apply(self, readings: Floats, condition: Ints, trend: Floats, own_offset: Floats) -> Singles:
        level = self.centre[condition] + self.removes_trend * trend + self.own_share * own_offset
        low, high = self.clip or (-FARTHEST, FARTHEST)
        return np.clip((readings - level) * self.gain[condition], low, high).astype(np.float32)
