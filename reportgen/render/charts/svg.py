"""A drawing as inline SVG that takes the width of its place."""

import base64
import io
from collections.abc import Sequence
from html import escape

from markupsafe import Markup

from reportgen.render.charts.drawing import Areas, Dots, Drawing, Label, Lines, Path, Picture, Shape, coordinates

_UNITS = 2000  # across the plot, so that whole numbers are finer than a pixel


def to_svg(drawing: Drawing) -> Markup:
    shapes = "".join(map(_shape, drawing.shapes))
    labels = "".join(map(_label, drawing.labels))
    data = "".join(f' data-{name}="{escape(value)}"' for name, value in drawing.data.items())
    return Markup(
        f'<div class="chart"{data} style="padding:0 {drawing.right:.0f}px 0 {drawing.left:.0f}px">'
        f'<svg role="img" aria-label="{escape(drawing.description)}" width="100%" height="{drawing.height:.0f}">'
        f'<svg viewBox="0 0 {_UNITS} {drawing.height:.0f}" preserveAspectRatio="none">{shapes}</svg>'
        f"{labels}</svg></div>"
    )


def _path(paths: Sequence[Path]) -> str:
    return "".join("M" + "%.0f %.1f " * len(path) for path in paths) % coordinates(paths, 0, _UNITS)


def _shape(shape: Shape) -> str:
    match shape:
        case Lines(marks) | Dots(marks) | Areas(marks) if not len(marks):
            return ""
        case Lines():
            dash = f' stroke-dasharray="{shape.dash[0]} {shape.dash[1]}"' if shape.dash else ""
            return f'<path d="{_path(shape.paths)}" stroke="{shape.colour}" stroke-width="{shape.width}"{dash}/>'
        case Dots():
            # A line of no length with round caps stays a circle however far the chart is stretched.
            dots = "M%.0f %.1fh.01" * len(shape.points) % coordinates([shape.points], 0, _UNITS)
            return f'<path d="{dots}" stroke="{shape.colour}" stroke-width="{shape.diameter}" stroke-linecap="round"/>'
        case Areas():
            return f'<path d="{_path(shape.outlines)}" fill="{shape.colour}"/>'
        case Picture():
            return _picture(shape)


def _picture(picture: Picture) -> str:
    from PIL import Image

    png = io.BytesIO()
    Image.fromarray(picture.pixels).save(png, "PNG", compress_level=3)
    cells = ' class="cells"' if picture.is_cells else ""
    return (
        f'<image{cells} x="{picture.left * _UNITS:.0f}" width="{(picture.right - picture.left) * _UNITS:.0f}" '
        f'y="{picture.top:.1f}" height="{picture.bottom - picture.top:.1f}" preserveAspectRatio="none" '
        f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>'
    )


def _label(label: Label) -> str:
    weight = ' font-weight="600"' if label.bold else ""
    return (
        f'<text x="{label.x:.2%}" dx="{label.shift:.0f}" y="{label.baseline:.1f}" text-anchor="{label.align}" '
        f'fill="{label.colour}"{weight}>{escape(label.text)}</text>'
    )
