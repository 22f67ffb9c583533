"""Opens a Keras model that somebody else saved, by its content, without running anything from it."""

import io
import json
import math
import re
import tempfile
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from reportgen.errors import InputError
from reportgen.network.files.keras_file import CONFIG, METADATA, WEIGHTS
from reportgen.network.files.known_layers import (
    Config,
    dictionaries,
    require_few_bytes,
    require_few_parameters,
    require_known_layers,
)
from reportgen.network.files.legacy_config import input_shape, modernise
from reportgen.network.files.plain_hdf5 import entries, read_arrays
from reportgen.network.forks import require_usable_tensorflow

MAX_CONFIG_BYTES = 5_000_000
MAX_WINDOW = 1000
MAX_LAYER_CELLS = 250_000  # of one layer's output for one window

# From this release on, Keras's recurrent layers drop a mask. A bundle's metadata says if its model is from before.
_DROPS_MASKS_SINCE = (3, 16)
PASSES_MASKS = "recurrent_layers_pass_masks"

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_KERAS_213_LAYERS = "_layer_checkpoint_dependencies"
_MALFORMED = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, AssertionError, RuntimeError),
    *(OSError, EOFError, zipfile.BadZipFile, zlib.error),
)
_Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A checked file, which Keras has not seen yet."""

    config: Config
    shape: tuple[int, ...]  # of one input: cycles and features, or features alone
    is_keras2: bool
    passes_masks: bool  # from one recurrent layer to the next
    weights: _Arrays | list[list[NDArray[Any]]]  # by path as in a Keras 3 file, or layer by layer from HDF5

    @property
    def window(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def width(self) -> int:
        return self.shape[-1]


def read_model_file(path: Path) -> SavedModel:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Load it in Keras and save it as one file: model.save('model.keras').")
    if not path.is_file():
        raise InputError(f"There is no model file at {path}.")
    require_few_bytes(path.stat().st_size)
    return read_model(path.read_bytes())


def load_model(content: bytes) -> Any:
    return build_model(read_model(content))


def read_model(content: bytes) -> SavedModel:
    """Needs no TensorFlow, so a refusal is quick."""
    with _damage_reported("The model file is damaged"):
        if content.startswith(_HDF5_SIGNATURE):
            return _read_hdf5(content)
        if content.startswith(b"PK"):
            return _read_zip(content)
    raise InputError("The model file is not a Keras model: it is neither a .keras zip nor HDF5.")


def build_model(saved: SavedModel) -> Any:
    require_usable_tensorflow()
    with _damage_reported("Keras cannot rebuild the model"), warnings.catch_warnings(action="ignore"):
        _require_small_autoencoder(_outline(saved.config), saved)
        model = _from_config(saved.config)
        if isinstance(saved.weights, dict):
            _load_by_path(model, saved.weights)
        else:
            _load_in_order(model, saved.weights)
    if not all(np.isfinite(weight).all() for weight in model.get_weights()):
        raise InputError("The model's weights hold NaN or infinite values; its training may have diverged.")
    if saved.is_keras2:
        _restore_hard_sigmoid_slope(model)
    for layer in recurrent_layers(model) if saved.passes_masks else ():
        layer.supports_masking = True
    return model if len(saved.shape) == 2 else _on_windows_of_one(model, saved.width)


def recurrent_layers(model: Any) -> list[Any]:
    return [layer for layer in _all_layers(model) if hasattr(layer, "cell")]


def _on_windows_of_one(model: Any, width: int) -> Any:
    """A plain stack of dense layers is rebuilt as one, which the compiled scorer takes. Anything else is wrapped."""
    from reportgen.network.tensorflow_setup import keras

    window, layers = keras.Input((1, width), name="window"), keras.layers
    rows = np.random.default_rng(0).normal(size=(8, width)).astype(np.float32)
    dense = [layer for layer in _all_layers(model) if isinstance(layer, layers.Dense)]
    if dense and [layer.kernel.shape[0] for layer in dense] + [width] == [width] + [layer.units for layer in dense]:
        copies = [
            layers.Dense.from_config(layer.get_config() | {"name": f"dense_{at}"}) for at, layer in enumerate(dense)
        ]
        stack = keras.Sequential([window, *copies], name="rows")
        stack.set_weights([weight for layer in dense for weight in layer.get_weights()])
        idle = (keras.Model, layers.InputLayer, layers.Dropout)
        is_plain = all(isinstance(layer, (layers.Dense, *idle)) for layer in _all_layers(model))
        if is_plain and np.allclose(stack(rows[:, None])[:, 0], model(rows), atol=1e-6):
            return stack
    row = layers.Reshape((width,), name="window_as_row")(window)
    return keras.Model(window, layers.Reshape((1, width), name="row_as_window")(model(row)), name="windows_of_one")


@contextmanager
def _damage_reported(what: str) -> Iterator[None]:
    try:
        yield
    except _MALFORMED as error:
        cause = str(error).rpartition("Exception encountered: ")[2].strip().partition("\n")[0]
        raise InputError(f"{what}: {cause[:200]}") from None


def _read_hdf5(content: bytes) -> SavedModel:
    with h5py.File(io.BytesIO(content)) as file:
        if "model_config" not in file.attrs:
            raise InputError("The model file holds weights but no architecture. Save it with model.save().")
        config = _checked_config(file.attrs["model_config"])
        arrays = read_arrays(file)
        store, metadata = file["model_weights"], {"keras_version": _text(file.attrs.get("keras_version", "2"))}
        layers = [
            [arrays[f"model_weights/{layer}/{name}"] for name in _names(store[layer], "weight_names")]
            for layer in _names(store, "layer_names")
        ]
        return _saved(config, metadata, [layer for layer in layers if layer])


def _read_zip(content: bytes) -> SavedModel:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if absent := [name for name in (CONFIG, METADATA, WEIGHTS) if name not in archive.namelist()]:
            raise InputError(f"The model file is a zip but not a Keras model: it has no {absent[0]}.")
        require_few_bytes(sum(member.file_size for member in archive.infolist()))
        config = _checked_config(_member(archive, CONFIG))
        metadata = json.loads(_member(archive, METADATA)[:MAX_CONFIG_BYTES])
        with h5py.File(io.BytesIO(_member(archive, WEIGHTS))) as file:
            renamed = _keras3_paths(entries(file))
            return _saved(config, metadata, {renamed[path]: array for path, array in read_arrays(file).items()})


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in a way that Keras never uses")
    with archive.open(member) as stream:
        return stream.read(member.file_size)  # bounded even if the declared size is false


def _checked_config(text: str | bytes) -> Config:
    if len(text) > MAX_CONFIG_BYTES:
        raise InputError(f"The model's configuration is over the limit of {MAX_CONFIG_BYTES / 1e6:.0f} MB.")
    config: Config = json.loads(text)
    for entry in dictionaries(config):
        entry.pop("compile_config", None)
    require_known_layers(config)
    return config


def _saved(config: Config, metadata: Config, weights: _Arrays | list[list[NDArray[Any]]]) -> SavedModel:
    shape = input_shape(config)
    if (window := math.prod(shape[:-1])) > MAX_WINDOW:
        raise InputError(f"The model takes windows of {window:,} cycles; the limit is {MAX_WINDOW:,}.")
    version = tuple(map(int, re.findall(r"\d+", metadata["keras_version"])[:2]))
    is_keras2, passes_masks = version < (3,), version < _DROPS_MASKS_SINCE or PASSES_MASKS in metadata
    return SavedModel(modernise(config, is_keras2, shape), tuple(shape), is_keras2, passes_masks, weights)


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def _names(group: Any, attribute: str) -> list[str]:
    return [_text(name) for name in group.attrs[attribute]]


def _keras3_paths(paths: list[str]) -> dict[str, str]:
    """Keras 2.13 counts a layer with weights twice (lstm, lstm_2, lstm_4), and on Windows it writes backslashes."""
    split = {path: tuple(re.split(r"[/\\]", path)) for path in paths}
    numbers: dict[tuple[str, ...], set[int]] = defaultdict(set)

    def layers_in(parts: tuple[str, ...]) -> Iterator[tuple[int, str, int]]:
        for at in range(1, len(parts)):
            if parts[at - 1] == _KERAS_213_LAYERS and (match := re.fullmatch(r"(.+?)(?:_(\d+))?", parts[at])):
                yield at, match[1], int(match[2] or 0)

    for parts in split.values():
        for at, kind, number in layers_in(parts):
            numbers[*parts[:at], kind].add(number)
    renamed = {}
    for path, parts in split.items():
        # Keras 2 keeps the inner layers of MultiHeadAttention under private names.
        new = [re.sub(r"^_(?=(query|key|value|output)_dense$)", "", part) for part in parts]
        for at, kind, number in layers_in(parts):
            rank = sum(other < number for other in numbers[*parts[:at], kind])
            new[at - 1 : at + 1] = "layers", f"{kind}_{rank}" if rank else kind
        renamed[path] = "/".join(new)
    return renamed


def _from_config(config: Config) -> Any:
    from reportgen.network.tensorflow_setup import keras

    return keras.saving.deserialize_keras_object(json.loads(json.dumps(config)))  # a copy: Keras consumes it


def _outline(config: Config) -> Any:
    """The model with variables that have shapes and no memory."""
    from reportgen.network.tensorflow_setup import keras

    def build() -> Any:
        with keras.StatelessScope(initialize_variables=False):
            return _from_config(config)

    # Keras would allocate them at its next chance, but it keeps their list by thread.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(build).result()


def _require_small_autoencoder(outline: Any, saved: SavedModel) -> None:
    require_few_parameters(outline.count_params())
    for layer in _all_layers(outline):
        cells = math.prod(size or 1 for size in getattr(getattr(layer, "output", None), "shape", ()))
        if cells > MAX_LAYER_CELLS:
            raise InputError(f"A layer of the model makes {cells:,} values a window; the limit is {MAX_LAYER_CELLS:,}.")
    shapes = [tuple(output.shape[1:]) for output in outline.outputs]
    if shapes != [saved.shape]:
        returned = " and ".join(" × ".join(map(str, shape)) for shape in shapes)
        raise InputError(
            f"The model is not an autoencoder: it takes windows of {' × '.join(map(str, saved.shape))} "
            f"and returns {returned}, so there is no reconstruction error to score."
        )


def _load_by_path(model: Any, arrays: _Arrays) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, WEIGHTS)
        with h5py.File(path, "w") as file:
            file.update(arrays)
        model.load_weights(path)


def _load_in_order(model: Any, saved: list[list[NDArray[Any]]]) -> None:
    layers = [layer for layer in model.layers if layer.weights]
    for layer, arrays in zip(layers, saved, strict=True):
        for weight, array in zip(layer.trainable_weights + layer.non_trainable_weights, arrays, strict=True):
            weight.assign(array)
    for layer in _all_layers(model):
        if hasattr(layer, "finalize_state"):
            layer.finalize_state()


def _all_layers(layer: Any) -> Iterator[Any]:
    yield layer
    wrapped = (getattr(layer, name, None) for name in ("layer", "forward_layer", "backward_layer", "cell"))
    for inner in (*getattr(layer, "layers", ()), *(each for each in wrapped if each is not None)):
        yield from _all_layers(inner)


def _restore_hard_sigmoid_slope(model: Any) -> None:
    """The gates of old LSTMs and GRUs had slope 1/5 where Keras 3 has 1/6; larger weights make up for it."""
    for cell in _all_layers(model):
        gates = {"LSTMCell": (1, 1, 0, 1), "GRUCell": (1, 1, 0)}.get(type(cell).__name__)
        if gates and cell.recurrent_activation.__name__ == "hard_sigmoid":
            factor = np.repeat(np.where(gates, 6 / 5, 1), cell.units).astype(np.float32)
            cell.set_weights([weight * factor for weight in cell.get_weights()])
