"""Raises before the work starts the InputError that rendering would raise after it. Quick in the usual case."""

from collections.abc import Sequence

from reportgen.render.inputs import Look

_LIBRARIES = ("libpango-1.0.so.0", "libpangoft2-1.0.so.0", "libharfbuzz.so.0", "libfontconfig.so.1")


def check_ready(look: Look, languages: Sequence[str], formats: Sequence[str]) -> None:
    for language in languages:
        if look.templates:
            from reportgen.render.themes.template_check import try_templates

            try_templates(look, language, formats)
        elif language != "en":
            from reportgen.render.language import load_language

            load_language(language, look.templates)
    if "pdf" in formats and not _libraries_load():
        from reportgen.render.pdf.writer import require_pango

        require_pango()


def _libraries_load() -> bool:
    """Saves importing WeasyPrint, half a second, on Linux. WeasyPrint has the last word wherever this says no."""
    from cffi import FFI

    try:
        for library in _LIBRARIES:
            FFI().dlopen(library)
    except OSError:
        return False
    return True
