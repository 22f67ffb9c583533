"""A detector and its folder: `detector.json`, `model.keras` and `reference.npy`. It opens without TensorFlow."""

import hashlib
import io
import os
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from reportgen.arrays import Singles
from reportgen.detector.card import ModelCard
from reportgen.detector.healthy.model import HealthyModel
from reportgen.detector.life_model import LifeModel
from reportgen.detector.scaling import Scaling
from reportgen.errors import InputError
from reportgen.fleet.history import Catalogue
from reportgen.network.arrays import read_network
from reportgen.network.files.keras_file import read_config, read_layers
from reportgen.network.files.known_layers import require_few_bytes, require_known_layers
from reportgen.network.scorer import Differentiable, Scorer
from reportgen.store.files import replacing
from reportgen.store.formats import require_format

if TYPE_CHECKING:
    from reportgen.network.keras_scorer import KerasScorer

FORMAT_VERSION = 2
DESCRIPTION, MODEL, REFERENCE = "detector.json", "model.keras", "reference.npy"
PARITY_TOLERANCE = 1e-5
_BLANK_CHECKSUM = "0" * 64


@dataclass(frozen=True, eq=False, repr=False)
class Detector:
    features: tuple[str, ...]
    window: int
    healthy: HealthyModel
    scaling: Scaling
    threshold: float
    watch_threshold: float
    reference: Singles
    card: ModelCard
    model_file: bytes
    # The compiled scorer's largest difference from Keras on the reference windows; None when TensorFlow scores.
    parity: float | None = None
    catalogue: Catalogue | None = None  # the user's own, if it was trained with one
    forecast: LifeModel | None = None
    # The `detector.json` that it was opened from, so that its id outlasts the release. `replace` drops it.
    stored_description: bytes | None = field(default=None, init=False)

    def __repr__(self) -> str:
        return (
            f"<Detector {self.id}: {self.card.architecture}; windows of {self.window} × {len(self.features)}; "
            f"threshold {self.threshold:.4g}>"
        )

    @cached_property
    def id(self) -> str:
        """From the content: `detector.json` holds the hashes of the other two files."""
        return hashlib.sha256(detector_files(self)[DESCRIPTION]).hexdigest()[:16]

    @property
    def scorer(self) -> Scorer:
        compiled = None if self.parity is None else _compiled_scorer(self.model_file)
        return compiled or _keras_scorer(self.model_file)

    @property
    def differentiable(self) -> Differentiable:
        compiled = None if self.parity is None else _compiled_gradient(self.model_file, self.window)
        return compiled or _keras_scorer(self.model_file)


@dataclass(frozen=True)
class _Description:
    """The fields of a Detector that `detector.json` holds. One with a default may be absent from the file."""

    features: tuple[str, ...]
    window: int
    threshold: float
    watch_threshold: float
    parity: float | None
    card: ModelCard
    scaling: Scaling
    healthy: HealthyModel
    catalogue: Catalogue | None = None
    forecast: LifeModel | None = None


@lru_cache(maxsize=4)
def _compiled_scorer(model_file: bytes) -> Scorer | None:
    from reportgen.network.compiled.scorer import CompiledScorer

    layers = read_layers(model_file)
    network = read_network(layers)
    return None if network is None else CompiledScorer(network, *layers[0].config["batch_shape"][1:])


@lru_cache(maxsize=4)
def _compiled_gradient(model_file: bytes, steps: int) -> Differentiable | None:
    from reportgen.network.compiled.gradient import compiled_gradient

    network = read_network(read_layers(model_file))
    return None if network is None else compiled_gradient(model_file, network, steps)


@lru_cache(maxsize=4)
def _keras_scorer(model_file: bytes) -> "KerasScorer":
    from reportgen.network.files.foreign_model import load_model
    from reportgen.network.keras_scorer import KerasScorer

    return KerasScorer(load_model(model_file))


def scorer_for(model: Any) -> Scorer:
    from reportgen.network.keras_scorer import model_to_bytes

    model_file = model_to_bytes(model)
    return _compiled_scorer(model_file) or _keras_scorer(model_file)


def make_detector(
    model: Any,
    *,
    features: tuple[str, ...],
    healthy: HealthyModel,
    scaling: Scaling,
    threshold: float,
    watch_threshold: float,
    reference: Singles,
    card: ModelCard,
) -> Detector:
    """Bundle a Keras model. The compiled scorer is used only if it agrees with Keras on the reference windows."""
    from reportgen.network.keras_scorer import model_to_bytes

    reference = np.ascontiguousarray(reference, np.float32)
    thresholds = float(threshold), float(watch_threshold)
    model_file = model_to_bytes(model)
    detector = Detector(features, reference.shape[1], healthy, scaling, *thresholds, reference, card, model_file)
    compiled = _compiled_scorer(model_file)
    if compiled is None:
        return detector
    expected = np.square(reference - np.asarray(model(reference, training=False))).mean(axis=(1, 2), dtype=np.float64)
    # Scores near zero are mostly float32 rounding in Keras too, so they are judged on the scale of the mean score.
    parity = float(np.max(np.abs(compiled.scores(reference) - expected) / np.maximum(expected, expected.mean())))
    return replace(detector, parity=parity) if parity <= PARITY_TOLERANCE else detector


def detector_files(detector: Detector) -> dict[str, bytes]:
    reference = io.BytesIO()
    np.save(reference, detector.reference)
    files = {MODEL: detector.model_file, REFERENCE: reference.getvalue()}
    return files | {DESCRIPTION: detector.stored_description or _describe(detector, files)}


def _describe(detector: Detector, files: dict[str, bytes]) -> bytes:
    """The description's own checksum is taken with zeros in its place."""
    head = {"format_version": FORMAT_VERSION, "sha256": _hashes(files) | {DESCRIPTION: _BLANK_CHECKSUM}}
    blank = _laid_out(msgspec.json.encode(head | _described(detector), enc_hook=lambda value: value.tolist()))
    return blank.replace(_BLANK_CHECKSUM.encode(), hashlib.sha256(blank).hexdigest().encode(), 1)


def _described(source: Detector | _Description) -> dict[str, Any]:
    return {each.name: getattr(source, each.name) for each in fields(_Description)}


def _laid_out(description: bytes) -> bytes:
    """Spacing and line ends, which version control may change, are no part of the content."""
    return msgspec.json.format(description, indent=1) + b"\n"


def save_detector(detector: Detector, folder: Path) -> None:
    """All files are written before any moves into place, and the description moves last."""
    with ExitStack() as moves:
        for name, content in reversed(detector_files(detector).items()):
            file = moves.enter_context(replacing(folder / name))
            file.write(content)
            file.flush()


def open_detector(path: str | os.PathLike[str]) -> Detector:
    folder = Path(path)
    if not (folder / DESCRIPTION).is_file():
        hint = " Make one from a Keras file with `reportgen import-model`." if folder.is_file() else ""
        raise InputError(f"{folder} is not a detector: it is not a folder that holds {DESCRIPTION}.{hint}")
    try:
        return _read_detector(folder)
    except (ValueError, KeyError, TypeError, EOFError, FileNotFoundError, zipfile.BadZipFile) as error:
        raise InputError(f"The detector in {folder} is damaged: {error}.") from None


def _read_detector(folder: Path) -> Detector:
    description = _laid_out((folder / DESCRIPTION).read_bytes())
    content = msgspec.json.decode(description, type=dict[str, Any])
    require_format(f"The detector in {folder}", content.get("format_version"), FORMAT_VERSION)
    require_few_bytes(sum((folder / name).stat().st_size for name in (MODEL, REFERENCE)))
    files = {name: (folder / name).read_bytes() for name in (MODEL, REFERENCE)}
    require_known_layers(read_config(files[MODEL]))
    _require_unchanged(files, description, content)
    described = msgspec.convert(content, _Description, dec_hook=lambda _, value: np.array(value, np.float64))
    reference = np.load(io.BytesIO(files[REFERENCE]), allow_pickle=False)
    if reference.shape[1:] != (described.window, len(described.features)):
        raise ValueError(f"{REFERENCE} does not match its window and features")
    detector = Detector(reference=reference, model_file=files[MODEL], **_described(described))
    object.__setattr__(detector, "stored_description", description)
    return detector


def _require_unchanged(files: dict[str, bytes], description: bytes, content: dict[str, Any]) -> None:
    """Format 1 lacks the description's checksum. It lists the others under another key, so 2 cannot pass for 1."""
    is_first_format = content["format_version"] == 1
    recorded = msgspec.convert(content.get("files" if is_first_format else "sha256", {}), dict[str, str])
    if not is_first_format:
        own = recorded.get(DESCRIPTION, _BLANK_CHECKSUM)
        files = files | {DESCRIPTION: description.replace(own.encode(), _BLANK_CHECKSUM.encode(), 1)}
    for name, digest in _hashes(files).items():
        if name not in recorded:
            raise ValueError(f"{DESCRIPTION} has lost the checksum of {name}")
        if digest != recorded[name]:
            raise ValueError(f"{name} is not the file it was made with")


def _hashes(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
