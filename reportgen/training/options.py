"""What the user chooses about training."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from reportgen.arguments import Checked, Help
from reportgen.errors import InputError

Histories = Literal["failed", "healthy"]
HISTORIES = Help("whether the training engines ran to failure or stayed healthy; needed without remaining life")


@dataclass(frozen=True, kw_only=True)
class Recipe(Checked):
    """Training"""

    histories: Annotated[Histories | None, HISTORIES] = None
    recipe: Annotated[Literal["default", "classic"], Help("how the detector is made")] = "default"
    cell: Annotated[Literal["lstm", "gru"], Help("the network's recurrent cell")] = "lstm"
    seed: Annotated[int, Help("the same seed gives the same detector", "N", least=0, most=2**31 - 1)] = 0
    window: Annotated[int, Help("the cycles that one score looks at", "CYCLES", least=2, most=100)] = 10
    healthy_fraction: Annotated[
        float | None,
        Help("the share of each life that counts as healthy (default: 0.3; classic: 0.85)", "X", above=0, most=1),
    ] = None
    use_settings: Annotated[bool | None, Help("give the network the settings too (default: classic only)")] = None
    recall: Annotated[float, Help("what the threshold aims at, given failed histories", "X", above=0, most=1)] = 0.985
    false_alarm_rate: Annotated[
        float, Help("what the threshold aims at, given healthy histories", "X", above=0, most=0.5)
    ] = 0.002
    multiplier: Annotated[
        float | None, Help("threshold = mean + K standard deviations of healthy scores (classic: 2.5)", "K", above=0)
    ] = None
    threshold: Annotated[float | None, Help("a fixed threshold, in place of any rule", "X", above=0)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if None not in (self.threshold, self.multiplier):
            raise InputError("Give --threshold or --multiplier, not both.")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(Recipe):
    until: date | None = None  # learn from the rows up to this date only, as healthy histories
