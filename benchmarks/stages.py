"""Each stage's share of a run in one process: python -m benchmarks.stages RUN-ARGUMENTS..."""

import builtins
import sys
import time
from collections import Counter

from reportgen.parallel.worker import tune_process

seconds = Counter()
_open = [["other", time.perf_counter()]]


def timed(function, stage):
    """Time inside a nested stage counts for that stage alone."""

    def wrapper(*arguments, **keywords):
        _switch()
        _open.append([stage, _open[-1][1]])
        try:
            return function(*arguments, **keywords)
        finally:
            _switch()
            _, now = _open.pop()
            _open[-1][1] = now

    return wrapper


def _switch():
    now = time.perf_counter()
    seconds[_open[-1][0]] += now - _open[-1][1]
    _open[-1][1] = now


def main(arguments):
    tune_process()
    builtins.__import__ = timed(builtins.__import__, "imports")
    from reportgen.cli import main as cli
    from reportgen.explainers.methods.integrated_gradients import IntegratedGradients
    from reportgen.jobs import analysing
    from reportgen.pipeline import tasks

    for owner, name, stage in (
        (analysing, "load_sources", "reading"),
        (analysing, "analyse", "scoring and statuses"),
        (tasks.CycleTask, "run", "SHAP, LIME and checks"),
        (IntegratedGradients, "estimate", "Integrated Gradients"),
        (tasks.HealthyTask, "run", "Integrated Gradients"),
        (tasks.SampleTask, "run", "SHAP sample"),
        (tasks.EngineTask, "run", "engine reports"),
        (tasks.FleetTask, "run", "fleet report"),
    ):
        setattr(owner, name, timed(getattr(owner, name), stage))
    status = cli.main(["run", *arguments, "--jobs", "1"])
    _switch()
    shares = (f"{stage} {spent / seconds.total():.0%}" for stage, spent in seconds.most_common())
    print(f"{seconds.total():.1f} s: {', '.join(shares)}")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
