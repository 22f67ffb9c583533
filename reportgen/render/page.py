"""One document in one language: a template and its values become HTML or PDF."""

import base64
from collections.abc import Callable, Mapping
from functools import cache

from markupsafe import Markup

from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.svg import to_svg
from reportgen.render.inputs import Context
from reportgen.render.language import UserFiles, load_language
from reportgen.render.pdf.writer import to_pdf
from reportgen.render.templating import blaming_user_templates, environment
from reportgen.render.themes.typeface import embedded_fonts
from reportgen.render.wording import Names


class Page:
    """Templates get `run` (the Context), `names`, `document_id`, `language`, `logo`, `is_pdf` and `chart()`."""

    def __init__(self, context: Context, language: str, document_id: str) -> None:
        self.context = context
        self.document_id = document_id
        self.language = load_language(language, context.look.templates)
        self.names = Names(self.language, context.catalogue)

    def text(self, template: str, /, **values: object) -> str:
        """The template as it renders, with no style sheet or font added."""
        return self._render(template, to_svg, False, values)

    def html(self, template: str, /, **values: object) -> bytes:
        """One file that needs no other."""
        page = self.text(template, **values)
        style = embedded_fonts(page) + self._css("screen.css")
        return page.replace("<head>", f'<head><meta charset="utf-8"><style>{style}</style>', 1).encode()

    def pdf(self, template: str, attachments: Mapping[str, bytes], /, **values: object) -> bytes:
        drawings: dict[str, Drawing] = {}

        def placeholder(drawing: Drawing) -> Markup:
            url = f"chart:{len(drawings)}"
            drawings[url] = drawing
            return Markup('<img class="chart" src="{}" alt="{}">').format(url, drawing.description)

        page = self._render(template, placeholder, True, values)
        return to_pdf(page, self._css("print.css"), drawings, attachments, self.context.created)

    def rehearse(self, template: str, is_pdf: bool, /, **values: object) -> None:
        """Runs the templates for a format, without the slow layout, to see whether they raise."""
        self._render(template, to_svg, is_pdf, values)
        self._css("print.css" if is_pdf else "screen.css")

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
            "chart": chart,
        }
        with blaming_user_templates():
            return environment(self.language.code, look.templates).get_template(template).render(common | {**values})

    def _css(self, name: str) -> str:
        look = self.context.look
        return _style_sheet(name, self.language.code, look.paper, look.templates)


@cache
def _style_sheet(name: str, language: str, paper: str, user_files: UserFiles) -> str:
    with blaming_user_templates():
        return environment(language, user_files).get_template(name).render(paper=paper)
