"""A column of dates, read one way throughout or refused."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta

import numpy as np

from reportgen.arrays import Dates
from reportgen.errors import InputError
from reportgen.tables.cells import is_empty, shown

DATE_ORDERS = {"date_dmy": "dmy", "date_mdy": "mdy", "date_ymd": "ymd"}

_TIME_OF_DAY = re.compile(
    r"(?:T|,?\s+|(?<=[0-9]{4}):)[0-9]{1,2}:[0-9]{2}.*"
    r"|\s+[0-9]{2}\.[0-9]{2}\.[0-9]{2}\b.*"  # Oracle's
    r"|(?<=^[0-9]{8})[T_ ]?[0-9]{6}Z?$"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_MONTHS = (
    *("jan|ene|gen", "f[eé][bv]", "m[aä]r|mrz|mrt", "a[pbv]r", "ma[yig]|mei", "jun|juin|giu", "jul|juil|lug"),
    *("aug|ago|ao[uû]", "se[pt]", "o[ckut]t", "nov", "d[eéi][cz]"),
)
_EXCEL_DAYS = range(30_000, 80_000)  # 1982 to 2119; a smaller count may be R's or SAS's, which start elsewhere
_MATLAB_DAYS = range(720_000, 775_000)


CLOCK_AT_END = r"[T ](?P<time>[0-9]{1,2}:[0-9]{2}.*)$"  # the usual case, which Arrow splits for a whole column
_CLOCK = re.compile(
    r"([0-9]{1,2})[:.]?([0-9]{2})(?:[:.]?([0-9]{2})(?:[.,][0-9]+)?)? ?(?:([ap])\.? ?m\.?)? ?"
    r"(?:z|utc|gmt)?(?:([-+][0-9]{2}):?([0-9]{2})?)?"
)
_NUMBER = re.compile(r"([0-9]{5,13})([.,][0-9]+)?")
_DAY_SECONDS = 86_400


class UnclearDateError(InputError):
    """Day and month could be in either order."""


def day_and_time(cell: str) -> tuple[str, str]:
    """A timestamp's two parts. A count of days or seconds becomes a count of whole days and a time."""
    text = "" if is_empty(cell) else cell
    if (number := _NUMBER.fullmatch(text)) and len(number[1]) != 8:
        is_unix = len(number[1]) in (10, 13)
        seconds = int(text[:10]) if is_unix else round(float(text.replace(",", ".")) * _DAY_SECONDS)
        days, rest = divmod(seconds, _DAY_SECONDS)
        return str(date(1970, 1, 1) + timedelta(days) if is_unix else days), str(timedelta(seconds=rest))
    time = _TIME_OF_DAY.search(text)
    return (text[: time.start()], time[0].lstrip("T_,: ")) if time else (text, "")


def seconds_of(time: str, in_utc: bool) -> int:
    """Since midnight, from "13:05", "1:05 PM" or a spreadsheet's fraction of a day."""
    if is_empty(time):
        return 0
    if re.fullmatch(r"0([.,][0-9]+)?", time):
        return round(float(time.replace(",", ".")) * _DAY_SECONDS)
    if not (clock := _CLOCK.match(time.lower())) or int(clock[1]) > 24:
        raise ValueError(f"{shown(time)} is not a time of day. Write it as 13:05.")
    hours, minutes, seconds, half, zone, zone_minutes = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "p")
    offset = (int(zone) * 60 + int(zone[0].strip("0") + zone_minutes)) * 60
    return hour * 3600 + int(minutes) * 60 + int(seconds) - offset * in_utc


def looks_like_date(cell: str) -> bool:
    """A bare count of days does not: it could as well count cycles."""
    text, time = day_and_time(cell)
    is_count = re.fullmatch(r"[0-9.,]*", text.replace(".", "x", text.count(".") == 2)) and time in ("", "0:00:00")
    return not is_count and bool(_readings(text))


def looks_like_time(cell: str) -> bool:
    return ":" in cell and _CLOCK.fullmatch(cell.lower()) is not None


def any_day(cell: str) -> date | None:
    """One of the days that the cell could name, always the same one."""
    return next(iter(_readings(day_and_time(cell)[0]).values()), None)


def order_naming(cell: str, day: date | None) -> str | None:
    """The order of day and month in which the cell names that day, if only one does."""
    orders = [order for order, named in _readings(day_and_time(cell)[0]).items() if named == day]
    return orders[0] if len(orders) == 1 else None


def read_dates(
    texts: Sequence[str],
    order: str | None,
    usual_order: str | None,
    error: Callable[[int, str], InputError],
    travel: Callable[[Dates], int],
) -> tuple[Dates, str | None]:
    """Each text's day, NaT for "", and the order of day and month if it mattered.

    `usual_order` settles only what the texts leave open. `error` makes the message for the text at an index. `travel`
    adds up the days from each cycle to the next, if the texts were the given days.
    """

    def days_in(order: str) -> Dates:
        return np.array([readings[i][order] if i in readings else None for i in range(len(texts))], "datetime64[D]")

    readings = {index: _readings(text) for index, text in enumerate(texts) if text}
    orders = [order] if order else list(DATE_ORDERS.values())
    for index, reading in readings.items():
        if not reading:
            raise error(index, f"{shown(texts[index])} is not a date. Write dates as 2024-01-31.")
        if not (orders := [order for order in orders if order in reading]):
            raise error(index, f"{shown(texts[index])} has day and month in another order than the column's.")
    if usual_order and usual_order in orders:
        orders = [usual_order]
    # Most dates with a short year could also start with it. Few do, so that is doubted only where they run better.
    if len(orders) > 1 and "ymd" in orders and any(one["ymd"] != one[orders[0]] for one in readings.values()):
        usual = orders[:-1]
        orders = orders if travel(days_in("ymd")) < min(travel(days_in(other)) for other in usual) else usual
    for index, reading in readings.items():
        if len({reading[order] for order in orders}) > 1:
            days = " or ".join(dict.fromkeys(str(reading[order]) for order in orders))
            choices = " or ".join(f"date_{order}" for order in orders)
            problem = f'{shown(texts[index])} could be {days}. Give --columns "HEADER=..." with {choices}.'
            raise UnclearDateError(*error(index, problem).args)
    is_open = all(len(one) == len(DATE_ORDERS) and len(set(one.values())) == 1 for one in readings.values())
    return days_in(orders[0]), orders[0] if len(orders) == 1 and not is_open else None


def _readings(text: str) -> dict[str, date]:
    """The day that the text names under each order of day, month and year that it fits."""
    text = _WEEKDAY.sub("", text.lower())
    if number := _NUMBER.fullmatch(text):
        return _whatever_the_order(_from_number(number[1]))
    parts = [part for part in re.findall(r"[0-9]+|[a-zà-ÿ]+", text) if part not in ("st", "nd", "rd", "th", "de", "of")]
    numbers = [part for part in parts if part.isdigit()]
    if len(parts) != 3 or len(numbers) < 2 or max(map(len, numbers)) > 4:
        return {}
    if len(numbers) == 2:
        word = next(part for part in parts if part.isalpha())
        numbers.insert(1, str(next((n for n, names in enumerate(_MONTHS, 1) if re.match(names, word)), 0)))
    a, b, c = numbers
    if len(a) == 4:
        return _whatever_the_order(_day(a, b, c))
    days = {"dmy": _day(c, b, a), "mdy": _day(c, a, b), "ymd": _day(a, b, c)}
    if not all(map(str.isdigit, parts)):
        days["mdy"] = days["dmy"]
        days["ymd"] = days["ymd"] or (days["dmy"] if len(c) == 4 else None)
    elif "." in text and days["dmy"]:  # those who write dots put the day first
        days["mdy"] = None
    return {order: day for order, day in days.items() if day}


def _from_number(digits: str) -> date | None:
    if len(digits) == 8:
        return _day(digits[:4], digits[4:6], digits[6:])
    if int(digits) in _MATLAB_DAYS:
        return date.fromordinal(int(digits) - 366)
    return date(1899, 12, 30) + timedelta(int(digits)) if int(digits) in _EXCEL_DAYS else None


def _day(year: str, month: str, day: str) -> date | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(int(year) + century, int(month), int(day)) if len(year) in (2, 4) else None
    except ValueError:
        return None


def _whatever_the_order(day: date | None) -> dict[str, date]:
    return dict.fromkeys(DATE_ORDERS.values(), day) if day else {}
