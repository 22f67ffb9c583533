"""A template's `chart`, the one door through which drawings reach a page."""

from collections.abc import Sequence
from itertools import accumulate, count

from markupsafe import Markup

from reportgen.render.charts.axes import key_labels
from reportgen.render.charts.drawing import Drawing, Sheet
from reportgen.render.charts.svg import to_svg

_PAPER_WIDTH = 660  # pixels between the margins
# Each column's share of the width on paper, by the classes that arrange it on screen.
_COLUMNS = {
    "": (1.0,),
    "panels": (1 / 2,) * 2,
    "panels three": (1 / 3,) * 3,
    "panels four": (1 / 4,) * 4,
    "panels beside-life": (0.64, 0.36),
}


class Charts:
    def __init__(self, is_pdf: bool) -> None:
        self.sheets: dict[str, Sheet] = {}  # for the PDF writer, by the `src` of their `<img>`
        self._is_pdf, self._numbers = is_pdf, count(1)

    def __call__(self, drawing: Drawing) -> Markup:
        return self.panels([drawing])

    def panels(self, panels: Sequence[Drawing], columns: str = "", key: Sequence[tuple[str, str, str]] = ()) -> Markup:
        """Drawings in rows, above a key of (glyph, colour, meaning). On paper all are one image, as boxes are dear."""
        if not self._is_pdf:
            drawn = Markup().join(map(to_svg, panels))
            entry = Markup('<span><b style="color:{1}" aria-hidden="true">{0}</b> {2}</span> ')
            entries = Markup().join(entry.format(*each) for each in key)
            drawn = Markup('<div class="{}">{}</div>').format(columns, drawn) if columns else drawn
            return drawn + (Markup('<p class="key">{}</p>').format(entries) if key else "")
        widths, sheet, top = _COLUMNS.get(columns, _COLUMNS[""]), [], 0.0
        for start in range(0, len(panels), len(widths)):
            row = panels[start : start + len(widths)]
            sheet += list(zip(row, accumulate(widths, initial=0.0), widths, [top] * len(row), strict=False))
            top += max(each.height for each in row)
        if key:
            labels = key_labels(key, 7, 0, _PAPER_WIDTH)
            sheet.append((Drawing("", labels[-1].y + 7, 0, 0, labels=labels), 0, 1, top))
        url = f"chart:{len(self.sheets)}"
        self.sheets[url] = sheet
        description = " ".join(each.description for each in panels)
        return Markup('<img class="chart" src="{}" alt="{}">').format(url, description)

    def next_number(self) -> int:
        """Of a figure."""
        return next(self._numbers)
