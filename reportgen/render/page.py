"""One document in one language: a template and its values become HTML or PDF."""

import base64
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import count

from markupsafe import Markup

from reportgen.render.charts.axes import key_labels
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.svg import to_svg
from reportgen.render.inputs import Context
from reportgen.render.language import UserFiles, load_language
from reportgen.render.pdf.writer import to_pdf
from reportgen.render.stamp import Stamp, stamped
from reportgen.render.templating import blaming_user_templates, environment
from reportgen.render.themes.typeface import embedded_fonts
from reportgen.render.wording import Names

_PAPER_WIDTH = 660  # pixels between the margins


class Charts:
    """A template's `chart`: `chart(drawing)` places one, and `chart.next_number()` numbers a figure."""

    def __init__(self, place: Callable[[Drawing], Markup], is_pdf: bool) -> None:
        self._place, self._is_pdf, self._numbers = place, is_pdf, count(1)

    def __call__(self, drawing: Drawing) -> Markup:
        return self._place(drawing)

    def key(self, entries: Sequence[tuple[str, str, str]]) -> Markup:
        """Of (glyph, colour, meaning). On paper it is a drawing, which costs a tenth as much as laid-out text."""
        if not entries:
            return Markup()
        if self._is_pdf:
            labels = key_labels(entries, 7, 0, _PAPER_WIDTH)
            return self(Drawing(", ".join(entry[2] for entry in entries), labels[-1].y + 7, 0, 0, labels=labels))
        entry = Markup('<span><b style="color:{1}" aria-hidden="true">{0}</b> {2}</span> ')
        return Markup('<p class="key">{}</p>').format(Markup().join(entry.format(*each) for each in entries))

    def next_number(self) -> int:
        return next(self._numbers)


class Page:
    """Templates get `run` (the Context), `names`, `document_id`, `language`, `logo`, `is_pdf` and `chart()`.

    A template `NAME.html` may have styles of its own in `NAME.css`, which is told `is_pdf`.
    """

    def __init__(self, context: Context, language: str, document_id: str, stamp: Stamp | None = None) -> None:
        self._stamp = stamp
        self.context = context
        self.document_id = document_id
        self.language = load_language(language, context.look.templates)
        self.names = Names(self.language, context.catalogue)

    def text(self, template: str, /, **values: object) -> str:
        """The template as it renders, with no style sheet or font added."""
        return self._render(template, to_svg, False, values)

    def html(self, template: str, /, **values: object) -> bytes:
        """One file that needs no other."""
        page = self._stamped(self.text(template, **values))
        style = embedded_fonts(page) + self._css(template, False)
        return page.replace("<head>", f'<head><meta charset="utf-8"><style>{style}</style>', 1).encode()

    def pdf(self, template: str, attachments: Mapping[str, bytes], /, **values: object) -> bytes:
        drawings: dict[str, Drawing] = {}

        def placeholder(drawing: Drawing) -> Markup:
            url = f"chart:{len(drawings)}"
            drawings[url] = drawing
            return Markup('<img class="chart" src="{}" alt="{}">').format(url, drawing.description)

        page = self._stamped(self._render(template, placeholder, True, values))
        return to_pdf(page, self._css(template, True), drawings, attachments, self.context.created)

    def rehearse(self, template: str, is_pdf: bool, /, **values: object) -> None:
        """Runs the templates for a format, without the slow layout, to see whether they raise."""
        self._render(template, to_svg, is_pdf, values)
        self._css(template, is_pdf)

    def _render(
        self, template: str, chart: Callable[[Drawing], Markup], is_pdf: bool, values: Mapping[str, object]
    ) -> str:
        look = self.context.look
        common = {
            "run": self.context,
            "names": self.names,
            "document_id": self.document_id,
            "language": self.language.code.replace("_", "-"),
            "logo": look.logo and f"data:{look.logo[0]};base64,{base64.b64encode(look.logo[1]).decode()}",
            "is_pdf": is_pdf,
            "chart": Charts(chart, is_pdf),
        }
        with blaming_user_templates():
            return environment(self.language.code, look.templates).get_template(template).render(common | {**values})

    def _stamped(self, page: str) -> str:
        """After rendering, so that no template can lose the stamp."""
        return (
            stamped(page, self._stamp | {"own_templates": bool(self.context.look.templates)}) if self._stamp else page
        )

    def _css(self, template: str, is_pdf: bool) -> str:
        look = self.context.look
        return _style_sheet(
            template.removesuffix(".html") + ".css", is_pdf, self.language.code, look.paper, look.templates
        )


@cache
def _style_sheet(own: str, is_pdf: bool, language: str, paper: str, user_files: UserFiles) -> str:
    with blaming_user_templates():
        sheet = environment(language, user_files).get_template("print.css" if is_pdf else "screen.css")
        return sheet.render(paper=paper, own=own, is_pdf=is_pdf)
