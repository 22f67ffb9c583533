import hashlib
import json
import random
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from reportgen.detector.bundle import (
    DESCRIPTION,
    MODEL,
    REFERENCE,
    anonymised,
    detector_files,
    open_detector,
    save_detector,
)
from reportgen.errors import InputError

RELEASED = Path(__file__).parents[1] / "store/format-1/evidence.zip"


@pytest.fixture
def released(tmp_path):
    """A detector in format 1."""
    with zipfile.ZipFile(RELEASED) as package:
        for name in package.namelist():
            if Path(name).name in (DESCRIPTION, MODEL, REFERENCE):
                (tmp_path / Path(name).name).write_bytes(package.read(name))
    return tmp_path


@pytest.fixture
def current(released):
    save_detector(replace(open_detector(released), threshold=0.625), released / "current")
    return released / "current"


def test_a_format_1_detector_keeps_its_id_and_its_bytes(released):
    detector = open_detector(released)
    stored = {path.name: path.read_bytes() for path in released.iterdir()}
    assert json.loads(stored[DESCRIPTION])["format_version"] == 1
    assert detector_files(detector) == stored
    assert detector.id == hashlib.sha256(stored[DESCRIPTION]).hexdigest()[:16]


def test_a_changed_detector_is_saved_afresh_in_format_2(released, current):
    detector = open_detector(current)
    assert json.loads((current / DESCRIPTION).read_text("utf-8"))["format_version"] == 2
    assert detector.threshold == 0.625
    assert detector.id == replace(detector).id != open_detector(released).id


def test_any_changed_digit_of_the_description_is_refused(current):
    text = (current / DESCRIPTION).read_bytes()
    digits = [found.start() for found in re.finditer(rb"\d", text)]
    for at in digits[:200:10] + random.Random(0).sample(digits, 40):
        (current / DESCRIPTION).write_bytes(text[:at] + (b"8" if text[at : at + 1] == b"7" else b"7") + text[at + 1 :])
        with pytest.raises(InputError, match=r"damaged|format"):
            open_detector(current)


@pytest.mark.parametrize("version", [b"1", b"2"])
@pytest.mark.parametrize("deleted", [rb"^$", rb',\s*"detector.json": "\w+"', rb'"sha256": \{.*?\},'])
def test_no_other_version_or_deleted_checksum_hides_a_change(current, version, deleted):
    text = re.sub(deleted, b"", (current / DESCRIPTION).read_bytes(), count=1, flags=re.DOTALL)
    text = text.replace(b'"format_version": 2', b'"format_version": ' + version).replace(b"0.625,", b"9.625,", 1)
    (current / DESCRIPTION).write_bytes(text)
    with pytest.raises(InputError, match=r"damaged: detector\.json"):
        open_detector(current)


def test_windows_line_ends_change_nothing(current):
    before = open_detector(current).id
    (current / DESCRIPTION).write_bytes((current / DESCRIPTION).read_bytes().replace(b"\n", b"\r\n"))
    assert open_detector(current).id == before


@pytest.mark.parametrize("folder", ["released", "current"])
def test_an_anonymised_copy_keeps_the_id_and_names_only_the_engines_asked_for(folder, request, tmp_path):
    detector = open_detector(request.getfixturevalue(folder))
    kept, *others = detector.card.fitted_engines + detector.card.held_out_engines
    save_detector(anonymised(detector, [kept]), tmp_path / "copy")
    copy = open_detector(tmp_path / "copy")
    assert (copy.id, copy.card.fitted_engines[:2]) == (detector.id, (kept, "training engine 2"))
    assert list(copy.card.fingerprints.values()) == list(detector.card.fingerprints.values())
    text = (tmp_path / "copy" / DESCRIPTION).read_text("utf-8")
    assert not [name for name in (*others, *detector.card.sources) if f'"{name}"' in text]
