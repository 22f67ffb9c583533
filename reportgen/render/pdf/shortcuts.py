"""Work that WeasyPrint would do for every document and that ours do not need: about a fifth of its time.

These reach past WeasyPrint's public interface, so its version is capped.
"""

import os
import re
import zlib
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

import pydyf
import tinycss2
from weasyprint import CSS, HTML
from weasyprint.text.ffi import ffi, fontconfig, pangoft2
from weasyprint.text.fonts import FontConfiguration

from reportgen.render.themes.typeface import FAMILY, FILES

# Selectors that are tried on every element, or give every element five more styles, for footnotes, forms and
# right-to-left text.
_UNUSED = re.compile(r"\[dir|::(foot)?note|\[(rules|frame|type)|input")


@cache
def fonts() -> Any:
    """Our typeface, read where it lies: `@font-face` copies it to a folder that a stopped worker would leave behind."""
    configuration = FontConfiguration()
    for path in FILES.values():
        rename = (
            f'<fontconfig><match target="scan"><test name="file"><string>{escape(str(path))}</string></test>'
            f'<edit name="family" mode="prepend"><string>{FAMILY}</string></edit></match></fontconfig>'
        )
        fontconfig.FcConfigParseAndLoadFromMemory(configuration._config, rename.encode(), True)
        if not fontconfig.FcConfigAppFontAddFile(configuration._config, os.fsencode(path)):
            raise OSError(f"Fontconfig cannot load {path}")
    pangoft2.pango_fc_font_map_config_changed(ffi.cast("PangoFcFontMap *", configuration.font_map))
    return configuration


class LeanHTML(HTML):  # type: ignore[misc]  # WeasyPrint has no types
    def _ua_stylesheets(self, forms: bool = False) -> list[Any]:
        return [_browser_defaults()]


@cache
def _browser_defaults() -> Any:
    source = (files("weasyprint") / "css" / "html5_ua.css").read_text("utf-8")
    rules = [rule.serialize() for rule in tinycss2.parse_stylesheet(source, skip_comments=True, skip_whitespace=True)]
    kept = [rule for rule in rules if "display: none" in rule or not _UNUSED.search(rule.partition("{")[0])]
    return CSS(string="\n".join(kept).replace("\n::marker", "\nli::marker"))


class _Serialised(pydyf.Object):  # type: ignore[misc]
    """pydyf serialises and compresses every object a second time to compute the file's id."""

    data = b""
    compressible = False

    def __init__(self, item: Any) -> None:
        super().__init__()
        if getattr(item, "compress", False):  # pydyf's level 9 takes three times as long for 2% fewer bytes
            content = pydyf.Stream(item.stream).data.partition(b"\nstream\n")[2].removesuffix(b"\nendstream")
            item.stream, item.compress = [zlib.compress(content, 5)], False
            item.extra["Filter"] = "/FlateDecode"
        self.number, self.data, self.compressible = item.number, item.data, item.compressible


def serialise_once(pdf: Any) -> None:
    pdf.objects[1:] = map(_Serialised, pdf.objects[1:])
