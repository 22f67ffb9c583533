"""HTML to a PDF that is both PDF/A-3a and PDF/UA-1."""

import io
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from reportgen.errors import InputError
from reportgen.render.charts.drawing import Sheet
from reportgen.render.themes.typeface import printable

# WeasyPrint declares one standard. PDF/A accepts the PDF/UA entry only with its schema, in the same RDF block.
_ALSO_UA = b"""<rdf:Description rdf:about="" xmlns:pdfuaid="http://www.aiim.org/pdfua/ns/id/" pdfuaid:part="1"/>
<rdf:Description rdf:about="" xmlns:pdfaExtension="http://www.aiim.org/pdfa/ns/extension/"
 xmlns:pdfaSchema="http://www.aiim.org/pdfa/ns/schema#" xmlns:pdfaProperty="http://www.aiim.org/pdfa/ns/property#">
<pdfaExtension:schemas><rdf:Bag><rdf:li rdf:parseType="Resource">
<pdfaSchema:schema>PDF/UA identification schema</pdfaSchema:schema>
<pdfaSchema:namespaceURI>http://www.aiim.org/pdfua/ns/id/</pdfaSchema:namespaceURI>
<pdfaSchema:prefix>pdfuaid</pdfaSchema:prefix>
<pdfaSchema:property><rdf:Seq><rdf:li rdf:parseType="Resource">
<pdfaProperty:name>part</pdfaProperty:name><pdfaProperty:valueType>Integer</pdfaProperty:valueType>
<pdfaProperty:category>internal</pdfaProperty:category>
<pdfaProperty:description>The part of ISO 14289 that the file follows</pdfaProperty:description>
</rdf:li></rdf:Seq></pdfaSchema:property></rdf:li></rdf:Bag></pdfaExtension:schemas></rdf:Description>"""


def require_pango() -> None:
    try:
        # WeasyPrint prints its own advice before it raises, and warns of a lack of system fonts, which we don't use.
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            import weasyprint  # noqa: F401
    except OSError:
        raise InputError(
            "PDF needs the Pango library: sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 "
            "(macOS: brew install pango).\nHTML works without it: --format html."
        ) from None


def to_pdf(
    html: str, css: str, sheets: Mapping[str, Sheet], attachments: Mapping[str, bytes], created: datetime
) -> bytes:
    """`sheets` are keyed by the `src` of their `<img>`. Nothing but `data:` URLs is ever fetched."""
    require_pango()
    from weasyprint import HTML, Attachment

    from reportgen.render.pdf.charts import PrintedSheet
    from reportgen.render.pdf.fonts import fonts

    images = {url: PrintedSheet(sheet, str(number)) for number, (url, sheet) in enumerate(sheets.items())}
    source = HTML(string=printable(html), url_fetcher=_data_only())
    document = source.render(fonts(), stylesheets=[_stylesheet(css)], cache=images, pdf_variant="pdf/a-3a")
    describe = document.metadata.generate_rdf_metadata
    document.metadata.generate_rdf_metadata = lambda *variant: describe(*variant).replace(
        b"</rdf:RDF>", _ALSO_UA + b"</rdf:RDF>"
    )
    files = [
        Attachment(
            file_obj=io.BytesIO(content),
            url_fetcher=_data_only(),
            name=name,
            description=name,
            created=created,
            modified=created,
            relationship="Data",
        )
        for name, content in sorted(attachments.items())
    ]
    pdf: bytes = document.write_pdf(pdf_variant="pdf/a-3a", attachments=files, custom_metadata=True, finisher=_finish)
    return pdf


def _finish(_document: Any, pdf: Any) -> None:
    from reportgen.render.pdf.shortcuts import serialise_once

    for item in pdf.objects:
        # PDF/A forbids smoothing, and CSS cannot turn it off for a raster inside an SVG logo.
        if "Interpolate" in getattr(item, "extra", ()):
            item.extra["Interpolate"] = "false"
    if "AF" in pdf.catalog:  # WeasyPrint lists each attachment twice
        pdf.catalog["AF"][:] = dict.fromkeys(pdf.catalog["AF"])
    serialise_once(pdf)


@cache
def _data_only() -> Any:
    from weasyprint import URLFetcher

    return URLFetcher(allowed_protocols={"data"})


@lru_cache(maxsize=8)
def _stylesheet(css: str) -> Any:
    from weasyprint import CSS

    from reportgen.render.pdf.fonts import fonts

    return CSS(string=printable(css), font_config=fonts(), url_fetcher=_data_only())
