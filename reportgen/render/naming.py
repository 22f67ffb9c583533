"""What documents are called."""

import re
from collections.abc import Sequence


def document_id(run_id: str, folder: str | None, language: str) -> str:
    """The id printed on every page of an engine's report or, with no folder, the fleet's. Both formats share it."""
    subject = "FLEET" if folder is None else f"E-{folder}"
    return f"RG-{run_id[:12]}-{subject}-{language.upper()}"


def file_name(is_fleet: bool, format: str, language: str, languages: Sequence[str]) -> str:
    """`report.pdf` in the run's first language, `report.es.pdf` in another."""
    stem = ("index" if format == "html" else "fleet") if is_fleet else "report"
    return f"{stem}.{format}" if language == languages[0] else f"{stem}.{language}.{format}"


def without_links(html: bytes) -> bytes:
    """A page that is to travel alone, without its links to the other files of its run."""
    html = re.sub(rb'<nav class="run-links".*?</nav>', b"", html, flags=re.DOTALL)
    return re.sub(rb'<a class="run-link"[^>]*>(.*?)</a>', rb"\1", html, flags=re.DOTALL)
