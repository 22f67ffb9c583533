"""Reads a scikit-learn scaler saved by pickle or joblib, without running code from it.

The file's instructions are followed by a small interpreter that only ever builds numbers, text and containers. A call
that the file asks for is written down, never made.
"""

import bz2
import gzip
import io
import lzma
import math
import pickletools
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.errors import InputError

MAX_SCALER_BYTES = 2_000_000
SCALERS = ("MinMaxScaler", "StandardScaler", "RobustScaler", "MaxAbsScaler")

_HELPERS = {
    "numpy": {"ndarray", "dtype", "_reconstruct", "_frombuffer", "scalar"},
    "joblib": {"NumpyArrayWrapper"},
    "sklearn": {*SCALERS, "NumpyArrayWrapper"},  # old releases carried their own joblib
    "copy_reg": {"_reconstructor"},
    "copyreg": {"_reconstructor"},
    "__builtin__": {"object"},
    "builtins": {"object"},
    "_codecs": {"encode"},
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {  # for joblib.dump(compress=...)
    b"\x78": lambda packed: zlib.decompressobj().decompress(packed, MAX_SCALER_BYTES),
    b"\x1f\x8b": lambda packed: gzip.open(io.BytesIO(packed)).read(MAX_SCALER_BYTES),  # noqa: SIM115
    b"BZh": lambda packed: bz2.BZ2Decompressor().decompress(packed, MAX_SCALER_BYTES),
    b"\xfd7zXZ": lambda packed: lzma.LZMADecompressor().decompress(packed, MAX_SCALER_BYTES),
    b"\x5d\x00": lambda packed: lzma.LZMADecompressor().decompress(packed, MAX_SCALER_BYTES),
}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, EOFError, OSError, OverflowError, RecursionError)


@dataclass(frozen=True, eq=False)
class Scaler:
    """scaled = (readings − centre) × gain"""

    centre: Floats
    gain: Floats
    usual: Floats  # a scaled value typical of the data that it was fitted to
    reach: Floats  # how far that data's scaled values lay from `usual`; infinite where the scaler does not say
    names: tuple[str, ...] | None = None
    clip: tuple[float, float] | None = None


@dataclass(eq=False)
class _Call:
    name: str
    arguments: tuple[Any, ...] = ()
    state: Any = field(default=None, repr=False)


def read_scaler(path: Path) -> Scaler:
    if not path.is_file():
        raise InputError(f"There is no scaler file at {path}.")
    if path.stat().st_size > MAX_SCALER_BYTES:
        raise InputError(f"{path.name} is over {MAX_SCALER_BYTES / 1e6:.0f} MB, far more than any scaler takes.")
    content = path.read_bytes()
    try:
        unpack = next((unpack for start, unpack in _UNPACKERS.items() if content.startswith(start)), bytes)
        saved = _interpret(io.BytesIO(unpack(content)))
        if not isinstance(saved, _Call) or saved.name not in SCALERS:
            raise InputError(f"{path.name} does not hold a scaler. It must hold one {', '.join(SCALERS)}.")
        return _scaler(saved.name, saved.state)
    except (*_MALFORMED, zlib.error, lzma.LZMAError):
        raise InputError(f"{path.name} is damaged, or is not a scaler saved by pickle or joblib.") from None


def _scaler(kind: str, saved: dict[str, Any]) -> Scaler:
    if not any(key.endswith("_") for key in saved):
        raise InputError(f"The {kind} was saved before it was fitted.")

    def numbers(key: str, otherwise: float = math.nan) -> Floats:
        return np.asarray(otherwise if saved.get(key) is None else _array(saved[key]), np.float64)

    scale, clip = numbers("scale_", 1.0), None
    with np.errstate(all="ignore"):
        if kind == "MinMaxScaler":
            low, high = (float(_array(end)) for end in _array(saved["feature_range"]))
            centre, gain = -numbers("min_") / scale, scale
            usual, reach, clip = np.array((low + high) / 2), np.array((high - low) / 2), (low, high)
        elif kind == "MaxAbsScaler":
            centre, gain, usual, reach, clip = np.array(0.0), 1 / scale, np.array(0.5), np.array(1.5), (-1.0, 1.0)
        else:
            middle = numbers("mean_" if kind == "StandardScaler" else "center_")
            centre = middle if saved.get("with_mean", saved.get("with_centering")) else np.array(0.0)
            gain = 1 / scale
            usual = np.nan_to_num((middle - centre) * gain)
            reach = np.where(np.isnan(middle) | (saved.get("scale_") is None), np.inf, 2.0)
    width = np.zeros(int(saved.get("n_features_in_", 1)) % MAX_SCALER_BYTES)
    centre, gain, usual, reach, _ = (np.array(each) for each in np.broadcast_arrays(centre, gain, usual, reach, width))
    if centre.ndim != 1 or not (np.isfinite(centre).all() and np.isfinite(gain).all() and (gain > 0).all()):
        raise InputError(
            f"The {kind} holds values that are not finite; a column may have been empty when it was fitted."
        )
    names = tuple(map(_name, _array(saved["feature_names_in_"]))) if "feature_names_in_" in saved else None
    if names is not None and len(names) != len(centre):
        raise ValueError
    return Scaler(centre, gain, usual, reach, names, clip if saved.get("clip") else None)


def _name(value: Any) -> str:
    if isinstance(value, _Call) and value.name == "scalar":  # a numpy string
        return _bytes(value.arguments[1]).decode("utf-32-le")
    if not isinstance(value, str):
        raise TypeError
    return value


def _array(value: Any) -> Any:
    """What a recorded numpy call would have made: an array of numbers, or a list of objects."""
    if not isinstance(value, _Call):
        if isinstance(value, list | tuple) and any(isinstance(item, list | tuple) for item in value):
            raise ValueError  # a few bytes of nested lists can stand for billions of numbers
        return value
    if value.name == "scalar":
        return np.frombuffer(_bytes(value.arguments[1]), _dtype(value.arguments[0]))[0]
    if value.name == "_frombuffer":
        return np.frombuffer(_bytes(value.arguments[0]), _dtype(value.arguments[1]))
    *_, dtype, _, data = value.state
    return _array(data) if isinstance(data, list) else np.frombuffer(_bytes(data), _dtype(dtype))


def _bytes(value: Any) -> bytes:
    text = value.arguments[0] if isinstance(value, _Call) else value  # protocols below 3 write bytes as text
    return text.encode("latin-1") if isinstance(text, str) else bytes(memoryview(text))


def _dtype(call: _Call) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(call.state[1] + call.arguments[0])
    if dtype.kind not in "fiub":
        raise ValueError
    return dtype


def _global(module: str, name: str) -> _Call:
    if name not in _HELPERS.get(module.partition(".")[0], ()):
        raise InputError(
            f"The scaler file refers to {f'{module}.{name}'[:80]!r}, which is never run. "
            f"It must hold only a {', '.join(SCALERS[:-1])} or {SCALERS[-1]}."
        )
    return _Call(name)


def _joblib_array(wrapper: dict[str, Any], stream: io.BytesIO) -> Any:
    """joblib writes an array's content straight after its description."""
    if wrapper["dtype"].arguments[0].startswith("O"):
        return _interpret(stream)
    if wrapper.get("numpy_array_alignment_bytes") is not None:
        stream.read(stream.read(1)[0])
    dtype = _dtype(wrapper["dtype"])
    count = math.prod(int(size) for size in wrapper["shape"][:2])
    return np.frombuffer(stream.read(count * dtype.itemsize), dtype, count)


def _interpret(stream: io.BytesIO) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[int, Any] = {}

    def take(count: int | None = None) -> list[Any]:
        start = marks.pop() if count is None else len(stack) - count
        items, stack[start:] = stack[start:], []
        return items

    for opcode, argument, _ in pickletools.genops(stream):
        value: Any = argument
        match opcode.name:
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case "MARK":
                marks.append(len(stack))
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                memo[len(memo) if value is None else value] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(memo[value])
            case "GLOBAL" | "INST":
                stack.append(_global(*value.split(" ")))
            case "STACK_GLOBAL":
                stack.append(_global(*(_name(part) for part in take(2))))
            case "REDUCE" | "NEWOBJ":
                function, arguments = take(2)
                made = arguments[0] if function.name == "_reconstructor" else function
                stack.append(_Call(made.name, arguments))
            case "BUILD":
                call, call.state = take(2)
                stack.append(_joblib_array(call.state, stream) if call.name == "NumpyArrayWrapper" else call)
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(take(int(opcode.name[5:] or 0) or None)))
            case "EMPTY_LIST" | "LIST":
                stack.append(take() if opcode.name == "LIST" else [])
            case "APPEND" | "APPENDS":
                items = take(1 if opcode.name == "APPEND" else None)
                stack[-1].extend(items)
            case "EMPTY_DICT" | "DICT":
                stack.append(_dictionary(take() if opcode.name == "DICT" else []))
            case "SETITEM" | "SETITEMS":
                items = take(2 if opcode.name == "SETITEM" else None)
                stack[-1].update(_dictionary(items))
            case name if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case _ if value is not None and not opcode.stack_before:  # a number, a string or bytes
                stack.append(value)
            case _:
                raise ValueError
    return stack[-1]


def _dictionary(items: list[Any]) -> dict[str, Any]:
    return dict(zip(map(_name, items[::2]), items[1::2], strict=True))
