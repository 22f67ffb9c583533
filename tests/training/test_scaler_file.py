import contextlib
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from reportgen.errors import InputError
from reportgen.training.importing.scaler_file import MAX_SCALER_BYTES, read_scaler

DATA = pd.DataFrame(np.random.default_rng(0).normal([640, 47, 1.3], [0.5, 0.2, 0], (50, 3)).round(2))
DATA.columns = ["s_2", "Ps30", "epr"]
SCALERS = [
    MinMaxScaler(),
    MinMaxScaler((-1, 1), clip=True),
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    RobustScaler(),
    RobustScaler(with_centering=False),
    RobustScaler(with_scaling=False),
    MaxAbsScaler(),
]
WRITERS = {
    **{f"pickle{n}": lambda scaler, path, n=n: path.write_bytes(pickle.dumps(scaler, n)) for n in range(6)},
    **{
        f"joblib-{way}": lambda scaler, path, way=way: joblib.dump(scaler, path, compress=way)
        for way in (0, 3, "gzip", "bz2", "xz", "lzma")
    },
    "numpy1": lambda scaler, path: path.write_bytes(pickle.dumps(scaler, 2).replace(b"numpy._core", b"numpy.core")),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_scales_as_sklearn_does(writer, tmp_path):
    for scaler in SCALERS:
        WRITERS[writer](scaler.fit(DATA), tmp_path / "scaler")
        read = read_scaler(tmp_path / "scaler")
        scaled = np.clip((DATA.to_numpy() + 1 - read.centre) * read.gain, *(read.clip or (None, None)))
        np.testing.assert_allclose(scaled, scaler.transform(DATA + 1), rtol=1e-9, atol=1e-9)
        assert read.names == ("s_2", "Ps30", "epr")


def test_a_scaler_fitted_to_a_single_precision_array_has_no_names(tmp_path):
    joblib.dump(MinMaxScaler().fit(DATA.to_numpy(np.float32)), tmp_path / "scaler")
    read = read_scaler(tmp_path / "scaler")
    assert read.names is None
    assert read.centre == pytest.approx(DATA.min().to_numpy())


def test_code_in_the_file_is_named_and_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    hidden = MinMaxScaler().fit(DATA)
    hidden.feature_names_in_ = np.array([Touch()] * 3)  # joblib writes this as a pickle inside the pickle
    for content in (Touch(), hidden):
        joblib.dump(content, tmp_path / "scaler")
        with pytest.raises(InputError, match=r"io\.open.*never run"):
            read_scaler(tmp_path / "scaler")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps(MinMaxScaler()), "before it was fitted"),
        (pickle.dumps({"mean": 1}), "does not hold a scaler"),
        (pickle.dumps(make_pipeline(MinMaxScaler())), "Pipeline"),
        (b"", "damaged"),
        (b"min,max\n0,1\n", "damaged"),
        (bytes(MAX_SCALER_BYTES + 1), "over 2 MB"),
    ],
    ids=range(6),
)
def test_other_files_are_refused_with_the_cause(content, cause, tmp_path):
    (tmp_path / "scaler").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_scaler(tmp_path / "scaler")


@settings(max_examples=300)
@given(place=st.floats(0, 0.999), byte=st.integers(0, 255))
def test_a_damaged_file_gives_a_scaler_or_a_plain_error(place, byte, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "damaged-scaler"
    joblib.dump(MinMaxScaler().fit(DATA), path)
    content = bytearray(path.read_bytes())
    content[int(place * len(content))] = byte
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        assert np.isfinite(read_scaler(path).gain).all()
