"""Reads the user's logo and templates into a Look."""

import io
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from reportgen.errors import InputError
from reportgen.render.inputs import Look

MAX_BYTES = 5_000_000  # for the logo, and for the template folder
MAX_LOGO_PIXELS = 40_000_000
LOGO_BOX = (720, 144)  # four times its size on the page: sharp in print, and cheap to repeat in every document
TEMPLATE_SUFFIXES = {".html", ".css", ".js", ".txt", ".po"}


def load_look(
    organisation: str | None = None,
    title: str | None = None,
    fleet_name: str | None = None,
    paper: Literal["a4", "letter"] = "a4",
    logo: Path | None = None,
    templates: Path | None = None,
) -> Look:
    try:
        return Look(
            organisation or None,
            title or None,
            fleet_name or None,
            paper,
            _read_logo(logo) if logo else None,
            _read_templates(templates) if templates else (),
        )
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _read_logo(path: Path) -> tuple[str, bytes]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"The logo {path} is larger than {MAX_BYTES // 10**6} MB.")
    content = path.read_bytes()
    if path.suffix.lower() != ".svg":
        return "image/png", _as_small_png(path, content)
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(f"The logo {path} is not valid SVG: {error}.") from None
    if root.tag != "{http://www.w3.org/2000/svg}svg":
        raise InputError(f"The logo {path} is not valid SVG: its root is not <svg> in the SVG namespace.")
    return "image/svg+xml", content


def _as_small_png(path: Path, content: bytes) -> bytes:
    from PIL import Image, ImageOps

    try:
        opened = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"])
        if opened.width * opened.height > MAX_LOGO_PIXELS:
            raise InputError(f"The logo {path} has more than {MAX_LOGO_PIXELS // 10**6} million pixels.")
        image = ImageOps.exif_transpose(opened).convert("RGBA")
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        raise InputError(f"The logo {path} is not a readable PNG, JPEG, GIF, WebP or SVG image.") from None
    image.thumbnail(LOGO_BOX)
    png = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB").save(png, "PNG")
    return png.getvalue()


def _read_templates(folder: Path) -> tuple[tuple[str, bytes], ...]:
    if not folder.is_dir():
        raise InputError(f"The template folder {folder} does not exist.")
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix in TEMPLATE_SUFFIXES and not path.name.startswith(".") and path.is_file()
    )
    if not paths:
        raise InputError(f"The template folder {folder} holds no .html, .css or .po file.")
    for path in paths:
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path} is a link to a file outside the template folder. Copy the file instead.")
    if sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise InputError(f"The templates in {folder} are larger than {MAX_BYTES // 10**6} MB together.")
    files = tuple((path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths)
    for name, content in files:
        try:
            content.decode()
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(f"Template {name}, line {line}: the file is not UTF-8.") from None
    return files
