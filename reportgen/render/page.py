"""One document in one language: a template and its values become HTML or PDF."""

import base64
from collections.abc import Mapping
from functools import cache

from reportgen.render.charts.placing import Charts
from reportgen.render.inputs import Context
from reportgen.render.language import UserFiles, load_language
from reportgen.render.pdf.writer import to_pdf
from reportgen.render.stamp import Stamp, stamped
from reportgen.render.templating import blaming_user_templates, environment
from reportgen.render.themes.typeface import embedded_fonts
from reportgen.render.wording import Names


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
        return self._render(template, Charts(is_pdf=False), False, values)

    def html(self, template: str, /, **values: object) -> bytes:
        """One file that needs no other."""
        page = self._stamped(self.text(template, **values))
        style = embedded_fonts(page) + self._css(template, False)
        return page.replace("<head>", f'<head><meta charset="utf-8"><style>{style}</style>', 1).encode()

    def pdf(self, template: str, attachments: Mapping[str, bytes], /, **values: object) -> bytes:
        charts = Charts(is_pdf=True)
        page = self._stamped(self._render(template, charts, True, values))
        return to_pdf(page, self._css(template, True), charts.sheets, attachments, self.context.created)

    def rehearse(self, template: str, is_pdf: bool, /, **values: object) -> None:
        """Runs the templates for a format, without the slow layout, to see whether they raise."""
        self._render(template, Charts(is_pdf), is_pdf, values)
        self._css(template, is_pdf)

    def _render(self, template: str, chart: Charts, is_pdf: bool, values: Mapping[str, object]) -> str:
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
