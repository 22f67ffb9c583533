"""A column of dates, read one way throughout or refused."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta

import numpy as np

from reportgen.arrays import Dates
from reportgen.errors import InputError
from reportgen.fleet.tables.cells import Cell, is_empty, shown, text_of

DATE_ORDERS = {"date_dmy": "dmy", "date_mdy": "mdy", "date_ymd": "ymd"}

_TIME_OF_DAY = re.compile(r"(?:T|,?\s+)[0-9]{1,2}:[0-9]{2}.*")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_MONTHS = {
    name: number
    for number, spellings in enumerate(
        ("jan ene", "feb", "mar", "apr abr", "may", "jun", "jul", "aug ago", "sep", "oct", "nov", "dec dic"), 1
    )
    for name in spellings.split()
}
_EXCEL_DAYS = range(15_000, 80_000)  # 1941 to 2119


def day_text(cell: Cell) -> str:
    return "" if is_empty(cell) else _TIME_OF_DAY.sub("", text_of(cell))


def looks_like_date(cell: Cell) -> bool:
    text = day_text(cell)
    return not re.fullmatch(r"[0-9.,]*", text.replace(".", "x", text.count(".") == 2)) and bool(_readings(text))


def read_dates(texts: Sequence[str], order: str | None, error: Callable[[int, str], InputError]) -> Dates:
    """Each text's day, NaT for "". `error` makes the message for the text at an index."""
    readings = {index: _readings(text) for index, text in enumerate(texts) if text}
    orders = [order] if order else list(DATE_ORDERS.values())
    for index, reading in readings.items():
        if not reading:
            raise error(index, f"{shown(texts[index])} is not a date. Write dates as 2024-01-31.")
        if not (orders := [order for order in orders if order in reading]):
            raise error(index, f"{shown(texts[index])} has day and month in another order than the column's.")
    for index, reading in readings.items():
        if len({reading[order] for order in orders}) > 1:
            days = " or ".join(dict.fromkeys(str(reading[order]) for order in orders))
            choices = " or ".join(f"date_{order}" for order in orders)
            raise error(index, f'{shown(texts[index])} could be {days}. Give --columns "HEADER=..." with {choices}.')
    return np.array([readings[i][orders[0]] if i in readings else None for i in range(len(texts))], "datetime64[D]")


def _readings(text: str) -> dict[str, date]:
    """The day that the text names under each order of day, month and year that it fits."""
    text = _WEEKDAY.sub("", text.lower())
    if number := re.fullmatch(r"([0-9]{5,13})(?:[.,][0-9]+)?", text):
        return _whatever_the_order(_from_number(number[1]))
    parts = [part for part in re.findall(r"[0-9]+|[a-z]+", text) if part not in ("st", "nd", "rd", "th", "de", "of")]
    numbers = [part for part in parts if part.isdigit()]
    if len(parts) != 3 or len(numbers) < 2 or max(map(len, numbers)) > 4:
        return {}
    if len(numbers) == 2:
        month = str(_MONTHS.get(next(part for part in parts if part.isalpha())[:3], 0))
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        return _whatever_the_order(_day(year, month, day))
    a, b, c = numbers
    if len(a) == 4:
        return _whatever_the_order(_day(a, b, c))
    days = {"dmy": _day(c, b, a), "mdy": _day(c, a, b), "ymd": _day(a, b, c) if "-" in text and len(c) < 4 else None}
    if "." in text and days["dmy"]:  # those who write dots put the day first
        days["mdy"] = None
    return {order: day for order, day in days.items() if day}


def _from_number(digits: str) -> date | None:
    if len(digits) == 8:
        return _day(digits[:4], digits[4:6], digits[6:])
    if len(digits) in (10, 13):  # seconds or milliseconds since 1970
        return date(1970, 1, 1) + timedelta(seconds=int(digits[:10]))
    return date(1899, 12, 30) + timedelta(int(digits)) if int(digits) in _EXCEL_DAYS else None


def _day(year: str, month: str, day: str) -> date | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(int(year) + century, int(month), int(day)) if len(year) in (2, 4) else None
    except ValueError:
        return None


def _whatever_the_order(day: date | None) -> dict[str, date]:
    return dict.fromkeys(DATE_ORDERS.values(), day) if day else {}
