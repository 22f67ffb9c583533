"""A drawing as one of WeasyPrint's images, painted straight into the page as vectors and real text.

WeasyPrint needs 50 to 120 ms for a chart that arrives as PNG or SVG, and about 1 ms this way. The price is that this
file, like `fonts`, uses interfaces that WeasyPrint does not promise to keep; its version is capped for that.
"""

import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import pydyf
from weasyprint.text.line_break import Layout

from reportgen.render.charts.drawing import (
    TEXT_SIZE,
    Areas,
    Dots,
    Label,
    Lines,
    Path,
    Picture,
    Shape,
    Sheet,
    coordinates,
)
from reportgen.render.themes.typeface import BOLD, FAMILY, REGULAR, glyph, printable

_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}


class PrintedSheet:
    def __init__(self, sheet: Sheet, name: str) -> None:
        self.sheet = sheet
        self.name = name

    def get_intrinsic_size(self, resolution: float, font_size: float) -> tuple[None, float, None]:
        return None, max((top + drawing.height for drawing, _left, _width, top in self.sheet), default=1), None

    def draw(self, stream: Any, width: float, height: float, style: Any) -> None:
        weights = sorted({BOLD if label.bold else REGULAR for drawing, *_ in self.sheet for label in drawing.labels})
        fonts = {weight: _document_font(stream, style, weight) for weight in weights}
        operators = []
        for panel, (drawing, start, share, top) in enumerate(self.sheet):
            left, span = start * width + drawing.left, share * width - drawing.left - drawing.right
            operators.append(f"q 1 j 1 0 0 1 0 {top:.1f} cm")
            for number, shape in enumerate(drawing.shapes):
                operators.append(_shape(shape, left, span, stream, f"{self.name}p{panel}n{number}"))
            operators += ["BT", *(_text(label, left + label.x * span, fonts) for label in drawing.labels), "ET Q"]
        stream.stream.append("\n".join(operators).encode())


def _shape(shape: Shape, left: float, span: float, stream: Any, name: str) -> str:
    def path(paths: Sequence[Path]) -> str:
        pattern = "".join("%.1f %.1f m " + "%.1f %.1f l " * (len(points) - 1) for points in paths)
        return pattern % coordinates(paths, left, span)

    match shape:
        case Lines(paths, colour, thickness, dash) if paths:
            dashes = f"{dash[0]} {dash[1]}" if dash else ""
            return f"{_rgb(colour)} RG {thickness} w 0 J [{dashes}] 0 d {path(paths)} S"
        case Dots(points, colour, diameter) if len(points):
            dots = "%.1f %.1f .02 .02 re " * len(points) % coordinates([points], left, span)  # round joins make a dot
            return f"{_rgb(colour)} RG {diameter} w 1 J [] 0 d {dots} S"
        case Areas(outlines, colour) if outlines:
            return f"{_rgb(colour)} rg {path(outlines)} f"
        case Picture():
            image = stream.add_image(_Raster(shape, name), False, 1)
            size = f"{(shape.right - shape.left) * span:.2f} 0 0 {shape.top - shape.bottom:.2f}"
            return f"q {size} {left + shape.left * span:.2f} {shape.bottom:.2f} cm /{image} Do Q"
    return ""


class _Raster:
    def __init__(self, picture: Picture, name: str) -> None:
        self.pixels = picture.pixels
        self.id = name

    def get_x_object(self, interpolate: bool, dpi_ratio: float) -> Any:
        rows, columns, _ = self.pixels.shape
        entries = {"Type": "/XObject", "Subtype": "/Image", "Width": columns, "Height": rows, "BitsPerComponent": 8}
        entries |= {"ColorSpace": "/DeviceRGB", "Filter": "/FlateDecode"}
        return pydyf.Stream([zlib.compress(self.pixels.tobytes(), 3)], pydyf.Dictionary(entries))


@cache
def _rgb(colour: str) -> str:
    return " ".join(f"{part / 255:.3f}" for part in bytes.fromhex(colour[1:]))


def _document_font(stream: Any, style: Any, weight: int) -> Any:
    """The font that the document's own text of this weight uses, so that one subset serves both."""
    style = style.copy()
    style.update(font_family=(FAMILY,), font_style="normal", font_weight=weight)
    layout = Layout(style)
    layout.set_text("0")
    line, _ = layout.get_first_line()
    return stream.add_font(line.runs[0].data.item.analysis.font)[0]


def _text(label: Label, x: float, fonts: dict[int, Any]) -> str:
    weight = BOLD if label.bold else REGULAR
    font = fonts[weight]
    codes, width = "", 0
    for character in printable(label.text):
        number, advance = glyph(character, weight)
        font.widths.setdefault(number, advance)
        font.to_unicode.setdefault(number, character)
        codes += f"{number:04x}"
        width += advance
    start = x + label.shift - _ANCHOR[label.align] * width * TEXT_SIZE / 1000
    place = f"1 0 0 -1 {start:.1f} {label.baseline:.1f} Tm"
    return f"{_rgb(label.colour)} rg /{font.hash} {TEXT_SIZE} Tf {place} <{codes}> Tj"
