"""Missing readings as findings."""

from collections import defaultdict

import numpy as np

from reportgen.assess.results import Finding, FindingKind
from reportgen.assess.rules import RECENT_CYCLES
from reportgen.assess.runs import joined
from reportgen.detector.healthy.model import stretches
from reportgen.detector.results import ScoredEngine, Unscored
from reportgen.fleet.gaps import find_gaps

_RECENTLY_LOST = 3  # cycles, of the last RECENT_CYCLES
_EVER_LOST = 0.1  # of the cycles since the history's start or the last shop visit


def gap_findings(scored: ScoredEngine, settings: tuple[str, ...]) -> list[Finding]:
    """Gaps in the columns that the detector reads. Those of one column within a window of each other are one."""
    cycles = scored.history.cycles
    values = np.hstack([scored.readings, scored.settings])
    values[scored.unscored == Unscored.DOES_NOT_FIT] = 0  # blanked by us, not missing from the file
    if cycles[-1] - cycles[0] < len(cycles) and not np.isnan(values).any():
        return []
    names = (*scored.features, *settings[: scored.settings.shape[1]])
    columns = [names.index(name) for name in dict.fromkeys(names)]
    spans: dict[str | None, list[tuple[int, int]]] = defaultdict(list)
    for gap in find_gaps(cycles, values[:, columns], [names[column] for column in columns]):
        spans[gap.feature].append((gap.first_cycle, gap.last_cycle + 1))

    start, stop = int(cycles[stretches(scored.history)[-1].start]), int(cycles[-1]) + 1
    recent = max(start, stop - RECENT_CYCLES)
    complete = cycles[~np.isnan(values).any(axis=1)]
    since = max(start, stop - scored.window)
    if stop - recent - (complete >= recent).sum() >= _RECENTLY_LOST:
        since = min(since, recent)
    if stop - start - (complete >= start).sum() >= max(_EVER_LOST * (stop - start), _RECENTLY_LOST):
        since = start
    return [
        Finding(FindingKind.GAPS, feature, first, end - 1, None, is_current=end > since)
        for feature, found in spans.items()
        for first, end in joined(found, within=scored.window)
    ]
