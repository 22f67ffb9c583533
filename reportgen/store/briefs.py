"""`results/briefs.json`: each engine in a few worded phrases, so that mail says what its report says."""

from dataclasses import dataclass

BRIEFS = "results/briefs.json"


@dataclass(frozen=True)
class Brief:
    """In one language. A phrase that does not apply is empty."""

    reason: str  # "Sudden shift"
    aircraft: str  # "N701XA, position 1"
    since: str  # "12 Dec 2026 (cycle 3334)"
    amounts: str  # "EGT +20 °C, fuel flow +61 kg/h"
    time_left: str  # "14 cycles (9 to 21), due 9 Jan 2027"
    next_step: str  # "Inspect the hot section before the next flight."


Briefs = dict[str, dict[str, Brief]]  # language → engine → its brief
