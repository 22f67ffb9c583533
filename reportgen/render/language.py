"""Words and numbers in one language. English is the source; other languages are gettext catalogues."""

import io
import math
from collections.abc import Callable, Iterable
from datetime import date, datetime
from functools import cache
from gettext import c2py
from pathlib import PurePosixPath

from babel import Locale, UnknownLocaleError
from babel.dates import format_date
from babel.lists import format_list
from babel.messages.catalog import Catalog
from babel.messages.pofile import PoFileError, read_po
from babel.numbers import get_decimal_symbol, get_group_symbol

from reportgen.detector.results import Estimate
from reportgen.errors import InputError
from reportgen.resources import TEMPLATES

NONE = "–"  # stands where there is no value
UserFiles = tuple[tuple[str, bytes], ...]


class Language:
    def __init__(self, code: str, catalogues: Iterable[Catalog]) -> None:
        self.code = code
        self._locale = Locale.parse(code)
        self._symbols = str.maketrans(
            {".": get_decimal_symbol(self._locale), ",": get_group_symbol(self._locale), "-": "−"}
        )
        self._percent = "\N{NO-BREAK SPACE}%" if "\xa0" in self._locale.percent_formats[None].pattern else "%"
        self._singular: dict[str, str] = {}
        self._plural: dict[str, tuple[tuple[str, ...], Callable[[int], int]]] = {}
        for catalogue in catalogues:
            form_for = c2py(catalogue.plural_expr)
            for message in catalogue:
                if not message.id or message.fuzzy or not message.string:
                    continue
                if isinstance(message.id, str):
                    self._singular[message.id] = str(message.string)
                elif all(message.string):
                    self._plural[message.id[0]] = tuple(message.string), form_for

    def translate(self, text: str) -> str:
        """The translation of a text that has no placeholders, such as a sensor's description."""
        return self._singular.get(text, text)

    def translate_plural(self, singular: str, plural: str, count: int) -> str:
        if singular in self._plural:
            forms, form_for = self._plural[singular]
            return forms[min(form_for(count), len(forms) - 1)]
        return singular if count == 1 else plural

    def gettext(self, message: str, /, **values: object) -> str:
        """As `_()` in a template: `%(name)s` is a placeholder and `%%` a percent sign."""
        return self.translate(message) % values

    def ngettext(self, singular: str, plural: str, count: int, /, **values: object) -> str:
        """As in a template, `%(num)s` is the count."""
        return self.translate_plural(singular, plural, count) % {"num": self.number(count), **values}

    def number(self, value: float | None, decimals: int = 0, signed: bool = False) -> str:
        if value is None or not math.isfinite(value):
            return NONE
        sign = "+" if signed and round(value, decimals) else ""
        if abs(value) >= 1e9:
            return f"{value:{sign}.2e}".translate(self._symbols)
        return f"{value:{sign}z,.{decimals}f}".translate(self._symbols)

    def significant(self, value: float | None, digits: int = 3, signed: bool = False) -> str:
        """Scores and attributions: their size depends on the detector, so fixed decimals could print `0.00`."""
        return NONE if value is None else self.number(value, decimals_for(value, digits), signed)

    def reading(self, value: float | None) -> str:
        """A value as a sensor gave it: up to six digits, and no zeros added."""
        if value is None or not math.isfinite(value):
            return NONE
        return self.number(value, len(f"{value:.{decimals_for(value, 6)}f}".partition(".")[2].rstrip("0")))

    def percent(self, share: float | None, decimals: int = 0) -> str:
        if share is None or not math.isfinite(share):
            return NONE
        return self.number(100 * share, decimals) + self._percent

    def estimate(self, estimate: Estimate | None, as_percent: bool = False) -> str:
        """A figure with its interval: `0.96 (0.91–0.99)`."""
        if estimate is None:
            return NONE
        value, low, high = (
            self.percent(part, 2) if as_percent else self.number(part, 3)
            for part in (estimate.value, estimate.low, estimate.high)
        )
        return f"{value} ({low}–{high})"

    def date(self, day: date | None, pattern: str = "d MMM y") -> str:
        return NONE if day is None else format_date(day, pattern, self._locale)

    def moment(self, moment: datetime) -> str:
        return f"{self.date(moment.date())}, {moment:%H:%M} UTC"

    def join(self, items: Iterable[str]) -> str:
        """`a, b and c`."""
        return format_list(list(items), locale="en_GB" if self.code == "en" else self._locale)


def decimals_for(value: float, digits: int) -> int:
    """How many decimals show `digits` significant digits of the value."""
    if not value or not math.isfinite(value):
        return 0
    return min(max(digits - 1 - int(f"{value:.{digits - 1}e}".partition("e")[2]), 0), 10)


@cache
def load_language(code: str, user_files: UserFiles = ()) -> Language:
    """Merges every `locale/<code>/*.po`, the user's (`Look.templates`) last so that their wording wins."""
    shipped = [(path.relative_to(TEMPLATES).as_posix(), path) for path in sorted(TEMPLATES.glob("locale/*/*.po"))]
    known = {"en", *(_language_of(name) for name, _ in (*shipped, *user_files))} - {""}
    if code not in known:
        raise InputError(f"There is no translation for {code!r}. The languages are {', '.join(sorted(known))}.")
    try:
        Locale.parse(code)
    except ValueError, UnknownLocaleError:
        raise InputError(f"locale/{code} is not named by a language code such as fr or pt_BR.") from None
    catalogues = [read_po(io.BytesIO(path.read_bytes())) for name, path in shipped if _language_of(name) == code]
    catalogues += [_read_checked(name, content) for name, content in user_files if _language_of(name) == code]
    return Language(code, catalogues)


def own_name(code: str) -> str:
    """`Español`"""
    name = Locale.parse(code).get_display_name() or code
    return name[0].upper() + name[1:]


def shipped_or_english(code: str) -> str:
    """For what is written after a run, which does not keep the user's catalogues."""
    return code if code in {path.parent.name for path in TEMPLATES.glob("locale/*/*.po")} else "en"


def _language_of(name: str) -> str:
    path = PurePosixPath(name)
    return path.parent.name if path.match("locale/*/*.po") else ""


def _read_checked(name: str, content: bytes) -> Catalog:
    try:
        catalogue = read_po(io.StringIO(content.decode("utf-8-sig")), abort_invalid=True)
        c2py(catalogue.plural_expr)
    except PoFileError as error:
        raise InputError(f"Template {name}, line {error.lineno + 1}: this is not valid gettext syntax.") from None
    except ValueError as error:
        raise InputError(f"Template {name}, line 1: the header is not valid: {error}.") from None
    for message in catalogue:
        if not message.id or not message.string:
            continue
        source = message.id if isinstance(message.id, str) else "%(num)s" + message.id[-1]
        values = {part.partition(")")[0]: "" for part in source.split("%(")[1:]}
        for form in [message.string] if isinstance(message.string, str) else message.string:
            try:
                form % values
            except KeyError, ValueError, TypeError:
                raise InputError(
                    f"Template {name}, line {message.lineno}: the translation has a placeholder that the English "
                    "text lacks. Write a percent sign as %%."
                ) from None
    return catalogue
