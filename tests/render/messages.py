"""The English messages of the code and the templates, as Babel extracts them."""

from pathlib import Path

from babel.messages.extract import extract_from_dir

import reportgen
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.resources import TEMPLATES

KEYWORDS = {"_": None, "gettext": None, "ngettext": (1, 2)}


def messages():
    """Each message, a pair if it has a plural, and the files that use it."""
    found = {feature.description: {"sensors.csv"} for feature in cmapss_catalogue().features}
    jinja = [(pattern, "jinja2.ext:babel_extract") for pattern in ("**.html", "**.css", "**.txt")]
    options = {pattern: {"trimmed": "true", "silent": "false"} for pattern, _ in jinja}
    for folder, methods in ((Path(reportgen.__file__).parent, [("**.py", "python")]), (TEMPLATES, jinja)):
        for name, _line, message, _comments, _context in extract_from_dir(folder, methods, options, KEYWORDS):
            found.setdefault(message, set()).add(name)
    return found
