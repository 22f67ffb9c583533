import asyncio
import io
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.errors import InputError
from reportgen.signing import cms as sealing
from reportgen.signing.cms import make_seal, read_seal, read_trusted, vouch
from reportgen.signing.keys import PASSPHRASE_VARIABLE, load_key
from tests.signing.keys import identity


@pytest.fixture(scope="module")
def encoded(pki):
    return make_seal(load_key(pki.key), b"manifest", {"file": "hash"})


def test_a_passphrase_comes_from_the_environment_or_a_prompt(tmp_path, monkeypatch):
    key = identity("Locked").write_p12(tmp_path / "key.p12", "señal")
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with pytest.raises(InputError, match=PASSPHRASE_VARIABLE):
        load_key(key)
    monkeypatch.setattr("sys.stdin", type("Terminal", (), {"isatty": lambda _: True})())
    monkeypatch.setattr("getpass.getpass", lambda _: "señal")
    assert "Locked" in load_key(key).name
    monkeypatch.setenv(PASSPHRASE_VARIABLE, "mistyped")
    with pytest.raises(InputError, match="does not open"):
        load_key(key)
    monkeypatch.setenv(PASSPHRASE_VARIABLE, "señal")
    assert "Locked" in load_key(key).name


def test_a_key_without_a_passphrase_ignores_one(pki, monkeypatch):
    monkeypatch.setenv(PASSPHRASE_VARIABLE, "for another key")
    assert "Test Signer" in load_key(pki.key).name


@pytest.mark.parametrize(
    ("options", "cause"), [({"days": (-9, -1)}, "expired"), ({"days": (1, 9)}, "not yet"), ({"signs": False}, "usage")]
)
def test_a_certificate_that_cannot_sign_is_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        load_key(identity("Unfit", **options).write_p12(tmp_path / "key.p12"))


def test_the_wrong_kind_of_file_is_named(pki):
    with pytest.raises(InputError, match="not a PKCS#12"):
        load_key(pki.ca)
    with pytest.raises(InputError, match="no certificate"):
        read_trusted(pki.key)


@settings(max_examples=200)
@given(st.data())
def test_no_bit_of_the_signature_file_can_change(encoded, data):
    altered = bytearray(encoded)
    altered[data.draw(st.integers(0, len(encoded) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    assert read_seal(bytes(altered)) is None


def test_an_authority_of_the_same_name_does_not_vouch(encoded, pki, tmp_path):
    namesake = identity("Test Root", authority=True).write_pem(tmp_path / "other.pem")
    assert vouch(read_seal(encoded), read_trusted(pki.ca))[0]
    assert not vouch(read_seal(encoded), read_trusted(namesake))[0]


def test_a_signers_certificate_cannot_issue_others(pki, tmp_path):
    key = load_key(identity("Issued", identity("Signer", pki.root)).write_p12(tmp_path / "key.p12"))
    assert not vouch(read_seal(make_seal(key, b"", {})), read_trusted(pki.ca))[0]


def test_a_certificate_counts_as_it_was_when_it_signed(pki, tmp_path, monkeypatch):
    key = load_key(identity("Short-lived", pki.root, days=(-1, 1)).write_p12(tmp_path / "key.p12"))
    in_time = read_seal(make_seal(key, b"", {}))
    later = datetime.now(UTC) + timedelta(days=30)
    monkeypatch.setattr(sealing, "datetime", type("Later", (), {"now": lambda _: later}))
    trusted, verdict = vouch(in_time, read_trusted(pki.ca))
    assert trusted and "expired on" in verdict and "signer's word" in verdict
    assert not vouch(read_seal(make_seal(key, b"", {})), read_trusted(pki.ca))[0]


def test_signs_inside_a_notebooks_event_loop(pki):
    async def cell():
        return read_seal(make_seal(load_key(pki.key), b"", {"a": "b"}))

    assert asyncio.run(cell()).files == {"a": "b"}
