"""What charts over an engine's flights share: the axis, by date where there are dates, and the marks along it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from reportgen.assess.results import Assessment, EventKind, Status
from reportgen.fleet.history import History, LogEvent
from reportgen.render.charts import axes
from reportgen.render.charts import drawing as d
from reportgen.render.charts.axes import Scale
from reportgen.render.charts.drawing import Areas, Drawing, Label, Lines, box
from reportgen.render.language import Language
from reportgen.render.page import Page

Key = list[tuple[str, str, str]]  # glyph, colour, meaning
_DATE_STEPS = (("D", (1, 2, 7, 14), "d MMM"), ("M", (1, 2, 3, 6), "MMM y"), ("Y", (1, 2, 5, 10, 100), "y"))
_TINTS = {  # their top edges differ in lightness, for grey printing
    Status.WATCH: ("#fdf6e5", "#d09a2c"),
    Status.ALERT: ("#fbe9e6", d.RED),
    Status.CHECK_DATA: (d.PALE_PURPLE, d.PURPLE),
}


@dataclass(frozen=True)
class Band:
    first: int
    last: int
    tint: str
    edge: str
    name: str
    features: tuple[str, ...] = ()  # the charts that show it; none for all


@dataclass(frozen=True)
class Pin:
    cycle: float  # between two flights
    glyph: str
    colour: str
    name: str


@dataclass(frozen=True)
class Marks:
    bands: list[Band]
    pins: list[Pin]

    def key(self) -> Key:
        entries = [("■", each.edge, each.name) for each in self.bands]
        return list(dict.fromkeys(entries + [(each.glyph, each.colour, each.name) for each in self.pins]))


def marks_of(page: Page, history: History, found: Assessment) -> Marks:
    _ = page.language.gettext
    spells: list[tuple[Status, int, int, tuple[str, ...]]] = [
        (each.level, each.first_cycle, each.last_cycle, ()) for each in found.episodes
    ]
    for event in found.events:
        own = tuple(move.feature for move in event.moves if event.kind in (EventKind.LIMIT, EventKind.SENSOR))
        # An event has its worst level only; its episodes tell when it was a watch and when an alert.
        has_episodes = any(event.first_cycle <= each.first_cycle <= event.last_cycle for each in found.episodes)
        if event.level in _TINTS and (own or not has_episodes):
            spells.append((event.level, event.first_cycle, event.last_cycle, own))
    bands = [
        Band(int(first), int(last), *_TINTS[level], page.names.status(level), features)
        for level, first, last, features in sorted(spells, key=lambda spell: list(_TINTS).index(spell[0]))
    ]
    unmarked = [each.first_cycle for each in found.events if each.kind == EventKind.RECOVERY and not each.marked]
    logged = {event: [each.cycle + 1 for each in history.log if each.event == event] for event in LogEvent}
    kinds = (  # where two would touch, the earlier kind is shown
        (history.shop_visits, "◆", d.PURPLE, page.names.log_event(LogEvent.SHOP_VISIT)),
        (logged[LogEvent.REMOVED], "×", d.INK, page.names.log_event(LogEvent.REMOVED)),
        (history.repairs, "▲", d.PURPLE, page.names.log_event(LogEvent.REPAIR)),
        (logged[LogEvent.ACKNOWLEDGED], "✓", d.INK, page.names.log_event(LogEvent.ACKNOWLEDGED)),
        ([each.first_cycle for each in history.fittings[1:]], "→", d.INK, _("Change of aircraft or position")),
        (history.washes, "▼", d.BLUE, page.names.log_event(LogEvent.WASH)),
        (unmarked, "▽", d.BLUE, _("Unmarked recovery")),
    )
    return Marks(bands, [Pin(float(cycle) - 0.5, *look) for cycles, *look in kinds for cycle in cycles])


class Timeline:
    """The flights from one row to the last. They are spaced by cycle, so a month on the ground takes no room."""

    def __init__(self, language: Language, history: History, first_row: int) -> None:
        self.rows = slice(first_row, None)
        self.cycles = history.cycles[self.rows]
        self.across = axes.cycle_scale(self.cycles)
        self.x = self.across.all(self.cycles)
        self._language = language
        self._dates = None if history.dates is None else history.dates[self.rows].astype("datetime64[D]")
        self.ticks = cache(self._ticks)

    @property
    def is_dated(self) -> bool:
        return self._dates is not None and len(np.unique(self._dates[~np.isnat(self._dates)])) > 2

    def _ticks(self, most: int) -> dict[float, str]:
        if self._dates is None or not self.is_dated:
            return {self.across(tick): f"{tick:.0f}" for tick in self.across.ticks(most + 1, smallest_step=1)}
        known = ~np.isnat(self._dates)
        days, x = np.maximum.accumulate(self._dates[known]), self.x[known]
        for unit, steps, pattern in _DATE_STEPS:
            first, last = days[[0, -1]].astype(f"datetime64[{unit}]").astype(int).tolist()
            if step := next((step for step in steps if last - first <= most * step), None):
                starts = np.arange(first + step - first % step, last + 1, step).astype(f"datetime64[{unit}]")
                ticks: dict[float, str] = {}
                for day in starts.astype("datetime64[D]"):
                    if (at := float(x[days.searchsorted(day)])) - max(ticks, default=-1) > 0.8 / most:
                        ticks[at] = self._language.date(day.item(), pattern)
                return ticks
        return {}

    def frame(self, drawing: Drawing, up: Scale, marks: Marks, series: str, most_ticks: int) -> None:
        """Draws the marks and the time axis round a plot, and tells the page's script where the plot is."""
        across, top, bottom = self.across, up.end, up.start
        shown = [each for each in marks.bands if each.last >= across.low and series in (each.features or (series,))]
        for tint, edge in dict.fromkeys((each.tint, each.edge) for each in shown):
            spans = [(across(each.first - 0.5), across(each.last + 0.5)) for each in shown if each.tint == tint]
            spans = list(dict.fromkeys((round(min(left, right - 0.004), 3), round(right, 3)) for left, right in spans))
            drawing.shapes.append(Areas([box(left, right, top, bottom) for left, right in spans], tint))
            drawing.shapes.append(Areas([box(left, right, top - 2, top) for left, right in spans], edge))
        pins: dict[float, Pin] = {}
        for pin in marks.pins:
            if pin.cycle >= across.low and all(abs(across(pin.cycle) - x) > 0.12 / most_ticks for x in pins):
                pins[across(pin.cycle)] = pin
        drawing.shapes.append(Lines([[(x, top), (x, bottom)] for x in pins if len(pins) <= most_ticks], d.GREY, 0.6))
        drawing.labels.extend(Label(pin.glyph, x, top - 1, "middle", colour=pin.colour) for x, pin in pins.items())
        axes.add_bottom_axis(drawing, bottom, self.ticks(most_ticks))
        drawing.data.update(series=series, span=f"{across.low} {across.high}", plot=f"{top} {bottom}")
