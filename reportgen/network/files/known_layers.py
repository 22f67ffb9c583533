"""What a model's configuration may name, checked before Keras sees it.

Keras builds whatever a configuration names, and its safe mode has had gaps, so everything not listed here is refused.
"""

from collections.abc import Iterator
from typing import Any

from reportgen.errors import InputError

Config = dict[str, Any]

MAX_MODEL_BYTES = 200_000_000  # of a file, and of what it unpacks to
MAX_PARAMETERS = 10_000_000
MAX_LAYERS = 500
MAX_DIMENSION = 100_000  # of any one declared size
MAX_NESTING = 60

MODELS = frozenset({"Sequential", "Functional", "Model"})
RECURRENT_GATES = {"LSTM": 4, "LSTMCell": 4, "GRU": 3, "GRUCell": 3, "SimpleRNN": 1, "SimpleRNNCell": 1}
LAYERS = frozenset(RECURRENT_GATES) | {
    *("InputLayer", "Dense", "Activation", "Masking", "Identity", "RNN", "Bidirectional", "TimeDistributed"),
    *("RepeatVector", "Reshape", "Flatten", "Permute", "Cropping1D", "ZeroPadding1D", "UpSampling1D"),
    *("Conv1D", "Conv1DTranspose", "SeparableConv1D", "DepthwiseConv1D"),
    *("MaxPooling1D", "AveragePooling1D", "GlobalMaxPooling1D", "GlobalAveragePooling1D"),
    *("BatchNormalization", "LayerNormalization", "GroupNormalization", "UnitNormalization", "RMSNormalization"),
    *("Normalization", "Rescaling", "ActivityRegularization"),
    *("Dropout", "SpatialDropout1D", "GaussianNoise", "GaussianDropout", "AlphaDropout"),
    *("ReLU", "LeakyReLU", "PReLU", "ELU", "Softmax"),
    *("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate", "Dot"),
    *("Attention", "AdditiveAttention", "MultiHeadAttention"),
}
# Keras 3 records `a - b`, and the making of a mask, as operations beside the layers.
OPERATIONS = frozenset({"Add", "Subtract", "Multiply", "NotEqual", "Any"})
_INITIALISERS = {
    *("Zeros", "Ones", "Constant", "Identity", "IdentityInitializer", "Orthogonal", "OrthogonalInitializer"),
    *("RandomNormal", "RandomUniform", "TruncatedNormal", "VarianceScaling"),
    *("GlorotNormal", "GlorotUniform", "HeNormal", "HeUniform", "LecunNormal", "LecunUniform"),
}
_PENALTIES = {"L1", "L2", "L1L2", "OrthogonalRegularizer", "MaxNorm", "MinMaxNorm", "NonNeg", "UnitNorm"}
_VALUES = {"DTypePolicy", "FloatDTypePolicy", "Policy", "__keras_tensor__", "__tuple__", "__numpy__"}
_CLASSES = MODELS | LAYERS | OPERATIONS | _INITIALISERS | _PENALTIES | _VALUES
_ACTIVATIONS = {
    *("linear", "tanh", "sigmoid", "hard_sigmoid", "relu", "relu6", "leaky_relu", "elu", "selu", "gelu"),
    *("silu", "swish", "mish", "softplus", "softsign", "softmax", "exponential"),
}
_MODULES = {
    *("keras", "keras.layers", "keras.models", "keras.initializers", "keras.regularizers", "keras.constraints"),
    *("keras.dtype_policies", "keras.mixed_precision", "keras.src.models.functional", "keras.src.ops.numpy"),
    *("keras.engine.functional", "keras.src.engine.functional", "tf_keras.src.engine.functional"),
}
_SIZES = {
    *("units", "filters", "n", "size", "kernel_size", "padding", "dilation_rate", "strides", "depth_multiplier"),
    *("num_heads", "key_dim", "value_dim", "target_shape", "batch_shape", "batch_input_shape", "input_shape"),
}
_WINDOW_MUST_DECIDE = "so a window's score would not depend on that window alone"
_REFUSED_SWITCHES = {
    "stateful": f"has a stateful layer, {_WINDOW_MUST_DECIDE}",
    "training": f"calls a layer with training=True, {_WINDOW_MUST_DECIDE}",
    "time_major": "has a time-major layer, which Keras 3 cannot run",
    "quantization_config": "is quantised; import the model as it was before quantising",
    "lora_rank": "has LoRA weights; merge them and save it again",
}


def require_known_layers(config: Config) -> None:
    """Refuse a configuration that could import or call anything unknown, or that declares a huge network."""
    if not isinstance(config, dict) or "class_name" not in config:
        raise InputError("The model's configuration does not describe a Keras model.")
    layers = parameters = 0
    for entry in dictionaries(config):
        _require_known_options(entry)
        if "class_name" in entry:
            _require_known_class(entry)
            layers += entry["class_name"] in LAYERS
            parameters += _least_parameters(entry)
    if layers > MAX_LAYERS:
        raise InputError(f"The model has {layers:,} layers; the limit is {MAX_LAYERS}.")
    require_few_parameters(parameters)


def require_few_parameters(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise InputError(f"The model has at least {parameters:,} parameters; the limit is {MAX_PARAMETERS:,}.")


def require_few_bytes(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(f"The model takes {size / 1e6:,.0f} MB; the limit is {MAX_MODEL_BYTES / 1e6:.0f} MB.")


def dictionaries(value: object, depth: int = 0) -> Iterator[Config]:
    """Every dictionary in a configuration, parents first, so that a caller may prune one before it is entered."""
    if depth > MAX_NESTING:
        raise InputError(f"The model's configuration is nested more than {MAX_NESTING} deep.")
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from dictionaries(item, depth + 1)


def _require_known_class(entry: Config) -> None:
    name = str(entry["class_name"])
    if "lambda" in name.lower():
        raise InputError(
            f"The model has a Lambda layer ({name[:60]!r}), which would run code from the file. "
            "Rebuild it from standard Keras layers."
        )
    is_stock = str(entry.get("module", "keras")) in _MODULES and entry.get("registered_name") in (None, name)
    if name not in _CLASSES or not is_stock:
        raise InputError(
            f"The model has a custom or unsupported layer or object, {name[:60]!r}. "
            "Only standard Keras layers are opened, because others can run code."
        )


def _require_known_options(entry: Config) -> None:
    for key, value in entry.items():
        if key in _REFUSED_SWITCHES and value:
            raise InputError(f"The model {_REFUSED_SWITCHES[key]}.")
        if key.endswith("activation") and value is not None:
            is_layer = isinstance(value, dict) and str(value.get("class_name")) in LAYERS
            name = str(value.get("config") if isinstance(value, dict) else value)
            if not is_layer and name not in _ACTIVATIONS:
                raise InputError(f"The model has a custom or unsupported activation, {name[:60]!r}.")
        if key in _SIZES and (size := _largest(value)) > MAX_DIMENSION:
            raise InputError(f"The model declares a {key} of {size:,}; the limit is {MAX_DIMENSION:,}.")


def _largest(value: object) -> float:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return max(map(_largest, value), default=0)
    return value if isinstance(value, int | float) else 0


def _least_parameters(layer: Config) -> int:
    """What the layer's own entry proves it holds; the exact count needs Keras to work out the shapes."""
    options = layer.get("config")
    units = options.get("units") if isinstance(options, dict) else None
    if not isinstance(units, int) or units < 0:
        return 0
    built = layer.get("build_config")
    shape = built.get("input_shape") if isinstance(built, dict) else None
    width = abs(shape[-1]) if isinstance(shape, list | tuple) and shape and isinstance(shape[-1], int) else 1
    gates = RECURRENT_GATES.get(layer["class_name"])
    return gates * units * (width + units) if gates else units * width
