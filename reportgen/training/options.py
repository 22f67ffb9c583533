"""What the user chooses about training."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Literal

from reportgen.errors import InputError

Histories = Literal["failed", "healthy"]

LONGEST_WINDOW = 100


@dataclass(frozen=True)
class TrainingOptions:
    recipe: Literal["default", "classic"] = "default"
    cell: Literal["lstm", "gru"] = "lstm"
    seed: int = 0
    histories: Histories | None = None  # None: the data must give remaining life
    window: int = 10
    healthy_fraction: float | None = None  # of each life; None: the recipe's own, 0.3 or the classic 0.85
    multiplier: float | None = None  # threshold = mean + multiplier × sd of healthy scores; the classic recipe's is 2.5
    threshold: float | None = None  # fixed, in place of any rule
    use_settings: bool | None = None  # as inputs of the network; None: the classic recipe does, the default does not
    recall: float = 0.985  # what the default threshold aims at, given failed histories
    false_alarm_rate: float = 0.002  # and given healthy ones
    until: date | None = None  # learn from the rows up to this date only, as healthy histories

    def __post_init__(self) -> None:
        rules = [
            (self.recipe in ("default", "classic"), "The recipe must be default or classic."),
            (self.cell in ("lstm", "gru"), "The cell must be lstm or gru."),
            (self.histories in (None, "failed", "healthy"), "The histories must be failed or healthy."),
            (0 <= self.seed < 2**31, f"The seed must be from 0 to {2**31 - 1}."),
            (2 <= self.window <= LONGEST_WINDOW, f"The window must be from 2 to {LONGEST_WINDOW} cycles."),
            (_is_within(self.healthy_fraction, 1), "The healthy fraction must be above 0 and at most 1."),
            (_is_within(self.multiplier, math.inf), "The threshold multiplier must be a number above 0."),
            (_is_within(self.threshold, math.inf), "The threshold must be a number above 0."),
            (None in (self.threshold, self.multiplier), "Give a threshold or a multiplier, not both."),
            (_is_within(self.recall, 1), "The recall must be above 0 and at most 1."),
            (_is_within(self.false_alarm_rate, 0.5), "The false-alarm rate must be above 0 and at most 0.5."),
        ]
        for holds, message in rules:
            if not holds:
                raise InputError(message)


def _is_within(value: float | None, most: float) -> bool:
    return value is None or (math.isfinite(value) and 0 < value <= most)
