"""From changes of level to shifts and recoveries. A shift holds the level from before it until the readings return.

Sizes are in units of noise. What is decided for a row, and so its level, depends on no later row.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.detector.healthy.own_level import Dynamics, Habits
from reportgen.detector.level.kinds import is_sensors_own, recovering
from reportgen.detector.level.tracking import Change, Track
from reportgen.detector.results import Shift

WATCH_SIZE, ALERT_SIZE = 1.2, 2.0  # over all the sensors that moved
_LEFT_OVER = 1.5  # the most that may remain of a large shift for it to close; twice this after a repair
_HELD = 3.5  # standard errors
_TOGETHER = 6  # flights between changes that are one event
_RAMP = 20  # flights within which a change on other sensors continues a shift
_AFTER_VISIT = 6
_SETTLED = 3  # flights after which a change is judged once more
_PATIENCE = 60  # flights for which a change too small to watch is remembered, in case it is the start of a ramp
_MEASURED_OVER, _MEASURED_BY = 40, 24  # a size is the mean of the last so many of the flights after a change
_LARGEST_LONE_GAIN = 3.5  # after a smaller wash, the sensors that go along may be lost in their noise
_ABRUPT_SIZE = 3.0  # of three sensors, or twice this of two
_ABRUPT_SHARE = 0.8  # of the engine's largest distance from healthy


@dataclass(eq=False)
class _Episode:
    onset: int
    latest: int  # the onset of its last step onwards
    signs: Floats  # (S,) 0 for a sensor that it does not hold
    base: Floats  # (F,) the level held
    base_cycle: Floats  # (F,) where that was taken
    variance: Floats
    peak: Floats  # (S,)
    forgiven: Floats  # (F,) wear since then that a wash has taken away again
    watch: int | None = None
    alert: int | None = None
    closed: int | None = None
    steps_back: list[int] = field(default_factory=list)


class Shifts:
    """Without `habits`, the fleet's value is the healthy one and only abrupt moves of several sensors count."""

    def __init__(self, track: Track, marks: Mapping[int, str], dynamics: Dynamics, habits: Habits | None) -> None:
        self._track, self._marks, self._dynamics, self._habits = track, marks, dynamics, habits
        self._sensor_of = np.array(dynamics.sensor_of)
        self.level = track.foreseen.copy()  # (n, F) what each reading is compared with
        self.held = np.zeros(self.level.shape, dtype=np.bool_)
        self._episodes: list[_Episode] = []
        self._open: list[_Episode] = []
        self._recoveries: dict[int, tuple[Change, Bools]] = {}  # by onset
        self._latest: Change | None = None
        self._fresh: _Episode | None = None  # which the latest change opened
        looks: dict[int, Change | None] = {change.seen + _SETTLED: None for change in track.changes}
        looks |= {change.seen: change for change in (*track.changes, *self._worse_after_visits())}
        done = 0
        for row in sorted(row for row in looks if row < len(self.level)):
            self._advance(slice(done, row))
            self._take(self._joined(looks[row]), row)
            done = row
        self._advance(slice(done, len(self.level)))

    def found(self) -> tuple[Shift, ...]:
        shifts = [self._shift(each) for each in self._episodes if each.watch is not None]
        shifts += [self._recovery(change, moved) for change, moved in self._recoveries.values() if moved.any()]
        return tuple(sorted((shift for shift in shifts if shift.moved.any()), key=lambda shift: shift.onset))

    def threatening(self, row: int) -> Bools:
        """The sensors that moved grossly at this very row, unless that may be a glitch or is a recovery."""
        gross: Bools = self._track.gross[row] != 0
        dynamics = self._dynamics
        if not row or not gross.any():
            return gross & False
        before = self._track.level[row - 1]
        departures = self._track.deviations[row] - before
        steps = dynamics.by_sensor(departures)
        gross &= ~self._recovering(steps, gross, before, row)
        if np.count_nonzero(dynamics.by_probe(gross.astype(np.float64))) > 1:
            return np.asarray(gross)
        if self._habits is None:
            return gross & False
        belied = (np.abs(departures) < np.abs(steps[self._sensor_of]) / 2) @ dynamics.members  # by another phase
        return np.asarray(gross & ~belied & (self._habits.worse * steps >= 0))

    def _worse_after_visits(self) -> Iterator[Change]:
        """The level starts afresh at a shop visit, but an engine must not come back clearly worse than it went in."""
        level, habits = self._track.level, self._habits
        for row, kind in self._marks.items():
            if habits and kind == "visit" and row > 0 and (seen := row + _AFTER_VISIT) < len(level):
                steps = self._dynamics.by_sensor(level[seen] - level[row - 1])
                # A sensor that does not wear may come back anywhere in the fleet's range.
                least = np.maximum(2 * ALERT_SIZE, 0.75 * (habits.high - habits.low) * (habits.wears == 0))
                if (worse := steps * habits.worse > least).any():
                    errors = np.where(worse, 0.5, np.inf)
                    yield Change(
                        seen, row, steps / errors, steps, errors, level[row - 1], self._track.variance[row - 1]
                    )

    def _mark_near(self, row: int) -> str | None:
        return next((kind for at, kind in self._marks.items() if abs(at - row) <= _TOGETHER), None)

    def _recovering(self, steps: Floats, moved: Bools, before: Floats, row: int) -> Bools:
        if self._habits:
            return recovering(steps, moved, self._mark_near(row), self._dynamics, self._habits)
        level = self._dynamics.by_sensor(before)[moved]
        return moved & bool(np.square(level + steps[moved]).sum() < np.square(level).sum())

    def _joined(self, change: Change | None) -> Change:
        """Changes a few flights apart are one, whose sensors were not all noticed at once."""
        latest = self._latest
        if change and latest and abs(change.onset - latest.onset) <= _TOGETHER and not _undoes(change, latest):
            stronger = np.abs(change.evidence) > np.abs(latest.evidence)
            evidence, errors = np.where(stronger, [change.evidence, change.errors], [latest.evidence, latest.errors])
            self._latest = replace(latest, seen=change.seen, evidence=evidence, errors=errors)
        elif change:
            self._latest, self._fresh = change, None
        assert self._latest
        return self._latest

    def _take(self, change: Change, row: int) -> None:
        """Judges the latest change by what is known at this row, in place of any earlier verdict on it."""
        dynamics, strength = self._dynamics, np.abs(change.evidence)
        ahead = self._track.cycles[row] - self._track.cycles[change.onset - 1]
        steps = dynamics.by_sensor(self._track.level[row] - change.before - dynamics.slope * ahead)
        if row > change.seen:  # the evidence was clipped against glitches, and the level by now is free of them
            strength = np.maximum(strength, np.abs(steps) / change.errors)
        moved = (strength >= min(_HELD, strength.max())) & (np.abs(steps) > np.minimum(change.errors, 1))
        healed = np.zeros_like(moved)
        for episode in self._episodes:
            was_open = episode.closed is None or episode.closed >= change.onset
            if episode is not self._fresh and was_open and (back := moved & (episode.signs * steps < 0)).any():
                beyond = episode.signs * self._departures(episode, slice(row, row + 1))[0][0]
                healed |= back & (beyond > -np.maximum(ALERT_SIZE, episode.peak / 2))
                episode.steps_back.append(change.onset)
        rest = moved & ~healed
        recovered = self._recovering(steps, moved, change.before, change.onset) & rest
        if self._habits:
            leading = moved & (np.abs(steps) > 0.2 * np.abs(steps).max())
            is_lone = np.abs(steps).max() > _LARGEST_LONE_GAIN
            is_lone = is_lone and is_sensors_own(steps, change.errors, leading, dynamics, self._habits)
            recovered &= bool(self._mark_near(change.onset)) or not is_lone
        else:  # a worn engine's readings scatter, and near failure they leap
            least = max(_ABRUPT_SIZE, _ABRUPT_SHARE * np.nanmax(np.abs(change.before), initial=0))
            if np.minimum(np.abs(steps[rest & ~recovered]) // least, 1.5).sum() < 3:
                rest = recovered
        if change.onset not in self._recoveries and (healed | recovered).any():
            self._forgive(change, steps * (healed | recovered))
        self._recoveries[change.onset] = change, healed | recovered
        self._hold(change, np.sign(steps) * (rest & ~recovered))

    def _forgive(self, change: Change, steps: Floats) -> None:
        for episode in self._open:
            worn = self._dynamics.slope * (self._track.cycles[change.onset] - episode.base_cycle) - episode.forgiven
            episode.forgiven += np.clip(-steps[self._sensor_of], np.minimum(worn, 0), np.maximum(worn, 0))

    def _hold(self, change: Change, signs: Floats) -> None:
        if self._fresh in self._open and self._fresh:
            self._fresh.peak, self._fresh.signs = self._fresh.peak * (signs == self._fresh.signs), signs
            if not signs.any():
                self._open.remove(self._fresh)
                self._episodes.remove(self._fresh)
            return
        if not signs.any():
            return
        cycle = self._track.cycles[change.onset - 1]
        before = change.before
        alike = (each for each in self._open if (each.signs * signs > 0).any() or change.onset - each.latest <= _RAMP)
        episode = next(alike, None)
        if episode is None:
            cycles, zeros = np.full(len(before), cycle), np.zeros(len(signs))
            self._fresh = _Episode(
                change.onset, change.onset, signs, before, cycles, change.variance, zeros, np.zeros(len(before))
            )
            self._open.append(self._fresh)
            self._episodes.append(self._fresh)
            return
        joining = (signs != 0) & (episode.signs * signs <= 0)
        # A sensor that joins a ramp has been moving since its start, and keeps the level from there.
        if change.onset - episode.latest > _PATIENCE:
            columns = joining[self._sensor_of]
            episode.base = np.where(columns, before, episode.base)
            episode.base_cycle = np.where(columns, cycle, episode.base_cycle)
            episode.variance = np.where(columns, change.variance, episode.variance)
            episode.forgiven = episode.forgiven * ~columns
        episode.signs, episode.peak = np.where(joining, signs, episode.signs), episode.peak * ~joining
        episode.latest = max(change.onset, episode.latest)

    def _held_level(self, episode: _Episode, rows: slice) -> tuple[Floats, Floats]:
        """Carried on at the fleet's rate of wear, and its variance."""
        dynamics, ahead = self._dynamics, self._track.cycles[rows, None] - episode.base_cycle
        variance = episode.variance + np.abs(ahead) * dynamics.wander + ahead**2 * dynamics.slope_variance
        return episode.base + dynamics.slope * ahead - episode.forgiven, variance

    def _departures(self, episode: _Episode, rows: slice) -> tuple[Floats, Floats, Floats]:
        """(n, S) from the level held, the error of the present level, and that of the one held."""
        level, variance = self._held_level(episode, rows)
        by_sensor = self._dynamics.by_sensor
        present = self._track.level[rows] - level
        phases = np.maximum(np.isfinite(present) @ self._dynamics.members.astype(np.int64), 1)
        doubt = by_sensor(np.where(np.isnan(present), np.nan, self._track.variance[rows])) / phases
        return by_sensor(present), np.sqrt(np.where(doubt > 0, doubt, np.inf)), np.sqrt(by_sensor(variance))

    def _advance(self, rows: slice) -> None:
        for episode in self._open if rows.stop > rows.start else ():
            departures, errors, drift = self._departures(episode, rows)
            sizes, own = departures * episode.signs, episode.signs != 0
            noise = np.maximum(self._dynamics.by_sensor(self._track.noise[rows] + episode.base * 0), 1)
            sure = np.maximum(sizes - np.hypot(errors, drift), 0)
            peak = np.maximum.accumulate(np.maximum(sure, episode.peak), axis=0)
            total = np.sqrt(np.square(self._dynamics.by_probe(peak / noise)).sum(axis=1))
            if self._habits and (worse := self._habits.worse * episode.signs > 0).any():
                own = worse  # repairs leave the others where they will
            worked = (row for row, kind in self._marks.items() if kind != "wash" and row > episode.onset)
            is_rebuilt = np.arange(rows.start, rows.stop)[:, None] >= min(worked, default=np.inf)
            left = np.minimum(peak / 4, np.where(is_rebuilt, 2, 1) * _LEFT_OVER * noise + 2 * drift)
            back = (sizes + errors <= np.maximum(left, np.clip(peak / 2, noise / 2, noise)))[:, own].all(axis=1)
            if episode.watch is None:
                back |= (total < WATCH_SIZE) & (np.arange(rows.start, rows.stop) > episode.latest + _PATIENCE)
            count = int(back.argmax()) if back.any() else len(total)
            for name, least in (("watch", WATCH_SIZE), ("alert", ALERT_SIZE)):
                if getattr(episode, name) is None and (reached := total[:count] >= least).any():
                    setattr(episode, name, rows.start + int(reached.argmax()))
            episode.peak, during = peak[max(count - 1, 0)], slice(rows.start, rows.start + count)
            columns = (episode.signs != 0)[self._sensor_of] & np.isfinite(episode.base) & ~self.held[during]
            self.level[during] = np.where(columns, self._held_level(episode, during)[0], self.level[during])
            self.held[during] |= columns
            episode.closed = during.stop if back.any() else None
        self._open = [episode for episode in self._open if episode.closed is None]

    def _measure(self, rows: slice, level: Floats) -> tuple[Floats, Floats]:
        """(F,) the mean departure of these rows, glitches apart, and how many readings it has."""
        departures = self._track.deviations[rows] - level
        counts = np.isfinite(departures).sum(axis=0)
        middle = np.sort(departures, axis=0)[np.maximum(counts - 1, 0) // 2, np.arange(len(counts))]
        sums = np.nansum(np.clip(departures, middle - 3, middle + 3), axis=0)
        means = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
        others = self._dynamics.by_sensor(means)[self._sensor_of]
        counts[(counts < 3) & (np.abs(means - others) > 10 + np.abs(others))] = 0
        return np.where(counts > 0, means, np.nan), counts.astype(np.float64)

    def _shift(self, episode: _Episode) -> Shift:
        dynamics, end = self._dynamics, len(self.level) if episode.closed is None else episode.closed
        stop = min(end, episode.latest + _MEASURED_OVER, *(row for row in episode.steps_back if row > episode.latest))
        rows = slice(max(episode.latest, stop - _MEASURED_BY), max(stop, episode.latest + 1))
        now = self._departures(episode, slice(end - 1, end))[0][0] * episode.signs
        if episode.closed is None and episode.steps_back and now.max() < episode.peak.max() / 2:  # partly repaired
            rows = slice(min(max(*episode.steps_back, end - _MEASURED_BY), end - 1), end)
        level, variance = self._held_level(episode, rows)
        sizes, counts = self._measure(rows, level + episode.forgiven)
        steps, readings = dynamics.by_sensor(sizes), np.maximum(counts @ dynamics.members, 1e-9)
        errors = np.sqrt(1 / readings + dynamics.by_sensor(variance[-1])) * dynamics.scales[:, 2]
        sure, share = np.abs(steps) / errors, np.abs(steps) / max(np.abs(steps).max(), 1e-9)
        moved = (episode.signs * steps > 0) & ((sure >= _HELD) | ((sure >= 2) & (share >= 0.1)))
        moved |= (sure >= _HELD) & (share >= 0.2) & (self._habits.worse * steps >= 0 if self._habits else True)
        moved = moved if (moved & (episode.signs != 0)).any() else episode.signs != 0
        own = bool(self._habits and is_sensors_own(steps, errors, moved, dynamics, self._habits))
        columns = moved[self._sensor_of] & (counts > 0)
        return Shift(
            episode.onset,
            episode.latest,
            episode.watch,
            episode.alert,
            end - 1,
            episode.closed is None,
            columns,
            sizes,
            rows,
            own,
        )

    def _recovery(self, change: Change, moved: Bools) -> Shift:
        onsets = (*(each.onset for each in self._track.changes), *self._marks)
        later = (onset for onset in onsets if onset > change.onset + _TOGETHER)
        rows = slice(change.onset, min(change.onset + _MEASURED_BY, len(self.level), *later))
        ahead = self._track.cycles[rows, None] - self._track.cycles[change.onset - 1]
        sizes, _ = self._measure(rows, change.before + self._dynamics.slope * ahead)
        columns, marked = moved[self._sensor_of] & np.isfinite(sizes), bool(self._mark_near(change.onset))
        return Shift(change.onset, change.onset, None, None, change.seen, False, columns, sizes, rows, marked=marked)


def _undoes(change: Change, earlier: Change) -> bool:
    return bool((change.evidence * earlier.evidence < -(_HELD**2)).any())
