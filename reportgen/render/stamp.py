"""What a report states for programs to read, so that it can be checked against a replay of its run.

It is JSON: the content of `<meta name="reportgen">` in HTML, and `/reportgen` in a PDF's information dictionary.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from html import escape, unescape

from reportgen.assess.results import Assessment
from reportgen.forecast.results import Forecast

Stamp = dict[str, str | float | None]
PDF_KEY = "/reportgen"


def engine_stamp(document_id: str, found: Assessment, forecast: Forecast) -> Stamp:
    return {
        "document": document_id,
        "engine": found.engine,
        "status": found.status.value,
        "reason": found.reason.value,
        "last_cycle": int(found.last_cycle),
        "onset_cycle": found.onset_cycle,
        "latest_score": None if found.latest_score is None else float(found.latest_score),
        "flagged_cycles": int(found.flagged_cycles),
        "cycles_left": forecast.cycles_left,
        "cycles_left_low": forecast.low,
        "cycles_left_high": forecast.high,
        "due_date": forecast.due_date.isoformat() if forecast.due_date else None,
    }


def fleet_stamp(document_id: str, engines: Iterable[Assessment]) -> Stamp:
    """The count in each status, and a digest of which engine has which."""
    statuses = sorted((each.engine, each.status.value) for each in engines)
    digest = hashlib.sha256(json.dumps(statuses).encode()).hexdigest()
    return {"document": document_id, "statuses": digest, **Counter(status for _engine, status in statuses)}


def stamped(page: str, stamp: Stamp) -> str:
    return page.replace(
        "<head>", f'<head><meta name="reportgen" content="{escape(json.dumps(stamp, default=int))}">', 1
    )


def stamp_text_in(html: bytes) -> str | None:
    found = re.search(rb'<meta name="reportgen" content="([^"]*)">', html)
    return unescape(found[1].decode(errors="replace")) if found else None
