"""Work that WeasyPrint would do for every document and that ours do not need: about a fifth of its time."""

import re
import zlib
from functools import cache
from importlib.resources import files
from typing import Any

import pydyf
import tinycss2
from weasyprint import CSS, HTML

# Selectors that are tried on every element, or give every element five more styles, for footnotes, forms and
# right-to-left text.
_UNUSED = re.compile(r"\[dir|::(foot)?note|\[(rules|frame|type)|input")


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
