"""Progress and the log on standard error: bars on a terminal, plain lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from reportgen.progress import Progress

_PLAIN_LINES_PER_STAGE = 5
_LONGEST_SILENCE = 30.0  # seconds between plain lines, while a stage advances
_SECONDS_TO_JUDGE_BY = 3.0


@dataclass
class _Stage:
    began: float
    done_then: int
    spoke: float
    lines: int | None = None
    bar: Any = None

    def time_left(self, now: float, done: int, total: int) -> str:
        if now - self.began < _SECONDS_TO_JUDGE_BY or not self.done_then < done < total:
            return ""
        seconds = (now - self.began) * (total - done) / (done - self.done_then)
        return f"about {max(seconds, 1):.0f} s left" if seconds < 100 else f"about {seconds / 60:.0f} min left"


class Console(Progress):
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._stages: dict[str, _Stage] = {}

    def say(self, message: str) -> None:
        if bars := [stage.bar for stage in self._stages.values() if stage.bar is not None]:
            bars[0].write(message, file=sys.stderr)
        else:
            print(message, file=sys.stderr, flush=True)

    def step(self, stage: str, done: int, total: int) -> None:
        now = self._clock()
        if stage not in self._stages or (done == 0 and self._stages[stage].lines != 0):  # a stage can begin again
            self._end(stage)
            self._stages[stage] = _Stage(now, done, now)
        state = self._stages[stage]
        left = state.time_left(now, done, total)
        lines = _PLAIN_LINES_PER_STAGE * done // max(total, 1)
        if sys.stderr.isatty():
            state.lines = lines
            self._move_bar(stage, done, total, left)
        elif lines != state.lines or now - state.spoke >= _LONGEST_SILENCE:
            state.lines, state.spoke = lines, now
            self.say(f"{stage}: {done} of {total}" + (f", {left}" if left else ""))

    def _move_bar(self, stage: str, done: int, total: int, left: str) -> None:
        from tqdm import tqdm

        state = self._stages[stage]
        if state.bar is None:
            shape = "{desc:<20} {bar} {n_fmt}/{total_fmt} [{elapsed}{postfix}]"
            state.bar = tqdm(desc=stage, total=total, leave=False, bar_format=shape)
        state.bar.total = total
        state.bar.set_postfix_str(left, refresh=False)
        state.bar.update(done - state.bar.n)
        if done >= total:
            self._end(stage)

    def _end(self, stage: str) -> None:
        if (state := self._stages.pop(stage, None)) and state.bar is not None:
            state.bar.close()

    def close(self) -> None:
        for stage in list(self._stages):
            self._end(stage)


class _Saying(logging.Handler):
    """Says a warning once, however many workers give it."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (line := self.format(record)) not in self._said:
            self._said.add(line)
            self._progress.say(line)


@contextmanager
def logging_to(progress: Progress, debug: bool) -> Iterator[None]:
    """Warnings are always shown; with `debug`, everything is."""
    log, handler = logging.getLogger("reportgen"), _Saying(progress)
    if debug:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s[%(process)d]: %(message)s"))
    level, propagates = log.level, log.propagate
    log.setLevel(logging.DEBUG if debug else logging.WARNING)
    log.propagate = False  # a library may have given the root logger a handler
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagates
