"""Explanations in files: the documented columns and arrays, and whole explanations for reuse."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from reportgen.explainers.checks import CHECKS
from reportgen.explainers.methods import EXPLAINERS
from reportgen.explainers.results import CycleExplanation

CHECK_NAMES = tuple(check.name for check in CHECKS)
FIGURE_COLUMNS = tuple(explainer.figure.column for explainer in EXPLAINERS)


def figures(explanation: CycleExplanation) -> list[float]:
    """The values of FIGURE_COLUMNS."""
    return [each.figure.of(explanation.attributions[each.method].error) for each in EXPLAINERS]


def method_arrays(explanation: CycleExplanation) -> dict[str, Any]:
    """One cycle's row of each method's arrays."""
    parts = (each.arrays(explanation.attributions[each.method]) for each in EXPLAINERS)
    return {name: values for part in parts for name, values in part.items()}


def arrays(explanations: Sequence[CycleExplanation]) -> dict[str, Any]:
    """All of one engine's explanations.npz."""
    rows = [method_arrays(each) for each in explanations]
    return {
        "cycles": np.array([each.cycle for each in explanations]),
        "features": np.array(explanations[0].features),
        "windows": np.array([each.window for each in explanations]),
        **{name: np.array([row[name] for row in rows]) for name in rows[0]},
        "base_value": explanations[0].base_value,
    }


def dumps(explanations: Sequence[CycleExplanation]) -> bytes:
    """MessagePack, from which `loads` gives back every bit."""
    return msgspec.msgpack.encode(list(explanations), enc_hook=_encode)


def loads(content: bytes) -> list[CycleExplanation]:
    """Runs no code from the content. Raises ValueError if it is damaged, or holds other methods than today's."""
    try:
        explanations = msgspec.msgpack.decode(content, type=list[CycleExplanation], dec_hook=_decode)
    except msgspec.DecodeError as error:
        raise ValueError(f"These are not stored explanations: {error}") from error
    if any(list(each.attributions) != [explainer.method for explainer in EXPLAINERS] for each in explanations):
        raise ValueError("These explanations were made by other methods.")
    return explanations


def _encode(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else (value.dtype.str, value.shape, value.tobytes())


def _decode(_kind: type, stored: Any) -> Any:
    dtype, shape, content = stored
    if dtype not in ("<f4", "<f8"):
        raise ValueError("an array is not of floating-point numbers")
    return np.frombuffer(content, dtype).reshape(shape).copy()
