"""What a column's header means, in the spellings that people use."""

import csv
import re
from collections.abc import Sequence
from functools import cache

from reportgen.fleet.history import Catalogue
from reportgen.resources import DATA
from reportgen.tables.cells import joined, key, words

ROLES = ("engine", "cycle", "rul", "date", "time_of_day", "phase", "tail", "position", "shop_visit", "wash")
ENGINE, CYCLE, RUL, DATE, TIME_OF_DAY, PHASE, TAIL, POSITION, SHOP_VISIT, WASH = ROLES
AIRLINE, CMAPSS = "airline.csv", "sensors.csv"
COUNTS = {"setting": 3, "sensor": 21}
NASA_ORDER = tuple(f"{family}{number + 1}" for family, count in COUNTS.items() for number in range(count))

_NUMBER = "(id|no|nr|nb|n|num|number|name|code|identifier)"
# For each role, the headers that surely mean it and then those that do when nothing better is there.
_ROLE_NAMES = {
    ENGINE: (
        rf"esn{_NUMBER}?|eng(ine)?(serial|sn){_NUMBER}?",
        rf"{_NUMBER}?(engine|eng|engineunit|motor|moteur|turbofan|turbine)s?{_NUMBER}?",
        rf"{_NUMBER}?(unit|unidad)s?{_NUMBER}?",
        rf"(machine|asset|equipment|device|serial|sn|trajectory){_NUMBER}?",
        rf"(tail|aircraft|registration|reg){_NUMBER}?",
        r"id|uid",
    ),
    CYCLE: (
        rf"{_NUMBER}?(time|timein|flight|engine|operating|operational|operation|op|total)?(cycle|ciclo|zyklus)s?"
        rf"({_NUMBER}|time|count|index|sincenew)?|(eng|engine)?csn|ecsn|cyc",
        r"time|t|timestep|step|timestamp|flights?|flight(count|index)|tiempo",
    ),
    RUL: (
        r"(true|actual|real)?(rul|ttf|remaining(useful)?(life|lifetime|cycles)|(time|cycles)(to|until)failure"
        r"|cycles(left|remaining)|liferemaining)(true|actual|cycles|incycles)?",
        r"rul(clipped|capped|clip|cap)|(clipped|capped)rul",
    ),
    DATE: (
        r"(flight|reading|record|recorded|measurement|cycle|departure)?(date|datetime|fecha|datum)(utc)?|dateofflight",
        r"(flight|snapshot|report|event|record|departure|takeoff)?(timestamp|time|date|datetime)(utc|gmt)?"
        r"|day|recordedat|utc|gmt",
    ),
    TIME_OF_DAY: (r"(snapshot|report|event|record)?time(ofday)?(utc|gmt)?|utc(time)?|gmt|hora|uhrzeit",),
    PHASE: (rf"(flight|flt)?(phase|snapshot)({_NUMBER}|type)?|phaseofflight|fase(devuelo)?", r"reporttype"),
    TAIL: (
        rf"(aircraft|ac)?(tail|registration|reg){_NUMBER}?|matricula",
        rf"(aircraft|airplane|ac|acft){_NUMBER}?",
    ),
    POSITION: (rf"(engine|eng|installed)?(position|pos|posn){_NUMBER}?|posicion",),
    WASH: (r"(is|last|after)?(engine|water|core|compressor)?wash(ed|es)?(flag|count|no|number|date|event)?|lavado",),
    # Not "maintenance", which as often labels the cycles that need it; a visit read there would hide the wear.
    SHOP_VISIT: (r"(is|last|after)?(shopvisit|overhaul(ed)?)s?(flag|count|no|number|date)?|visitataller",),
}
_FAMILIES = {
    "sensor": r"(sensor|sens|sen|capteur)s?(measurement|measure|meas|reading|value|data|no|nr|number|m)?s?"
    r"|s|sm|sr|measurement|meas",
    "setting": r"(op|oper|operational|operating|operation)?(setting|set|condition|cond|mode)s?|op|os|ops|oc"
    r"|operational|operation|ajuste",
}
# Only as exactly 1, 2 and 3 are these the settings: P2 alone is the fan inlet pressure.
_LOOSE_SETTINGS = r"p|c|o|w|param|parameter|config"
_PLACEHOLDER = r"(v|x|c|f|col|column|field|var|unnamed|feature)?"

# Other words for C-MAPSS's columns: those of the PHM08 paper, and those that notebooks pass around.
_SYNONYMS = {
    "sensor6": ("pressure in bypass duct",),
    "sensor12": ("ratio of fuel flow to Ps30", "fuel flow ratio"),
    "sensor18": ("required fan speed",),
    "sensor19": ("required fan conversion speed",),
    "sensor20": ("high-pressure turbines cool air flow",),
    "sensor21": ("low-pressure turbines cool air flow",),
    "setting2": ("mach no",),
    "setting3": ("throttle", "throttle angle"),
}
_FILLERS = {"total", "physical", "at", "in", "of", "to", "the"}
_SHORT_WORDS = {"temp": "temperature", "press": "pressure"}
_UNITS = {
    **dict.fromkeys(("r", "degr", "rankine"), "°R"),
    **dict.fromkeys(("c", "degc", "celsius"), "°C"),
    **dict.fromkeys(("f", "degf", "fahrenheit"), "°F"),
    **dict.fromkeys(("k", "kelvin"), "K"),
    **dict.fromkeys(("kgh", "kghr", "kph"), "kg/h"),
    **dict.fromkeys(("lbh", "lbhr", "lbsh", "lbshr", "pph"), "lb/h"),
    **dict.fromkeys(("pct", "percent"), "%"),
    **{unit: unit for unit in ("psia", "psi", "psig", "psid", "ips", "mils", "units")},
    "mms": "mm/s",
    "feet": "ft",
    **dict.fromkeys(("ppspsi", "ppspsia"), "pps/psi"),
    **dict.fromkeys(("deg", "degrees"), "°"),
    **{unit.lower(): unit for unit in ("kPa", "hPa", "Pa", "MPa", "bar", "rpm", "kft", "ft", "km", "m")},
    "lbms": "lbm/s",
    "kgs": "kg/s",
}
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


@cache
def shipped_rows(file_name: str) -> dict[str, dict[str, str]]:
    """A catalogue in `data/`, by name. Its further columns give usual values and, for airlines, spellings."""
    with (DATA / file_name).open(encoding="utf-8", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def usual_values(file_name: str, name: str) -> tuple[float, float]:
    row = shipped_rows(file_name)[name]
    return float(row["usual_least"]), float(row["usual_most"])


def role_rank(header: str, role: str) -> int | None:
    """How surely the header names the role, 0 being surest; None if it doesn't."""
    spellings = (key(header), key(_BRACKETED.sub("", header)))
    names = _ROLE_NAMES[role]
    return next((rank for rank, name in enumerate(names) if any(re.fullmatch(name, s) for s in spellings)), None)


def is_placeholder(header: str) -> bool:
    """Whether a program made the header up, as "0", "V1" or "Column1", for a file that had none."""
    return re.fullmatch(_PLACEHOLDER + "[0-9]*", key(header)) is not None


def loose_settings(headers: Sequence[str]) -> list[int]:
    """The places of headers such as p1, p2 and p3, in that order."""
    keys = [key(header) for header in headers]
    for prefix in _LOOSE_SETTINGS.split("|"):
        if all(f"{prefix}{number}" in keys for number in (1, 2, 3)) and f"{prefix}4" not in keys:
            return [keys.index(f"{prefix}{number}") for number in (1, 2, 3)]
    return []


def numbered(header: str) -> tuple[str, int] | None:
    """("sensor", 4) for "s_4" or "Sensor measurement 4 (°R)"."""
    bare = words(_BRACKETED.sub("", header))
    for parts in (words(header), bare, _without_unit(bare)):
        if parts and parts[-1].isascii() and parts[-1].isdigit():
            for family, names in _FAMILIES.items():
                if re.fullmatch(names, "".join(parts[:-1])):
                    return family, int(parts[-1])
    return None


def stated_unit(header: str) -> str | None:
    """The unit in "T24 (K)", "T24_degC" or a row of units' "°F"."""
    bracketed = _BRACKETED.findall(header)
    parts = words((bracketed[-1] if bracketed else header).replace("%", " percent"))
    return _UNITS.get("".join(parts[len(_without_unit(parts)) :]))


class FeatureNames:
    """Recognises a catalogue's features by name, symbol or description, alone or two together."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.is_cmapss = {feature.name for feature in catalogue.features} == set(NASA_ORDER)
        self._exact = {feature.name: feature.name for feature in catalogue.features}
        self._spellings = {
            key(each): name
            for name, row in shipped_rows(AIRLINE).items()
            for each in (row["symbol"], row["description"], *row["spellings"].split("|"))
            if each and name in self._exact
        }
        meanings: dict[str, set[str]] = {}
        for feature in catalogue.features:
            synonyms = _SYNONYMS.get(feature.name, ()) if self.is_cmapss else ()
            plain = (feature.name, feature.symbol, feature.description)
            for name in (*plain, *(f"{name} {feature.unit}" for name in plain), *synonyms):
                for spelling in (key(name), _in_any_order(words(name))):
                    meanings.setdefault(spelling, set()).add(feature.name)
        self._known = {spelling: names.pop() for spelling, names in meanings.items() if spelling and len(names) == 1}

    def spelled(self, header: str) -> str | None:
        """The feature that airlines spell so, if the catalogue calls it as `data/airline.csv` does."""
        spellings = map(joined, _forms(header))
        return next((self._spellings[each] for each in spellings if each in self._spellings), None)

    def meaning(self, header: str) -> str | None:
        if header in self._exact:
            return header
        for parts in _forms(header):
            if found := self._find(parts):
                return found
            for cut in range(1, len(parts)):  # "s2_T24", "T24 LPC outlet temperature"
                if (found := self._find(parts[:cut])) and found == self._find(parts[cut:]):
                    return found
        return None

    def _find(self, parts: tuple[str, ...]) -> str | None:
        if family := numbered(" ".join(parts)):
            return self._known.get(joined(parts)) or self._known.get(f"{family[0]}{family[1]}")
        return self._known.get(joined(parts)) or self._known.get(_in_any_order(parts))


def _forms(header: str) -> tuple[tuple[str, ...], ...]:
    """Its words, with and without brackets and a unit."""
    whole, bare = words(header), words(_BRACKETED.sub("", header))
    return whole, _without_unit(whole), bare, _without_unit(bare)


def _in_any_order(parts: Sequence[str]) -> str:
    kept = sorted(_SHORT_WORDS.get(word, word) for word in parts if word not in _FILLERS)
    return " ".join(kept) if sum(len(word) > 2 and word.isalpha() for word in kept) > 1 else ""


def _without_unit(parts: tuple[str, ...]) -> tuple[str, ...]:
    return next((parts[:-count] for count in (2, 1) if "".join(parts[-count:]) in _UNITS), parts)
