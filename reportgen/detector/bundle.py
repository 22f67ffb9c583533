"""A detector and its folder: `detector.json`, `model.keras` and `reference.npy`. It opens without TensorFlow."""

import hashlib
import io
import logging
import os
import zipfile
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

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
from reportgen.network.compiled import KernelError, compiled_scorer
from reportgen.network.files.keras_file import read_config, read_layers
from reportgen.network.files.known_layers import require_few_bytes, require_known_layers
from reportgen.network.scorer import DifferentiableScorer, Score
from reportgen.store.files import replacing
from reportgen.store.formats import require_format

FORMAT_VERSION = 2
DESCRIPTION, MODEL, REFERENCE = "detector.json", "model.keras", "reference.npy"
PARITY_TOLERANCE = 1e-5
_GRADIENT_TOLERANCE = 1e-3
_BLANK_CHECKSUM = "0" * 64
_FIRST_FORMAT_ID = "format_1_id"  # in the anonymised copy of a format 1 detector, whose id came from its bytes

_log = logging.getLogger(__name__)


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
        """From the content, less the names that `anonymised` hides. It covers the other files by their hashes."""
        description = detector_files(self)[DESCRIPTION]
        content = msgspec.json.decode(description)
        if content["format_version"] > 1:
            description = _sealed(_without_names(content, ()))
        return str(content.get(_FIRST_FORMAT_ID) or hashlib.sha256(description).hexdigest()[:16])

    @property
    def scorer(self) -> DifferentiableScorer:
        return _scorer(self.model_file, self.card.score, self.parity is not None)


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
def _scorer(model_file: bytes, score: Score, compiled: bool) -> DifferentiableScorer:
    if network := compiled and read_network(read_layers(model_file)):
        try:
            return compiled_scorer(network, score)
        except KernelError as error:
            _log.warning("TensorFlow scores this detector, which is slower, because %s.", error)
    else:
        _log.info("TensorFlow scores this detector: the compiled scorer does not reproduce its network.")
    from reportgen.network.files.foreign_model import load_model
    from reportgen.network.keras_scorer import KerasScorer

    return KerasScorer(load_model(model_file), score)


def scorer_for(model: Any, score: Score = "mse") -> DifferentiableScorer:
    from reportgen.network.keras_scorer import model_to_bytes

    return _scorer(model_to_bytes(model), score, True)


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
    from reportgen.network.keras_scorer import differences_from_keras, model_to_bytes

    reference = np.ascontiguousarray(reference, np.float32)
    thresholds = float(threshold), float(watch_threshold)
    model_file = model_to_bytes(model)
    detector = Detector(features, reference.shape[1], healthy, scaling, *thresholds, reference, card, model_file)
    if read_network(read_layers(model_file)) is None:
        return detector
    parity, gradient_parity = differences_from_keras(
        _scorer(model_file, card.score, True), model, reference, card.score
    )
    if parity <= PARITY_TOLERANCE and gradient_parity <= _GRADIENT_TOLERANCE:
        return replace(detector, parity=parity)
    _log.warning(
        "TensorFlow will score this detector: the compiled scores differ from it by %.1g, gradients by %.1g.",
        parity,
        gradient_parity,
    )
    return detector


def anonymised(detector: Detector, keep: Collection[str]) -> Detector:
    """The same detector, id included, with numbers for the names of its training engines and files, but for `keep`."""
    content = msgspec.json.decode(detector_files(detector)[DESCRIPTION])
    hidden = _without_names(content, keep)
    if hidden == content:
        return detector
    if content["format_version"] == 1:
        hidden |= {"format_version": FORMAT_VERSION, "sha256": hidden.pop("files"), _FIRST_FORMAT_ID: detector.id}
    return _from_description(_sealed(hidden), detector.reference, detector.model_file)


def _without_names(content: dict[str, Any], keep: Collection[str]) -> dict[str, Any]:
    card = dict(content["card"])
    for what, keys in (("engine", ("fitted_engines", "held_out_engines", "fingerprints")), ("file", ("sources",))):
        names = dict.fromkeys(name for key in keys for name in card[key])
        new = {name: name if name in keep else f"training {what} {number}" for number, name in enumerate(names, 1)}
        for key in keys:
            renamed = [new[name] for name in card[key]]
            card[key] = dict(zip(renamed, card[key].values(), strict=True)) if isinstance(card[key], dict) else renamed
    return content | {"card": card}


def detector_files(detector: Detector) -> dict[str, bytes]:
    reference = io.BytesIO()
    np.save(reference, detector.reference)
    files = {MODEL: detector.model_file, REFERENCE: reference.getvalue()}
    head = {"format_version": FORMAT_VERSION, "sha256": _hashes(files)}
    return files | {DESCRIPTION: detector.stored_description or _sealed(head | _described(detector))}


def _sealed(content: dict[str, Any]) -> bytes:
    """The description's own checksum is taken with zeros in its place."""
    content = content | {"sha256": content["sha256"] | {DESCRIPTION: _BLANK_CHECKSUM}}
    blank = _laid_out(msgspec.json.encode(content, enc_hook=lambda value: value.tolist()))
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
    return _from_description(description, np.load(io.BytesIO(files[REFERENCE]), allow_pickle=False), files[MODEL])


def _from_description(description: bytes, reference: Singles, model_file: bytes) -> Detector:
    described = msgspec.json.decode(description, type=_Description, dec_hook=lambda _, value: np.array(value, float))
    if reference.shape[1:] != (described.window, len(described.features)):
        raise ValueError(f"{REFERENCE} does not match its window and features")
    detector = Detector(reference=reference, model_file=model_file, **_described(described))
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
