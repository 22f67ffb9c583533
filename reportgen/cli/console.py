"""Progress on standard error: bars on a terminal, plain lines elsewhere."""

import sys
from typing import Any

from reportgen.progress import Progress

_PLAIN_LINES_PER_STAGE = 5


class Console(Progress):
    def __init__(self) -> None:
        self._bars: dict[str, Any] = {}
        self._lines: dict[str, int] = {}

    def say(self, message: str) -> None:
        if self._bars:
            next(iter(self._bars.values())).write(message, file=sys.stderr)
        else:
            print(message, file=sys.stderr, flush=True)

    def step(self, stage: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            self._move_bar(stage, done, total)
        elif (lines := _PLAIN_LINES_PER_STAGE * done // max(total, 1)) != self._lines.get(stage):
            self._lines[stage] = lines
            self.say(f"{stage}: {done} of {total}")

    def _move_bar(self, stage: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if stage not in self._bars:
            shape = "{desc:<20} {bar} {n_fmt}/{total_fmt} [{elapsed}]"
            self._bars[stage] = tqdm(desc=stage, total=total, leave=False, bar_format=shape)
        self._bars[stage].total = total
        self._bars[stage].update(done - self._bars[stage].n)
        if done >= total:
            self._bars.pop(stage).close()

    def close(self) -> None:
        while self._bars:
            self._bars.popitem()[1].close()
