"""The numbers behind the charts, packed for the page's script: it shows them where the reader points, and zooms."""

import base64
import zlib
from datetime import date
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.render.charts import drawing as d
from reportgen.render.charts.histories import with_unscored
from reportgen.render.charts.trends import BAND_IN_NOISE
from reportgen.render.language import decimals_for
from reportgen.render.report import view
from reportgen.render.story.engine import Story

_BUDGET = 1_100_000  # characters, so that 20,000 flights stay a page of under 2 MB
_FLAGGED_ROW = 60  # characters that each row of the table of flagged cycles takes from that


@view
def explorer(story: Story) -> dict[str, Any]:
    context, history, names = story.page.context, story.history, story.page.names
    if "html" not in context.formats:
        return {}
    days = None if history.dates is None else history.dates.astype("datetime64[D]")
    axis = {
        "cycle": _packed(history.cycles.astype(float), 0),
        "day": None if days is None else _packed(np.where(np.isnat(days), np.nan, days.astype(np.int64)), 0),
        "score": _packed(story.scored.scores, None),
    }
    room = _BUDGET - _FLAGGED_ROW * len(story.case.explanations) - len(str(axis))
    sensors: list[dict[str, Any]] = []
    for feature in dict.fromkeys([*story.leading, *story.traces]):
        trace, column, decimals = story.traces[feature], story.scored.features.index(feature), story.decimals(feature)
        raw = story.scored.readings[:, column]
        series = {"raw": _packed(raw, _decimals_as_read(raw)), "smooth": _packed(trace.smooth, decimals)}
        series["corrected"] = _packed(raw - story.scored.expected[:, column], decimals)
        series["level"] = _packed(trace.level, decimals)
        if (room := room - sum(len(each["data"]) for each in series.values())) < 0 and sensors:
            break
        about = {"key": feature, "name": names.symbol(feature), "unit": names.unit(feature), "asRead": trace.as_read}
        sensors.append({**about, "band": BAND_IN_NOISE * trace.noise, "limits": trace.limits, "series": series})
    marks = with_unscored(story.page, story.scored, story.marks)
    return {
        "axis": axis,
        "months": [story.page.language.date(date(2000, month, 1), "MMM") for month in range(1, 13)],
        "sensors": sensors,
        "leading": story.leading,
        "isWhole": len(sensors) == len(story.traces),
        "thresholds": [context.threshold, context.watch_threshold],
        "bands": [(each.first, each.last, each.tint, each.features) for each in story.marks.bands],
        "unscored": [(each.first, each.last, each.tint, ()) for each in marks.bands if each.tint == d.PALE_GREY],
        "pins": [(each.cycle, each.glyph, each.colour) for each in marks.pins],
        "colours": {
            "dot": d.LIGHT_BLUE,
            "line": d.BLUE,
            "band": d.PALE_BLUE,
            "limit": d.RED,
            "off": d.AMBER,
            "grid": d.GRID,
            "text": d.MUTED,
        },
    }


def _decimals_as_read(values: Floats) -> int:
    """The fewest that hold the readings, up to the six digits that a report prints."""
    known = values[np.isfinite(values)]
    most = decimals_for(float(np.abs(known[-50:]).min(initial=np.inf, where=known[-50:] != 0)), 6)
    return next((count for count in range(most) if np.abs(known.round(count) - known).max() < 0.1**most / 2), most)


def _packed(values: Floats, decimals: int | None) -> dict[str, Any]:
    """As 32-bit floats, byte by byte. Small whole numbers leave most of those bytes zero, and so compress well."""
    base = 0.0
    if decimals is not None:
        values = np.round(values * 10.0**decimals)
        known = np.sort(values[np.isfinite(values)][-9:])
        base = float(known[len(known) // 2]) if len(known) else 0.0
    planes = np.clip(values - base, -1e38, 1e38).astype("<f4").view(np.uint8).reshape(-1, 4).T
    deflater = zlib.compressobj(1, strategy=zlib.Z_RLE)
    data = deflater.compress(planes.tobytes()) + deflater.flush()
    return {"data": base64.b64encode(data).decode(), "base": base, "decimals": decimals or 0}
