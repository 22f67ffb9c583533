import io
import json
import zipfile

import h5py
import numpy as np
import pytest

from reportgen.detector.bundle import scorer_for
from reportgen.errors import InputError
from reportgen.network.files.foreign_model import load_model, read_model, read_model_file
from reportgen.network.files.known_layers import MAX_MODEL_BYTES, dictionaries, require_known_layers
from reportgen.network.tensorflow_setup import keras

pytestmark = pytest.mark.filterwarnings("ignore")
L = keras.layers
T, F = 8, 3
WINDOWS = np.random.default_rng(0).normal(size=(5, T, F)).astype(np.float32)


def chain(*layers):
    return keras.Sequential([keras.Input((T, F)), *layers])


def graph(connect):
    window = keras.Input((T, F))
    return keras.Model(window, connect(window))


def seeded_decoder(window):
    _, *state = L.LSTM(4, return_state=True)(window)
    return L.Dense(F)(L.LSTM(4, return_sequences=True)(L.RepeatVector(T)(state[0]), initial_state=state))


def two_halves(window):
    encoder = graph(lambda inner: L.BatchNormalization()(L.GRU(4)(inner)))
    return keras.Sequential([keras.Input((4,)), L.RepeatVector(T), L.Dense(F)])(encoder(window))


MODELS = {
    "bidirectional": lambda: chain(
        L.Bidirectional(L.LSTM(4, kernel_regularizer=keras.regularizers.L2(0.1), kernel_initializer="he_normal")),
        L.Dropout(0.2),
        L.LeakyReLU(0.1),
        L.RepeatVector(T),
        L.LayerNormalization(),
        L.TimeDistributed(L.Dense(F, kernel_constraint=keras.constraints.MaxNorm())),
    ),
    "convolutional": lambda: chain(
        L.Conv1D(4, 3, padding="same", activation="swish"),
        L.SpatialDropout1D(0.1),
        L.MaxPooling1D(2),
        L.Conv1DTranspose(F, 3, strides=2, padding="same"),
    ),
    "masked residual": lambda: graph(lambda x: x - L.GRU(F, return_sequences=True)(L.Masking()(x))),
    "seeded decoder": lambda: graph(seeded_decoder),
    "two halves": lambda: graph(two_halves),
}


@pytest.fixture
def saved(tmp_path):
    def save(model, kind="keras"):
        model.save(tmp_path / f"model.{kind}")
        return (tmp_path / f"model.{kind}").read_bytes()

    return save


def with_member(content, name, change):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return out.getvalue()


def with_text(content, old, new):
    assert old.encode() in content
    return with_member(content, "config.json", lambda text: text.replace(old.encode(), new.encode()))


def edited_hdf5(content, edit):
    buffer = io.BytesIO(content)
    with h5py.File(buffer, "r+") as file:
        edit(file)
    return buffer.getvalue()


def as_keras2(content):
    """An HDF5 file with the spellings and the graph notation of Keras 2."""

    def edit(file):
        config = json.loads(file.attrs["model_config"])
        for entry in dictionaries(config):
            for new, old in (("batch_shape", "batch_input_shape"), ("negative_slope", "alpha")):
                if new in entry:
                    entry[old] = entry.pop(new)
            if "go_backwards" in entry:
                entry.update(time_major=False, implementation=2)
            if "inbound_nodes" in entry:
                entry["inbound_nodes"] = [
                    [[*tensor["keras_history"], {}] for tensor in dictionaries(node) if "keras_history" in tensor]
                    for node in entry["inbound_nodes"]
                ]
        file.attrs.update(model_config=json.dumps(config), keras_version="2.2.4")

    return edited_hdf5(content, edit)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_what_it_gave_before_it_was_saved(name, saved):
    model = MODELS[name]()
    model.set_weights(
        [weight + np.random.default_rng(1).uniform(0, 0.3, weight.shape) for weight in model.get_weights()]
    )
    model.compile("adam", lambda truth, output: keras.ops.mean(truth - output))
    expected = np.asarray(model(WINDOWS))
    files = [saved(model), saved(model, "h5")]
    if name in ("bidirectional", "seeded decoder"):
        files.append(as_keras2(files[1]))
    for content in files:
        opened = load_model(content)
        np.testing.assert_allclose(opened(WINDOWS), expected, atol=1e-6)
    np.testing.assert_allclose(scorer_for(opened).reconstruct(WINDOWS), expected, atol=1e-5)


def test_old_hard_sigmoid_gates_keep_their_slope(saved):
    def network(gate):
        return chain(*(kind(F, return_sequences=True, recurrent_activation=gate) for kind in (L.LSTM, L.GRU)))

    model, as_it_was = network("hard_sigmoid"), network(lambda x: keras.ops.clip(0.2 * x + 0.5, 0, 1))
    as_it_was.set_weights(model.get_weights())
    np.testing.assert_allclose(load_model(as_keras2(saved(model, "h5")))(WINDOWS), as_it_was(WINDOWS), atol=1e-6)


def test_stacked_layers_skip_a_masked_row_as_they_did_in_keras_2(saved):
    model = chain(L.Masking(), L.LSTM(4, return_sequences=True), L.LSTM(F, return_sequences=True))
    with_gap = WINDOWS.copy()
    with_gap[:, 3] = 0
    closed_up = np.concatenate([np.delete(WINDOWS, 3, axis=1), WINDOWS[:, :1]], axis=1)
    expected = np.asarray(model(closed_up))[:, [0, 1, 2, 2, 3, 4, 5, 6]]
    opened = load_model(as_keras2(saved(model, "h5")))
    np.testing.assert_allclose(scorer_for(opened).reconstruct(with_gap), expected, atol=1e-6)


def test_half_precision_becomes_single(saved):
    model = chain(L.TimeDistributed(L.Dense(F, dtype="mixed_float16"), dtype="mixed_float16"))
    kernel, bias = model.get_weights()
    np.testing.assert_allclose(load_model(saved(model))(WINDOWS), WINDOWS @ kernel + bias, atol=1e-6)


def test_a_free_window_length_is_taken_from_the_repeat(saved):
    model = keras.Sequential([keras.Input((None, F)), L.GRU(2), L.RepeatVector(T), L.Dense(F)])
    assert load_model(saved(model)).input_shape == (None, T, F)


class Own(L.Layer):
    def call(self, inputs):
        return inputs


def own_activation(inputs):
    return inputs


@pytest.mark.parametrize("kind", ["keras", "h5"])
@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: chain(L.Lambda(lambda x: x)), "Lambda layer"),
        (lambda: chain(L.TimeDistributed(L.Lambda(lambda x: x))), "Lambda layer"),
        (lambda: chain(Own()), "custom.*Own"),
        (lambda: chain(L.Dense(F, activation=own_activation)), "custom.*activation"),
        (lambda: chain(L.LSTM(1)), "not an autoencoder.*8 × 3.*returns 1,"),
        (lambda: graph(lambda x: [L.Dense(F)(x), L.Dense(F)(x)]), "not an autoencoder"),
        (lambda: graph(lambda x: L.Dropout(0.5)(x, training=True)), "training=True"),
        (lambda: keras.Sequential([keras.Input((T, F), 1), L.GRU(F, stateful=True)]), "stateful"),
        (lambda: keras.Sequential([keras.Input((2, T, F)), L.Dense(F)]), "cycles × features"),
        (lambda: chain(L.Dense(F, bias_initializer=keras.initializers.Constant(np.nan))), "NaN"),
    ],
)
def test_unsuitable_models_are_refused_with_the_cause(build, cause, kind, saved):
    with pytest.raises(InputError, match=cause):
        load_model(saved(build(), kind))


@pytest.mark.parametrize(
    "entry",
    [
        {"module": "this", "class_name": "Dense", "config": {}},
        {"module": "keras.src.backend.torch", "class_name": "Dense", "config": {}},
        {"module": "keras.layers", "class_name": "Dense", "registered_name": "Mine>Dense", "config": {}},
        {"module": "keras.layers", "class_name": "TFSMLayer", "config": {}},
        {"module": "builtins", "class_name": "function", "config": "relu"},
        {"class_name": ["Dense"], "config": {}},
    ],
)
@pytest.mark.parametrize("place", ["config", "compile_config", "build_config", "inbound_nodes"])
def test_a_bundles_configuration_can_name_nothing_unknown_anywhere(entry, place):
    with pytest.raises(InputError, match="custom or unsupported"):
        require_known_layers({"class_name": "Sequential", "config": {"layers": [{place: {"anything": [entry]}}]}})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"units": 5', '"units": 90000', "parameters; the limit"),
        ('"units": 5', '"units": 5000000000', "declares a units"),
        ('"filters": 7', '"filters": 99999', "parameters; the limit"),  # 40 GB, which only Keras can work out
        ('"n": 8', '"n": 99999', "values a window"),
    ],
)
def test_declared_sizes_are_refused_before_anything_is_allocated(old, new, cause, saved):
    content = saved(chain(L.LSTM(5), L.RepeatVector(T), L.Conv1D(7, 1), L.Conv1D(7, 1), L.Dense(F)))
    with pytest.raises(InputError, match=cause):
        load_model(with_text(content, old, new))
    assert load_model(content).count_params() == 302


def test_large_files_are_refused_before_they_are_read_or_unpacked(saved, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    with pytest.raises(InputError, match="limit is 200 MB"):
        read_model_file(tmp_path / "huge")
    packed = io.BytesIO(saved(chain(L.Dense(F))))
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("assets", b"")
        archive.getinfo("assets").file_size = 10**9
    with pytest.raises(InputError, match="1,000 MB"):
        read_model(packed.getvalue())


def virtual(file):
    layout = h5py.VirtualLayout((1,), "f")
    layout[:] = h5py.VirtualSource("other.h5", "x", (1,))
    file.create_virtual_dataset("x", layout)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file: file.update(x=h5py.ExternalLink("other.h5", "/")), "other files"),
        (lambda file: file.update(x=h5py.SoftLink("/y")), "other files"),
        (lambda file: file.create_dataset("x", (1,), "f", external=[("other.bin", 0, 4)]), "other files"),
        (virtual, "other files"),
        (lambda file: file.create_dataset("x", (10**6, 10**6), "f", chunks=(1, 8)), "limit is 200 MB"),
    ],
)
def test_weights_must_be_inside_the_file_and_small(edit, cause, saved):
    model = chain(L.Dense(F))
    zipped = with_member(saved(model), "model.weights.h5", lambda content: edited_hdf5(content, edit))
    for content in (edited_hdf5(saved(model, "h5"), edit), zipped):
        with pytest.raises(InputError, match=cause):
            read_model(content)


def test_damaged_and_other_files_are_refused_in_a_line(saved):
    model = chain(L.Dense(F))
    zipped, hdf5 = saved(model), saved(model, "h5")
    causes = {
        b"": "not a Keras model",
        zipped[:500]: "damaged",
        hdf5[:3000]: "damaged",
        zipfile.ZipFile(io.BytesIO(zipped)).read("model.weights.h5"): "weights but no architecture",
        with_member(zipped, "config.json", lambda _: b"[" * 100_000): "damaged",
        with_member(zipped, "model.weights.h5", lambda c: edited_hdf5(c, lambda file: file.pop("layers"))): "rebuild",
        with_text(zipped, '"units": 3', '"units": 3, "colour": 1'): "rebuild.*colour",
    }
    for content, cause in causes.items():
        with pytest.raises(InputError, match=cause) as refusal:
            load_model(content)
        assert "\n" not in str(refusal.value)
