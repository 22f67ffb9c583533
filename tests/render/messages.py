"""The English messages of the code, the templates and the data files, as Babel extracts them."""

import csv
import tomllib
from functools import cache
from pathlib import Path

from babel.messages.extract import extract_from_dir

import reportgen
from reportgen.resources import TEMPLATES

KEYWORDS = {"_": None, "gettext": None, "ngettext": (1, 2)}
DATA = Path(reportgen.__file__).parents[1] / "data"


def _in_data():
    for file in DATA.glob("*.csv"):
        yield from ((row["description"], file.name) for row in csv.DictReader(file.read_text("utf-8").splitlines()))


def texts_in_data():
    """Any of these may be shown, through `Language.translate`."""

    def texts(value):
        if isinstance(value, dict | list):
            return {text for part in (value.values() if isinstance(value, dict) else value) for text in texts(part)}
        return {value}

    files = [tomllib.loads(file.read_text("utf-8")) for file in DATA.glob("*.toml")]
    return texts(files + [list(csv.reader(file.read_text("utf-8").splitlines())) for file in DATA.glob("*.csv")])


@cache
def messages():
    """Each message, a pair if it has a plural, and the files that use it."""
    found = {message: {name} for message, name in _in_data()}
    jinja = [(pattern, "jinja2.ext:babel_extract") for pattern in ("**.html", "**.css", "**.txt", "**.js")]
    options = {pattern: {"trimmed": "true", "silent": "false"} for pattern, _ in jinja}
    for folder, methods in ((Path(reportgen.__file__).parent, [("**.py", "python")]), (TEMPLATES, jinja)):
        for name, _line, message, _comments, _context in extract_from_dir(folder, methods, options, KEYWORDS):
            found.setdefault(message, set()).add(name)
    return found
