"""The marks that a chart is made of.

A chart has a fixed height and stretches sideways, so its text keeps one size on paper and on a phone. Hence x runs
from 0 to 1 across the plot, between two fixed margins, while y and every size are CSS pixels from the top.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Floats

# Red and blue differ for every kind of colour blindness, and each pair that shares a chart also differs in shape or
# lightness for grey printing. templates/common.css uses the same colours for text.
INK = "#1c2733"
MUTED = "#55626f"
GREY = "#9aa5b1"
GRID = "#e2e6ea"
BLUE = "#24557f"
LIGHT_BLUE = "#7fa3c4"
RED = "#c0271d"
AMBER = "#a86a00"
DARK_AMBER = "#7d4f00"  # for text
PURPLE = "#5d3f97"
PALE_RED = "#f7d9d5"
PALE_BLUE = "#dfeaf3"
PALE_PURPLE = "#e9e3f4"
PALE_GREY = "#eceef1"
WHITE = "#ffffff"
TEXT_SIZE = 11

Point = tuple[float, float]
Path = Sequence[Point] | Floats  # or (n, 2)
Pixels = NDArray[np.uint8]
Align = Literal["start", "middle", "end"]


@dataclass(frozen=True)
class Lines:
    paths: Sequence[Path]
    colour: str
    width: float = 1
    dash: tuple[float, float] | None = None


@dataclass(frozen=True)
class Dots:
    points: Path
    colour: str
    diameter: float


@dataclass(frozen=True)
class Areas:
    outlines: Sequence[Path]
    colour: str


@dataclass(frozen=True, eq=False)
class Picture:
    """A grid of colours, or what matplotlib drew for seaborn or shap."""

    pixels: Pixels  # (rows, columns, RGB)
    top: float
    bottom: float
    left: float = 0
    right: float = 1
    is_cells: bool = True  # its edges stay hard when it is enlarged


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float  # of the middle of a digit
    align: Align = "start"
    shift: float = 0  # pixels to the right of x, which is how a label gets into a margin
    colour: str = MUTED
    bold: bool = False

    @property
    def baseline(self) -> float:
        return self.y + TEXT_SIZE / 3


Shape = Lines | Dots | Areas | Picture


@dataclass(frozen=True)
class Drawing:
    description: str  # for those who cannot see it
    height: float
    left: float
    right: float
    shapes: list[Shape] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)  # above all shapes
    data: dict[str, str] = field(default_factory=dict)  # for a page's script, as `data-` attributes


Sheet = Sequence[tuple[Drawing, float, float, float]]  # each with its left and width, as shares, and its top


@dataclass(frozen=True)
class Figure:
    panels: tuple[Drawing, ...]
    shows: str  # what it shows here; how to read it stands in the template


def coordinates(paths: Sequence[Path], left: float, span: float) -> tuple[float, ...]:
    """x and y of every point in turn, to be formatted in one call: several times faster than point by point."""
    return tuple((np.concatenate(paths) * (span, 1) + (left, 0)).ravel().tolist()) if paths else ()


def box(left: float, right: float, top: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
