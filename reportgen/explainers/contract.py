"""What a check and an explainer must provide. `methods.EXPLAINERS` and `checks.CHECKS` list them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reportgen.arrays import Floats
from reportgen.explainers.findings import Attribution, Findings
from reportgen.explainers.game import Game

Naming = Callable[[str], str]  # a feature as the reader should see it, with its readings if they are known


class Words(Protocol):
    """A language, as the reports have one. Its messages are in templates/locale/*/explanations.po."""

    def gettext(self, message: str, /, **values: object) -> str: ...
    def ngettext(self, singular: str, plural: str, count: int, /, **values: object) -> str: ...
    def number(self, value: float, decimals: int = 0) -> str: ...
    def significant(self, value: float) -> str: ...
    def percent(self, share: float, decimals: int = 0) -> str: ...


@dataclass(frozen=True)
class Figure:
    """How a method's error stands in checks.csv."""

    column: str
    replay_share: float  # of the limit, or of an error past it. One more round moves the error by less.
    is_fit: bool = False  # stored as 1 − error, so that the worst is the lowest

    def of(self, error: float) -> float:
        """The figure of an error, or the error of a figure."""
        return 1 - error if self.is_fit else error

    def shown(self, words: Words, figure: float) -> str:
        return words.number(figure, 3) if self.is_fit else words.percent(figure, 2)


class Check(ABC):
    name: str  # its column in checks.csv, and its key in `CycleExplanation.checks`
    figure: Figure | None = None

    @abstractmethod
    def passed(self, found: Findings) -> bool: ...

    @abstractmethod
    def title(self, words: Words) -> str: ...

    @abstractmethod
    def asks(self, words: Words) -> str:
        """When it passes, as a phrase."""

    @abstractmethod
    def shows(self, words: Words, found: Findings, naming: Naming) -> str:
        """What it found for this cycle, in sentences."""


class Explainer(Check):
    """A way to divide score minus base value among the sensors. It is also the check of its own error."""

    method: str  # in attributions.csv, explanations.npz and `Findings.attributions`
    label: str
    short_label: str
    figure: Figure
    replay_tolerance: str  # `allowed`, in words

    @abstractmethod
    def estimate(self, game: Game, rng: np.random.Generator) -> Attribution: ...

    @abstractmethod
    def allowed(self, replayed: Attribution, scale: float) -> dict[str, float]:
        """The L2 distance by which each of `arrays` may differ on another processor."""

    def arrays(self, attribution: Attribution) -> dict[str, Floats]:
        """What explanations.npz keeps of one cycle. The values go under the method's name."""
        return {self.method: attribution.values}

    def passed(self, found: Findings) -> bool:
        return found.attributions[self.method].converged

    def error_and_limit(self, words: Words, found: Findings) -> dict[str, str]:
        own, figure = found.attributions[self.method], self.figure
        return {
            "error": figure.shown(words, figure.of(own.error)),
            "limit": figure.shown(words, figure.of(own.tolerance)),
        }
