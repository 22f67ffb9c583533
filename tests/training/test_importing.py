import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import reportgen
from reportgen.detector.bundle import open_detector, save_detector
from reportgen.detector.card import CaveatKind, ThresholdRule
from reportgen.detector.metrics import evaluate_detection
from reportgen.detector.validation.misfit import score_checked
from reportgen.errors import InputError
from reportgen.explainers.cycle import explain_window
from reportgen.explainers.problem import Problem
from reportgen.fleet.reading.headers import NASA_ORDER
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import simulate_fleet
from reportgen.forecast.fitting import with_life_model
from reportgen.network.tensorflow_setup import keras
from reportgen.training.importing.importer import import_detector
from tests.fleet.frames import frame_of
from tests.training.recipes import without_forecast  # noqa: F401

PUBLISHED_THRESHOLD = 0.023106834152995456
TRAINING, SERVICE = simulate_fleet(12, seed=1, to_failure=True), simulate_fleet(3, seed=2)
NAMES, COLUMNS = ("sensor11", "sensor2", "sensor9"), [10, 1, 8]
READINGS = np.concatenate([history.values[:, COLUMNS] for history in TRAINING.histories])


def sensors(*numbers):
    return [f"sensor{number}" for number in numbers]


def kinds(detector):
    return {caveat.kind for caveat in detector.card.caveats}


def scores(detector, fleet, scaled=False):
    return np.concatenate([engine.scores for engine in score_checked(detector, fleet, scaled=scaled)])


def scaled_by(scaler, fleet):
    histories = tuple(replace(history, values=history.values.copy()) for history in fleet.histories)
    for history in histories:
        history.values[:, COLUMNS] = scaler.transform(history.values[:, COLUMNS])
        history.values[:, 21:] = 0.5
    return replace(fleet, histories=histories)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    keras.utils.set_random_seed(0)
    path = tmp_path_factory.mktemp("model") / "model.keras"
    keras.Sequential([keras.Input((6, 3)), keras.layers.Dense(3, activation="tanh")]).save(path)
    return path


@pytest.fixture
def pickled(tmp_path):
    def write(scaler):
        (tmp_path / "scaler.pkl").write_bytes(pickle.dumps(scaler))
        return tmp_path / "scaler.pkl"

    return write


@pytest.fixture(scope="module")
def fd001(public_data):
    return [read_fleet(public_data / "cmapss", subset="FD001", part=part) for part in ("train", "test")]


def test_the_published_detector_gives_the_known_answers(public_data, fd001, tmp_path):
    files = public_data / "models"
    made = import_detector(
        files / "pmodel_lstm_1.keras", fd001[0], scaler=files / "scaler_1.pkl", threshold=PUBLISHED_THRESHOLD
    )
    save_detector(made, tmp_path)
    detector = open_detector(tmp_path)
    scored = score_checked(detector, fd001[1], scaled=False)
    found = evaluate_detection(scored)
    assert (found.true_alarms, found.missed, found.false_alarms, found.true_normal) == (101, 2, 473, 12_196 - 576)
    assert sum(engine.flagged.any() for engine in scored) == 35
    known = scored[0].scores[30], scored[33].scores[202], scored[80].scores[212]
    assert known == pytest.approx([0.00822093, 0.04117261, 0.04398371], rel=1e-5)
    assert detector.parity < 1e-5
    assert {(caveat.kind, caveat.feature) for caveat in detector.card.caveats} == {
        (CaveatKind.CONSTANT_OUTPUT, None),
        (CaveatKind.ROUNDING_STEP, "sensor6"),
        (CaveatKind.MAY_HAVE_SEEN_ENGINES, None),
    }


def test_a_refitted_scaler_only_approximates_the_published_one_and_says_so(public_data, fd001):
    file = public_data / "models" / "pmodel_lstm_1.keras"
    detector = import_detector(file, fd001[0], scaling="minmax", threshold=PUBLISHED_THRESHOLD)
    found = evaluate_detection(score_checked(detector, fd001[1], scaled=False))
    assert (found.true_alarms + found.false_alarms, found.missed) == (577, 8)
    assert CaveatKind.REFITTED_SCALER in kinds(detector)


@pytest.mark.parametrize(
    ("file", "scaling", "features", "window", "parameters"),
    [
        ("lstm_keras213.keras", "standard", sensors(9, 14, 4, 3, 17), 40, 45_157),
        ("lstm_keras3.keras", "minmax", sensors(2, 3, 4, 7, 9, 11, 12, 14, 17, 20, 21), 30, 53_195),
        ("gru_keras3.h5", "minmax", sensors(2, 3, 4, 7, 9), 50, 2_821),
    ],
)
def test_other_peoples_models_open_under_any_name(file, scaling, features, window, parameters, public_data, tmp_path):
    (tmp_path / "model.bin").write_bytes((public_data / "models" / file).read_bytes())
    detector = import_detector(tmp_path / "model.bin", TRAINING, scaling=scaling, features=features)
    assert (detector.window, detector.card.parameters) == (window, parameters)
    assert detector.parity < 1e-5


@pytest.mark.parametrize(
    "scaler",
    [MinMaxScaler((-1, 1)), StandardScaler(), RobustScaler(), RobustScaler(with_centering=False), MaxAbsScaler()],
)
def test_raw_and_scaled_data_give_the_notebooks_scores_and_are_never_confused(scaler, model, pickled):
    options = {"scaler": pickled(scaler.fit(READINGS)), "features": NAMES}
    windows = np.lib.stride_tricks.sliding_window_view(scaler.transform(SERVICE.histories[0].values[:, COLUMNS]), 6, 0)
    windows = windows.transpose(0, 2, 1).astype(np.float32)
    expected = np.square(windows - keras.saving.load_model(model)(windows)).mean(axis=(1, 2))
    for training, is_scaled in ((TRAINING, False), (scaled_by(scaler, TRAINING), True)):
        detector = import_detector(model, training, scaled=is_scaled, **options)
        for fleet, says_scaled in ((SERVICE, False), (scaled_by(scaler, SERVICE), True)):
            engine = score_checked(detector, fleet, scaled=says_scaled)[0]
            np.testing.assert_allclose(engine.scores[5:], expected, rtol=1e-5)
            np.testing.assert_allclose(engine.readings, SERVICE.histories[0].values[:, COLUMNS])
            with pytest.raises(InputError, match="already scaled" if says_scaled else "is not scaled"):
                score_checked(detector, fleet, scaled=not says_scaled)
        with pytest.raises(InputError, match="already scaled" if is_scaled else "is not scaled"):
            import_detector(model, training, scaled=not is_scaled, **options)


def test_scaled_data_without_a_scaler_is_scored_as_it_is(model, pickled):
    scaler = MinMaxScaler().fit(READINGS)
    training, service = scaled_by(scaler, TRAINING), scaled_by(scaler, SERVICE)
    detector = import_detector(model, training, scaling="standard", features=NAMES, scaled=True)
    with_scaler = import_detector(model, TRAINING, scaler=pickled(scaler), features=NAMES)
    np.testing.assert_allclose(scores(detector, service, scaled=True), scores(with_scaler, SERVICE), rtol=1e-5)
    assert CaveatKind.SCALED_UNITS in kinds(detector) - kinds(with_scaler)
    for fleet, says_scaled in ((SERVICE, False), (SERVICE, True), (service, False)):
        with pytest.raises(InputError, match="has no scaler"):
            score_checked(detector, fleet, scaled=says_scaled)
    with pytest.raises(InputError, match="already scaled"):
        import_detector(model, training, scaling="minmax", features=NAMES)
    with pytest.raises(InputError, match="is not scaled"):
        import_detector(model, TRAINING, features=NAMES, scaled=True)


@pytest.mark.parametrize(("scaling", "scaler"), [("minmax", MinMaxScaler()), ("standard", StandardScaler())])
def test_refitting_is_what_sklearn_would_do(scaling, scaler, model):
    detector = import_detector(model, TRAINING, scaling=scaling, features=NAMES)
    engine = score_checked(detector, SERVICE, scaled=False)[0]
    np.testing.assert_allclose(engine.inputs, scaler.fit(READINGS).transform(engine.readings), atol=1e-6)


def test_a_scalers_names_give_the_order_and_its_clipping_is_kept(model, pickled):
    scaler = MinMaxScaler(clip=True).fit(pd.DataFrame(READINGS[:50], columns=["Ps30", "s_2", "Sensor 9"]))
    detector = import_detector(model, TRAINING, scaler=pickled(scaler))
    inputs = score_checked(detector, TRAINING, scaled=False)[1].inputs
    assert (detector.features, inputs.min(), inputs.max()) == (NAMES, 0, 1)


def test_a_scaler_may_cover_more_columns_than_the_model_takes(model, pickled):
    everything = np.concatenate([history.values for history in TRAINING.histories])
    detector = import_detector(model, TRAINING, scaler=pickled(MinMaxScaler().fit(everything)), features=NAMES)
    np.testing.assert_allclose(detector.scaling.centre[0], READINGS.min(axis=0))


def test_threshold_reference_and_card_follow_the_classic_rules(model):
    detector = import_detector(model, TRAINING, scaling="standard", features=NAMES)
    scored = score_checked(detector, TRAINING, scaled=False)
    healthy = np.concatenate([engine.scores[5 : int(0.85 * len(engine.scores))] for engine in scored])
    assert detector.threshold == pytest.approx(healthy.mean() + 2.5 * healthy.std())
    assert np.median(healthy) < detector.watch_threshold < detector.threshold

    early = {
        engine.window_at(row).tobytes(): engine.history.engine
        for engine in scored
        for row in range(5, int(0.3 * len(engine.scores)))
        if not engine.flagged[row]
    }
    owners = [early[window] for window in {window.tobytes() for window in detector.reference}]
    assert len(owners) == 100
    assert {owners.count(history.engine) for history in TRAINING.histories} == {8, 9}

    card = detector.card
    assert (card.threshold_rule, card.fitted_engines, card.held_out_engines) == (ThresholdRule.MEAN_PLUS_SD, (), ())
    assert card.detection == evaluate_detection(scored) != card.no_network
    assert kinds(detector) == {CaveatKind.REFITTED_SCALER, CaveatKind.MAY_HAVE_SEEN_ENGINES}
    assert detector.id == import_detector(model, TRAINING, scaling="standard", features=NAMES).id


def test_failure_is_never_assumed(model):
    unknown = replace(TRAINING, histories=tuple(replace(one, remaining_life=None) for one in TRAINING.histories))
    card = import_detector(model, unknown, scaling="minmax", features=NAMES).card
    assert (card.histories, card.detection) == ("unknown", None)
    assert import_detector(model, unknown, scaling="minmax", features=NAMES, histories="failed").card.detection


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": None}, "3 inputs in order.*--features"),
        ({"features": NAMES[:2]}, "names 2 columns, and the model takes 3"),
        ({"features": ["T24", "sensor2", "sensor3"]}, "twice"),
        ({"features": ["cycle", "sensor2", "sensor3"]}, "'cycle', which is not a known sensor"),
        ({"scaling": None}, "--scaler, or --scaling"),
        ({"threshold": float("nan")}, "threshold must be"),
        ({"threshold": 1e-12}, "far below the scores of the healthy training windows"),
        ({"threshold": 50}, "far above .* summed or root error, another scaler"),
        (
            {"scaling": None, "features": None, "scaler": MinMaxScaler().fit(frame_of(TRAINING)[list(NAMES[:2])])},
            "fitted to 2 columns, and the model takes 3. Give the scaler",
        ),
        ({"scaling": None, "scaler": MinMaxScaler().fit(READINGS[:, :2])}, "fitted to 2 columns"),
        ({"scaling": None, "scaler": MinMaxScaler().fit(READINGS[:, ::-1])}, "not fit the scaler: sensor11, sensor9"),
    ],
)
def test_what_cannot_work_is_refused_with_what_to_give(options, cause, model, pickled):
    if "scaler" in options:
        options = {**options, "scaler": pickled(options["scaler"])}
    with pytest.raises(InputError, match=cause):
        import_detector(model, TRAINING, **{"scaling": "minmax", "features": NAMES, **options})


@pytest.mark.parametrize("order", [NASA_ORDER, TRAINING.features])
def test_the_settings_may_come_first_or_last(order, pickled, tmp_path):
    readings = frame_of(TRAINING)[list(order)].to_numpy()
    scaler = MinMaxScaler().fit(readings)
    network = keras.Sequential([keras.Input((6, 24)), keras.layers.Dense(24)])
    network.set_weights([np.zeros((24, 24)), scaler.transform(readings).mean(axis=0)])
    network.save(path := tmp_path / "model.keras")
    assert import_detector(path, TRAINING, scaler=pickled(scaler)).features == order
    assert import_detector(path, TRAINING, scaling="minmax").features == order
    with pytest.raises(InputError, match="before or after the sensors"):
        import_detector(path, TRAINING, scaling="standard")


def test_the_scalers_names_mean_what_they_do_in_the_training_file(model, pickled):
    frame = frame_of(TRAINING).set_axis(["engine", "cycle", *(f"Sensor{n}" for n in range(1, 25))], axis="columns")
    scaler = MinMaxScaler().fit(frame[["Sensor14", "Sensor5", "Sensor12"]])
    assert import_detector(model, read_fleet(frame), scaler=pickled(scaler)).features == NAMES


@pytest.fixture(scope="module")
def usual_absolute_error(model):
    return import_detector(model, TRAINING, scaling="minmax", features=NAMES, score="mae").threshold


def test_a_mean_absolute_error_is_scored_stored_and_explained(model, usual_absolute_error, tmp_path):
    options = {"scaling": "minmax", "features": NAMES, "score": "mae", "threshold": usual_absolute_error}
    save_detector(import_detector(model, TRAINING, **options), tmp_path)
    detector = open_detector(tmp_path)
    engine = score_checked(detector, TRAINING, scaled=False)[0]
    window = engine.window_at(len(engine.scores) - 1)
    expected = np.abs(window - keras.saving.load_model(model)(window[None])).mean()
    assert (detector.card.score, engine.scores[-1]) == ("mae", pytest.approx(expected, rel=1e-5))
    problem = Problem(detector.scorer, detector.reference, detector.threshold, detector.features)
    explanation = explain_window(problem, window, "1", 1)
    totals = {method: each.by_feature.sum() for method, each in explanation.attributions.items()}
    excess = expected - problem.base_value
    assert [totals["shap"], totals["ig"]] == pytest.approx([excess, excess], rel=0.005)
    assert totals["lime"] == pytest.approx(excess, rel=0.1)  # a linear surrogate is not complete


def test_a_threshold_for_the_other_score_is_refused_with_that_cause(tmp_path):
    network = keras.Sequential([keras.Input((6, 3)), keras.layers.Dense(3)])
    network.set_weights([0.9 * np.eye(3), np.zeros(3)])
    network.save(path := tmp_path / "model.keras")
    options = {"scaling": "minmax", "features": NAMES}
    squared, absolute = (import_detector(path, TRAINING, score=each, **options).threshold for each in ("mse", "mae"))
    with pytest.raises(InputError, match=r"far above .* suits the mean absolute error.* --score mae"):
        import_detector(path, TRAINING, threshold=absolute, **options)
    with pytest.raises(InputError, match=r"far below .* --score mse"):
        import_detector(path, TRAINING, threshold=squared, score="mae", **options)
    assert import_detector(path, TRAINING, threshold=2 * squared, **options).threshold == 2 * squared


ROW_MODELS = {
    "stack": lambda: [keras.layers.Dense(2, "relu"), keras.layers.Dropout(0.1), keras.layers.Dense(3)],
    "halves": lambda: [keras.Sequential([keras.Input((a,)), keras.layers.Dense(b)]) for a, b in ((3, 2), (2, 3))],
    "other": lambda: [keras.layers.Dense(2), keras.layers.BatchNormalization(), keras.layers.Dense(3)],
}


@pytest.mark.parametrize("name", ROW_MODELS)
def test_a_model_of_single_rows_imports_as_a_window_of_one(name, tmp_path):
    network = keras.Sequential([keras.Input((3,)), *ROW_MODELS[name]()])
    network.save(path := tmp_path / "model.keras")
    detector = import_detector(path, TRAINING, scaling="standard", features=NAMES)
    rows = StandardScaler().fit(READINGS).transform(SERVICE.histories[0].values[:, COLUMNS])
    found = score_checked(detector, SERVICE, scaled=False)[0].scores
    np.testing.assert_allclose(found, np.square(rows - np.asarray(network(rows))).mean(axis=1), rtol=1e-3, atol=1e-6)
    assert (detector.window, detector.parity is None) == (1, name == "other")


def test_derived_features_are_pointed_to_a_catalogue_and_import_with_one(model, pickled, tmp_path):
    frame = frame_of(TRAINING)[["engine", "cycle", "sensor2", "sensor9"]]
    frame["sensor2_mean5"] = frame.groupby("engine").sensor2.transform(lambda each: each.rolling(5, 1).mean())
    scaler = pickled(MinMaxScaler().fit(frame.iloc[:, 2:]))
    with pytest.raises(InputError, match=r"'sensor2_mean5'.* --catalogue"):
        import_detector(model, read_fleet(frame), scaler=scaler)
    (tmp_path / "inputs.csv").write_text("name\nsensor2\nsensor9\nsensor2_mean5\n")
    detector = reportgen.import_model(
        model, train=frame, scaler=scaler, catalogue=tmp_path / "inputs.csv", out=tmp_path / "detector"
    )
    assert detector.features == tuple(frame.columns[2:])


def test_glitches_in_the_training_data_move_neither_threshold_nor_noise(model, pickled):
    options = {"scaler": pickled(MinMaxScaler().fit(READINGS)), "features": NAMES, "histories": "healthy"}
    spoilt = replace(TRAINING, histories=tuple(replace(one, values=one.values.copy()) for one in TRAINING.histories))
    for history in spoilt.histories[:4]:
        history.values[20, COLUMNS[0]] = 99999
    clean, found = (import_detector(model, fleet, **options) for fleet in (TRAINING, spoilt))
    assert found.threshold == pytest.approx(clean.threshold, rel=0.01)
    np.testing.assert_allclose(found.healthy.noise, clean.healthy.noise, rtol=0.01)


def test_an_import_names_the_sensors_left_out_and_gets_a_forecast(model, monkeypatch):
    monkeypatch.setattr("reportgen.training.train.with_life_model", with_life_model)
    detector = import_detector(model, TRAINING, scaling="minmax", features=NAMES)
    assert {each.feature for each in detector.card.left_out} == set(sensors(*range(1, 22))) - set(NAMES)
    assert detector.forecast and detector.card.forecast
