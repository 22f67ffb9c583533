"""How an option is declared, once, for the command line, the options file, Python and the reference.

A job's options are the fields of a frozen dataclass, each annotated with `Help`. The field's type decides how the
option is read. Nothing here imports a library, so that `--help` stays instant.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from datetime import date, datetime
from numbers import Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from reportgen.errors import InputError

PathLike = str | os.PathLike[str]
Names = str | int | Iterable[str | int]  # a list, or one text with commas


def listed(names: Names) -> tuple[str, ...]:
    items = names if isinstance(names, Iterable) and not isinstance(names, str) else str(names).split(",")
    return tuple(dict.fromkeys(filter(None, (str(item).strip() for item in items))))


@dataclass(frozen=True)
class Kind:
    """Both functions raise TypeError or ValueError for what is not `words`."""

    words: str
    from_python: Callable[[Any], Any]
    from_text: Callable[[str], Any] = str
    repeats: bool = False  # each use of the flag adds to the others
    is_path: bool = False  # in an options file, it is relative to that file


def _must_be(kind: Any, value: Any) -> Any:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise TypeError
    return value


def _whole(value: Any) -> int:
    if _must_be(Real, value) % 1:
        raise TypeError
    return int(value)


def _path(value: Any) -> Path:
    return Path(os.path.expanduser(value))  # noqa: PTH111 (pathlib's raises on a file such as "~$fleet.xlsx")


def _path_or_object(value: Any) -> Any:
    return _path(value) if isinstance(value, str | os.PathLike) else value


def _paths_or_object(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return _path_or_object(value)
    parts = [_path_or_object(each) for each in value]
    return parts[0] if len(parts) == 1 else parts


def _date(value: Any) -> date:
    day: date = date.fromisoformat(value) if isinstance(value, str) else _must_be(date, value)
    return day.date() if isinstance(day, datetime) else day


def _pairs(text: str) -> dict[str, str]:
    # A header may hold commas; a meaning holds none.
    pairs = re.findall(r"(.+?)=([^,=]+)(?:,|$)", text)
    if ",".join(map("=".join, pairs)) != text.removesuffix(","):
        raise ValueError
    return {header.strip(): meaning.strip() for header, meaning in pairs}


def path_to(words: str) -> Kind:
    return Kind(words, _path, is_path=True)


PATH_OR_OBJECT = Kind("a path", _path_or_object, is_path=True)  # whoever reads an object judges it
PATHS_OR_OBJECT = Kind("one or more paths", _paths_or_object, is_path=True)
TEXTS = Kind("text or a list of it", lambda texts: (texts,) if isinstance(texts, str) else tuple(texts), repeats=True)
SWITCH = Kind("True or False", lambda value: _must_be(bool, value))
_KINDS: dict[Any, Kind] = {
    bool: SWITCH,
    int: Kind("a whole number", _whole, int),
    float: Kind("a number", lambda value: float(_must_be(Real, value)), float),
    str: Kind("text", lambda value: _must_be(str, value)),
    Path: path_to("a path"),
    date: Kind("a date such as 2026-11-01", _date, date.fromisoformat),
    tuple: Kind("a list, or text with commas", listed, repeats=True),
    dict: Kind("a dictionary of HEADER=MEANING", lambda value: dict(_must_be(Mapping, value)), _pairs, repeats=True),
    Literal: Kind("text", lambda value: _must_be(str, value).lower()),
}


@dataclass(frozen=True)
class Help:
    text: str
    metavar: str = ""
    positional: bool = False  # on the command line; in Python, any field before KW_ONLY is
    flag: str = ""  # where it is not the keyword's own spelling
    kind: Kind | None = None  # where the type does not say
    least: float | None = None
    above: float | None = None
    most: float | None = None


@dataclass(frozen=True)
class Option:
    name: str
    help: Help
    kind: Kind
    choices: tuple[str, ...]
    default: Any  # MISSING if it is required
    by_position: bool  # in Python

    @property
    def flag(self) -> str:
        return self.help.flag or "--" + self.name.replace("_", "-")

    @property
    def bounds(self) -> str:
        limits = {"at least": self.help.least, "above": self.help.above, "at most": self.help.most}
        return " and ".join(f"{words} {limit}" for words, limit in limits.items() if limit is not None)

    @property
    def description(self) -> str:
        unsaid = self.default in (None, MISSING, ()) or self.kind is SWITCH
        default = ",".join(self.default) if isinstance(self.default, tuple) else self.default
        return self.help.text if unsaid else f"{self.help.text} (default: {default})"

    def accept(self, value: Any) -> Any:
        """The value in its one form: NumPy's numbers cannot be stored, and 3 and 3.0 hash apart."""
        if type(value).__module__ == "numpy" and value.ndim == 0:
            value = value.item()
        try:
            return self.kind.from_python(value)
        except TypeError:
            shown = repr(value) if isinstance(value, str | Real | None) else f"a {type(value).__name__}"
            raise TypeError(f"`{self.name}` must be {self.kind.words}, not {shown}.") from None
        except ValueError:
            raise InputError(f"{self.flag} must be {self.kind.words}, not {value!r}.") from None

    def check(self, value: Any) -> None:
        chosen = value if isinstance(value, tuple) else (value,)
        if self.choices and not (chosen and set(chosen) <= set(self.choices)):
            raise InputError(f"{self.flag} takes {' or '.join(self.choices)}, not {','.join(map(str, chosen))!r}.")
        least, above, most = self.help.least, self.help.above, self.help.most
        if self.bounds and not (
            math.isfinite(value)
            and (least is None or value >= least)
            and (above is None or value > above)
            and (most is None or value <= most)
        ):
            raise InputError(f"{self.flag} must be {self.bounds}, not {value}.")


def options_of(model: type) -> dict[str, Option]:
    found = {}
    for each in fields(model):
        if get_origin(each.type) is Annotated:
            hint, about = get_args(each.type)
            if get_origin(hint) in (Union, UnionType):
                hint = next(part for part in get_args(hint) if part is not NoneType)
            kind = about.kind or _KINDS[get_origin(hint) or hint]
            item = get_args(hint)[0] if get_origin(hint) is tuple else hint
            choices = get_args(item) if get_origin(item) is Literal else ()
            found[each.name] = Option(each.name, about, kind, choices, each.default, not each.kw_only)
    return found


@dataclass(frozen=True, kw_only=True)
class Checked:
    """Refuses a value outside its option's choices or bounds. A subclass adds the rules that join options."""

    def __post_init__(self) -> None:
        for name, option in options_of(type(self)).items():
            if (value := getattr(self, name)) is not None:
                option.check(value)


@dataclass(frozen=True, kw_only=True)
class Options(Checked):
    """All that one job is told. The subclass's docstring is the job's help."""

    given: frozenset[str] = field(default=frozenset(), repr=False)  # the names of those not left to their default

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """From values as callers give them. None leaves an option to its default."""
        options = options_of(cls)
        if unknown := keywords.keys() - options.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        values = {
            name: options[name].accept(value)
            for name, value in keywords.items()
            if value is not None or options[name].default is MISSING
        }
        return cls(**values, given=frozenset(values))
