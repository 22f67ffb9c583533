"""The one typeface: its files, its metrics, and a subset to embed in each page."""

import base64
import io
import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import font_source_sans_pro
import uharfbuzz

FAMILY = "Report Sans"  # a name of our own, so that no installed font of the same name is ever preferred
REGULAR, BOLD = 400, 600
FILES = {
    REGULAR: Path(font_source_sans_pro.font_directory) / "SourceSansPro-Regular.ttf",
    BOLD: Path(font_source_sans_pro.font_directory) / "SourceSansPro-Semibold.ttf",
}
_EVERY_PAGE = frozenset(map(chr, range(32, 127))) | frozenset("\xa0°±²·×áéíóúñüÁÉÍÓÚ¿–’“”«»…→−≤σ▲△▼▽◆✓■•—←")
_BEYOND_ASCII = re.compile(r"[^\t\n\r -~]")


@cache
def _face(weight: int) -> uharfbuzz.Face:
    return uharfbuzz.Face(uharfbuzz.Blob.from_file_path(FILES[weight]))


@cache
def glyph(character: str, weight: int = REGULAR) -> tuple[int, int]:
    """A character's glyph id, 0 if the font lacks it, and its advance in thousandths of the font size."""
    font = uharfbuzz.Font(_face(weight))
    number = font.get_nominal_glyph(ord(character)) or 0
    return number, font.get_glyph_h_advance(number)


def printable(text: str) -> str:
    """Spells out characters that the font lacks, as `[U+6A5F]`: PDF/A allows no missing glyph, and ids must differ."""
    return _BEYOND_ASCII.sub(lambda found: _spelled(found[0]), unicodedata.normalize("NFC", text))


@cache
def _spelled(character: str) -> str:
    stands_alone = character in "\xa0\u202f" or (character.isprintable() and not unicodedata.combining(character))
    return character if stands_alone and glyph(character)[0] else f"[U+{ord(character):04X}]"


def text_width(text: str, size: float, weight: int = REGULAR) -> float:
    return sum(glyph(character, weight)[1] for character in printable(text)) * size / 1000


def shortened(text: str, width: float, size: float, weight: int = REGULAR) -> str:
    """The text, cut with an ellipsis if it is wider than `width`."""
    if text_width(text, size, weight) <= width:
        return text
    text = text[: int(width)]
    while text and text_width(text + "…", size, weight) > width:
        text = text[:-1]
    return text + "…"


def embedded_fonts(page: str) -> str:
    """CSS that carries the glyphs a page needs. Nearly every page needs the same ones, so it is made once."""
    return _embedded(_EVERY_PAGE.union(_BEYOND_ASCII.findall(page)))


@lru_cache(maxsize=8)
def _embedded(characters: frozenset[str]) -> str:
    return "".join(
        f'@font-face{{font-family:"{FAMILY}";font-weight:{weight};src:url({_woff_url(weight, characters)})}}'
        for weight in FILES
    )


def _woff_url(weight: int, characters: frozenset[str]) -> str:
    from fontTools.ttLib.sfnt import SFNTReader, SFNTWriter

    request = uharfbuzz.SubsetInput()
    request.unicode_set.update(uharfbuzz.Set(set(map(ord, characters))))
    request.flags = uharfbuzz.SubsetFlags.NO_HINTING
    request.layout_feature_tag_set.clear()
    request.layout_feature_tag_set.add(int.from_bytes(b"kern"))
    tables = SFNTReader(io.BytesIO(uharfbuzz.subset(_face(weight), request).blob.data))
    woff = io.BytesIO()
    writer = SFNTWriter(woff, tables.numTables, tables.sfntVersion, "woff")
    for tag in tables.tables:
        writer[tag] = tables[tag]
    writer.close()
    return "data:font/woff;base64," + base64.b64encode(woff.getvalue()).decode()
