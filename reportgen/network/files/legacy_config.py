"""Rewrites a model's configuration, from Keras 2 or 3, as the single-precision Keras 3 model that scores the same."""

from collections.abc import Iterator
from typing import Any

from reportgen.errors import InputError
from reportgen.network.files.known_layers import LAYERS, MODELS, OPERATIONS, Config, dictionaries

_FOR_TRAINING_ONLY = ("_initializer", "_regularizer", "_constraint")
_IDLE_WHEN_SCORING = {"SpatialDropout1D", "GaussianNoise", "GaussianDropout", "AlphaDropout", "ActivityRegularization"}
_GONE = {"dtype", "time_major", "implementation", "batch_input_shape", "ragged", "optional", "quantization_config"}


def modernise(model: Config, is_keras2: bool, window_shape: list[int] | None = None) -> Config:
    """A layer's or a model's entry. The outermost model is given its `window_shape`."""
    kind, options = model["class_name"], model["config"]
    if kind in MODELS:
        return _modernise_model(model, is_keras2, window_shape)
    if kind in _IDLE_WHEN_SCORING:
        kind, options = "Dropout", {"name": options["name"], "rate": 0.0}
    if kind in OPERATIONS and "trainable" not in options:
        return {"module": "keras.src.ops.numpy", "class_name": kind, "config": _kept(options)}
    kept = {key: modernise(value, is_keras2) if _is_layer(value) else value for key, value in _kept(options).items()}
    if kind == "InputLayer":
        kept = {"name": options["name"], "batch_shape": [None, *(window_shape or _declared_shape(options)[1:])]}
    elif is_keras2:
        _rename_options(kind, kept)
    return {"module": "keras.layers", "class_name": kind, "config": {**kept, "dtype": "float32"}}


def input_shape(model: Config) -> list[int]:
    """Cycles and features of the windows that the model takes; the features alone if it takes single rows."""
    layers = _layers(model)
    inputs = [layer["config"] for layer in layers if layer["class_name"] == "InputLayer"]
    if len(inputs) > 1:
        raise InputError(f"The model has {len(inputs)} inputs; a detector takes one window.")
    declared = next(filter(None, map(_declared_shape, inputs or dictionaries(model))), None)
    if declared is None:
        raise InputError("The model was saved before it was built, so it has no input shape and no weights.")
    shape = list(declared[1:])
    if len(shape) == 2 and shape[0] is None:
        shape[0] = next((entry["n"] for entry in dictionaries(model) if "n" in entry), None)
    if len(shape) not in (1, 2) or not all(isinstance(size, int) and size > 0 for size in shape):
        raise InputError(
            f"The model takes inputs of shape {tuple(shape)}; a detector takes a fixed number of cycles × features, "
            "or one row of features."
        )
    return shape


def _declared_shape(options: Config) -> list[Any]:
    keys = ("batch_shape", "batch_input_shape", "build_input_shape", "input_shape")
    shape: Any = next((options[key] for key in keys if options.get(key)), [])
    return list(shape["config"] if isinstance(shape, dict) else shape)


def _layers(model: Config) -> list[Config]:
    options = model["config"]
    return list(options if isinstance(options, list) else options["layers"])  # a bare list before Keras 2.2.3


def _kept(options: Config) -> Config:
    return {key: value for key, value in options.items() if key not in _GONE and not key.endswith(_FOR_TRAINING_ONLY)}


def _is_layer(value: object) -> bool:
    return isinstance(value, dict) and value.get("class_name") in LAYERS | MODELS


def _rename_options(kind: str, options: Config) -> None:
    if options.get("activation") == "hard_sigmoid":
        raise InputError("The model has a hard_sigmoid activation, which Keras 3 computes differently from Keras 2.")
    if kind == "LeakyReLU":
        options["negative_slope"] = options.pop("alpha")
    elif kind == "BatchNormalization" and isinstance(options["axis"], list):
        (options["axis"],) = options["axis"]
    elif kind in ("GRU", "GRUCell"):
        options.setdefault("reset_after", False)
    elif kind in ("Conv1DTranspose", "SeparableConv1D", "DepthwiseConv1D"):
        options.pop("groups", None)
    elif kind == "MultiHeadAttention":
        for key in ("query_shape", "key_shape", "value_shape", "softmax_robust_masking"):
            options.pop(key, None)


def _modernise_model(model: Config, is_keras2: bool, window_shape: list[int] | None) -> Config:
    old = _layers(model)
    layers = [modernise(layer, is_keras2, window_shape if _is_input(layer) else None) for layer in old]
    given = model["config"] if isinstance(model["config"], dict) else {}
    options = {"name": given.get("name", "model"), "trainable": given.get("trainable", True), "layers": layers}
    if model["class_name"] == "Sequential":
        if window_shape and not _is_input(old[0]):
            layers.insert(0, modernise({"class_name": "InputLayer", "config": {"name": "window"}}, False, window_shape))
        shape = layers[0]["config"].get("batch_shape")
        built = {"build_config": {"input_shape": shape}} if shape else {}
        return {"module": "keras", "class_name": "Sequential", "config": options, **built}

    # Keras 2 counts the building of an inner model as its first call. Keras 3 does so only in a list of outputs.
    inner = {layer["name"]: layer["class_name"] for layer in old if is_keras2 and _was_built_alone(layer)}
    for before, after in zip(old, layers, strict=True):
        nodes = [node if isinstance(node, dict) else _call(before, node, inner) for node in before["inbound_nodes"]]
        after.update(name=before["name"], inbound_nodes=nodes)
    outputs = [
        [name, call - (inner.get(name) == "Sequential"), index] for name, call, index in _ends(given["output_layers"])
    ]
    inputs = list(_ends(given["input_layers"]))
    options["input_layers"], options["output_layers"] = (
        ends[0] if len(ends) == 1 else ends for ends in (inputs, outputs)
    )
    return {"module": "keras.src.models.functional", "class_name": "Functional", "config": options}


def _is_input(layer: Config) -> bool:
    return bool(layer["class_name"] == "InputLayer")


def _was_built_alone(layer: Config) -> bool:
    return layer["class_name"] in MODELS and bool(_declared_shape(_layers(layer)[0]["config"]))


def _is_reference(value: object) -> bool:
    return isinstance(value, list) and len(value) >= 3 and isinstance(value[0], str)


def _ends(references: Any) -> Iterator[list[Any]]:
    if _is_reference(references):
        yield references
    else:
        for item in references.values() if isinstance(references, dict) else references:
            yield from _ends(item)


def _call(layer: Config, node: list[Any], inner: dict[str, str]) -> Config:
    """Keras 2's list of [layer, call, output, keywords], as Keras 3's arguments."""

    def tensor(value: Any) -> Any:
        if not _is_reference(value):
            return value
        history = [value[0], max(value[1] - (value[0] in inner), 0), value[2]]
        return {"class_name": "__keras_tensor__", "config": {"shape": [], "dtype": "float32", "keras_history": history}}

    first, *others = map(tensor, node)
    keywords = {key: tensor(value) for key, value in (node[0][3] if len(node[0]) > 3 else {}).items()}
    if others and layer["class_name"] in ("LSTM", "GRU", "SimpleRNN", "RNN", "Bidirectional"):
        return {"args": [first], "kwargs": {**keywords, "initial_state": others}}
    return {"args": [[first, *others] if others else first], "kwargs": keywords}
