"""Acceptance limits: given to a run beforehand, judged in its dossier."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from reportgen.errors import InputError

# Each is `min_` or `max_` and the name of a measure. The measures of the first kind are shares, from 0 to 1.
_SHARES = (
    "min_recall",
    "min_precision",
    "min_f1",
    "min_average_precision",
    "max_false_alarm_rate",
    "min_held_out_recall",
    "min_held_out_f1",
    "max_held_out_false_alarm_rate",
    "max_not_assessed",
    "max_shared_engines",
    "min_checks_passed",
    "max_shap_difference",
    "min_statuses_kept_with_noise",
    "min_flags_kept_without_sensor",
    "min_forecast_coverage",
    "min_held_out_forecast_coverage",
)
_AMOUNTS = (
    "max_forecast_rmse",
    "max_forecast_score",
    "max_forecast_width",
    "max_held_out_forecast_rmse",
    "max_held_out_forecast_score",
    "max_held_out_forecast_width",
    "max_training_alerts_per_1000",
)
LIMIT_NAMES = (*_SHARES, *_AMOUNTS)


def read_limits(path: Path | str) -> dict[str, float]:
    """The limits in a TOML file of lines such as `min_recall = 0.95`."""
    try:
        given = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the limits file {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not a TOML file of lines such as 'min_recall = 0.95': {error}.") from None
    if not given:
        raise InputError(f"{path} sets no limit. Write lines such as 'min_recall = 0.95'.")
    for name, value in given.items():
        if name not in LIMIT_NAMES:
            raise InputError(f"{path}: there is no limit called {name!r}.\nThe limits are {', '.join(LIMIT_NAMES)}.")
        most, kind = (1, "from 0 to 1 (0.95 for 95%)") if name in _SHARES else (1e9, "of 0 or more")
        if type(value) not in (int, float) or not 0 <= value <= most:
            raise InputError(f"{path}: {name} must be a number {kind}, not {value!r}.")
    return {name: float(given[name]) for name in LIMIT_NAMES if name in given}


def is_met(name: str, limit: float, measures: Mapping[str, float]) -> bool | None:
    """Whether a limit is met; None when its measure could not be taken."""
    bound, _, measure = name.partition("_")
    value = measures.get(measure)
    if value is None:
        return None
    return value >= limit if bound == "min" else value <= limit
