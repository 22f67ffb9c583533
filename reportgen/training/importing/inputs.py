"""Which columns an imported model takes, and in what order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.detector.healthy.model import require_columns
from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading.headers import NASA_ORDER
from reportgen.fleet.reading.numbering import feature_names
from reportgen.network.files.foreign_model import SavedModel, build_model
from reportgen.training.importing.scaler_file import Scaler
from reportgen.training.importing.units import refitted

_TRIED = 16  # engines, and windows of each
_CLEARLY_WORSE = 1.2
_CORE_SPEEDS = ("sensor9", "sensor14")  # the largest readings
_CLASSIC = "The classic order"
_DERIVED = (
    "If the model takes derived features, such as rolling means, add them to the data as columns, "
    "and list all its inputs in a --catalogue."
)


def _classic_order(width: int, scaler: Scaler | None) -> tuple[str, ...]:
    """Notebooks put the settings last, or first as NASA does. A scaler shows which by where the core speeds are."""
    if scaler and len(scaler.centre) == width == len(NASA_ORDER):
        largest = NASA_ORDER[(scaler.centre + scaler.usual / scaler.gain).argmax()]
        if largest in _CORE_SPEEDS:
            return NASA_ORDER
    return tuple(feature.name for feature in cmapss_catalogue().features[:width]) if width in (21, 24) else ()


def order_best_reconstructed(
    saved: SavedModel, training: Fleet, orders: Sequence[tuple[str, ...]], scaling: str | None
) -> tuple[str, ...]:
    """With no scaler to tell, only the network knows the order in which it learnt the columns."""
    network, errors = build_model(saved), []
    for names in orders:
        scaler, columns = refitted(training, names, scaling), require_columns(training, names)
        readings = [
            history.values[start : start + saved.window, columns]
            for history in training.histories[:_TRIED]
            for start in range(0, len(history.cycles) - saved.window + 1, saved.window)[:_TRIED]
        ]
        if not (complete := [window for window in readings if np.isfinite(window).all()]):
            raise InputError(f"The training data has no {saved.window} complete cycles in a row.")
        windows = ((np.array(complete) - scaler.centre) * scaler.gain).astype(np.float32)
        errors.append(np.median(np.square(np.asarray(network(windows)) - windows).mean(axis=(1, 2))))
    if max(errors) < _CLEARLY_WORSE * min(errors):
        raise InputError(
            "Nothing shows whether the model takes the settings before or after the sensors. "
            f"Name its {saved.width} inputs in order with --features."
        )
    return orders[int(np.argmin(errors))]


def _meanings(headers: Sequence[str], training: Fleet) -> list[str | None]:
    """Names that are all the training file's own headers mean what they mean there, however that was settled."""
    own = {column.header: column.meaning for column in training.columns if column.meaning in training.features}
    if all(header in own for header in headers):
        return [own[header] for header in headers]
    return feature_names(headers, training.catalogue)


def model_features(
    width: int, features: Sequence[str] | None, scaler: Scaler | None, training: Fleet
) -> tuple[str, ...]:
    advice = f"Name the model's {width} inputs in order, as in --features sensor9,sensor14."
    if scaler and len(scaler.centre) < width:
        raise _other_width(scaler, width)
    if features:
        headers, source = features, "--features"
    elif scaler and scaler.names:
        headers, source = scaler.names, "The scaler"
    elif not (headers := _classic_order(width, scaler)):
        raise InputError(f"Nothing says which sensors the model takes. {advice} {_DERIVED}")
    else:
        source = _CLASSIC
    if len(headers) != width:
        raise InputError(f"{source} names {len(headers)} columns, and the model takes {width}. {advice}")
    names = feature_names(headers, training.catalogue) if source == _CLASSIC else _meanings(headers, training)
    if unknown := [header for header, name in zip(headers, names, strict=True) if name is None]:
        raise InputError(f"{source} names {unknown[0][:60]!r}, which is not a known sensor or setting. {_DERIVED}")
    if len(set(names)) < width:
        raise InputError(f"{source} names the same column twice. {advice}")
    if all(training.catalogue[name].is_setting for name in filter(None, names)):
        raise InputError(f"{source} names no sensor. {advice}")
    return tuple(filter(None, names))


def for_features(scaler: Scaler, names: tuple[str, ...], training: Fleet) -> Scaler:
    """The scaler's columns in the model's order; it may have been fitted to more than the model takes."""
    width = len(scaler.centre)
    own = (
        _meanings(scaler.names, training)
        if scaler.names
        else list(_classic_order(width, scaler) * (width > len(names)))
    )
    if set(names) <= set(own):
        at = [own.index(name) for name in names]
        return replace(
            scaler, centre=scaler.centre[at], gain=scaler.gain[at], usual=scaler.usual[at], reach=scaler.reach[at]
        )
    if width != len(names):
        raise _other_width(scaler, len(names))
    return scaler


def _other_width(scaler: Scaler, width: int) -> InputError:
    return InputError(
        f"The scaler was fitted to {len(scaler.centre)} columns, and the model takes {width}. "
        "Give the scaler that belongs to this model. If it is lost, give --scaling minmax or --scaling standard."
    )
