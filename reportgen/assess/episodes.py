"""From scores to episodes that don't flicker."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.assess.results import Episode, Status
from reportgen.assess.rules import ALERT_RUN, CLEAR_RUN, WATCH_CLEAR_RUN, WATCH_RUN
from reportgen.assess.runs import runs
from reportgen.detector.healthy.model import stretches
from reportgen.fleet.history import History


def find_episodes(
    history: History, scores: Floats, may_clear: Bools, threshold: float, watch_threshold: float
) -> tuple[Episode, ...]:
    """Alerts and watches in order of their start. They are judged apart, so a watch stays open beneath an alert.

    A cycle without a score neither counts in a run nor breaks it. Only cycles that `may_clear` count towards closing.
    """
    levels = (
        (Status.WATCH, min(watch_threshold, threshold), WATCH_RUN, WATCH_CLEAR_RUN),
        (Status.ALERT, threshold, ALERT_RUN, CLEAR_RUN),
    )
    episodes = []
    for rows in stretches(history):
        scored = rows.start + np.flatnonzero(~np.isnan(scores[rows]))
        cycles = history.cycles[scored]
        visited = rows.stop < len(history.cycles)
        for level, limit, run, clear_run in levels:
            for *span, held in _spells(scores[scored] > limit, cycles, may_clear[scored], run, clear_run):
                begins, raised, ends = cycles[span].tolist()
                episodes.append(Episode(level, begins, raised, ends, held and not visited, held and visited))
    return tuple(sorted(episodes, key=lambda episode: episode.first_cycle))


def _spells(
    high: Bools, cycles: Ints, may_clear: Bools, run: int, clear_run: int
) -> Iterator[tuple[int, int, int, bool]]:
    """Each spell's first row, the one that raised it and its last, and whether it still holds at the end."""
    if not high.any():
        return
    highs = runs(high)
    quiet_until = [start for start, _ in highs[1:]] + [len(high)]
    opened = None
    for (start, stop), until in zip(highs, quiet_until, strict=True):
        # Flights that never arrived must not delay an alert, so a run is measured in cycles.
        raised = max(start + WATCH_RUN - 1, int(cycles.searchsorted(cycles[start] + run - 1)))
        if opened is None and raised < stop:
            opened = start, raised
        if opened is not None:
            clearing: Ints = stop + np.flatnonzero(may_clear[stop:until])
            if len(clearing) >= clear_run:
                yield *opened, int(clearing[clear_run - 1]) - 1, False
                opened = None
    if opened is not None:
        yield *opened, len(high) - 1, True
