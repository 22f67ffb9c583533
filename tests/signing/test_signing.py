import asyncio
import io
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from asn1crypto import cms
from cryptography.x509 import ExtendedKeyUsageOID as Purpose
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.errors import InputError
from reportgen.signing import cms as sealing
from reportgen.signing.certificates import read_trusted
from reportgen.signing.cms import make_seal, read_seal, vouch
from reportgen.signing.keys import PASSPHRASE_VARIABLE, SigningKey, load_key
from reportgen.signing.stamps import Authority
from tests import outside
from tests.signing.authority import stamping
from tests.signing.keys import identity


def set_clock(monkeypatch, days):
    monkeypatch.setattr(sealing, "datetime", type("Clock", (), {"now": lambda _: datetime.now(UTC) + timedelta(days)}))


def sealed(signer, url=None):
    """Without the checks that loading a key makes."""
    return make_seal(SigningKey(signer.key, signer.certificates, url and Authority(url)), b"", {})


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
    set_clock(monkeypatch, 30)
    trusted, verdict = vouch(in_time, read_trusted(pki.ca))
    assert trusted and "expired on" in verdict and "signer's word" in verdict
    assert not vouch(read_seal(make_seal(key, b"", {})), read_trusted(pki.ca))[0]


def test_signs_inside_a_notebooks_event_loop(pki):
    async def cell():
        return read_seal(make_seal(load_key(pki.key), b"", {"a": "b"}))

    assert asyncio.run(cell()).files == {"a": "b"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"kind": "rsa", "bits": 1024}, "weak key of 1024 bits"), ({"purposes": [Purpose.SERVER_AUTH]}, "server_auth")],
)
def test_a_weak_key_or_one_for_servers_neither_signs_nor_is_trusted(pki, tmp_path, options, cause):
    signer = identity("Unfit", pki.root, **options)
    with pytest.raises(InputError, match=cause):
        load_key(signer.write_p12(tmp_path / "key.p12"))
    trusted, verdict = vouch(read_seal(sealed(signer)), read_trusted(pki.ca))
    assert not trusted and cause in verdict


def test_a_certificate_for_mail_and_logins_is_trusted(pki):
    signer = identity("Person", pki.root, purposes=[Purpose.CLIENT_AUTH, Purpose.EMAIL_PROTECTION])
    assert vouch(read_seal(sealed(signer)), read_trusted(pki.ca))[0]


def test_a_weak_authority_vouches_for_nobody(pki):
    signer = identity("Strong", identity("Weak", pki.root, authority=True, kind="rsa", bits=1024))
    assert not vouch(read_seal(sealed(signer)), read_trusted(pki.ca))[0]


def test_a_signing_time_in_the_future_is_not_trusted(pki, monkeypatch):
    set_clock(monkeypatch, 2)
    seal = read_seal(sealed(identity("Early", pki.root)))
    set_clock(monkeypatch, 0)
    trusted, verdict = vouch(seal, read_trusted(pki.ca))
    assert not trusted and "in the future" in verdict


def test_an_rsa_pss_key_signs(tmp_path):
    def openssl(words):
        subprocess.run([outside.program("openssl"), *words.split()], cwd=tmp_path, check=True, capture_output=True)

    def key_with(options):
        openssl(f"req -x509 -newkey rsa-pss {options} -nodes -subj /CN=PSS -keyout key.pem -out CA.pem")
        openssl("pkcs12 -export -inkey key.pem -in CA.pem -passout pass: -out key.p12")
        return load_key(tmp_path / "key.p12")

    seal = make_seal(key_with(""), b"manifest", {})
    assert vouch(read_seal(seal), read_trusted(tmp_path / "CA.pem"))[0]
    (tmp_path / "seal").write_bytes(seal)
    (tmp_path / "content").write_bytes(b"manifest")
    openssl("cms -verify -binary -inform DER -in seal -content content -CAfile CA.pem -purpose any")
    with pytest.raises(InputError, match="other parameters"):
        key_with("-pkeyopt rsa_pss_keygen_md:sha512")


def test_a_trusted_stamp_shows_that_an_expired_certificate_signed_in_time(pki, monkeypatch):
    with stamping(pki.root) as url:
        seal = read_seal(sealed(identity("Short-lived", pki.root, days=(-1, 1)), url))
    set_clock(monkeypatch, 30)
    trusted, verdict = vouch(seal, read_trusted(pki.ca))
    assert trusted and "as the time stamp shows" in verdict and "by Test Clock" in str(seal)


def test_a_trusted_stamp_overrules_a_clock_that_was_set_back(pki, monkeypatch):
    set_clock(monkeypatch, -20)
    with stamping(pki.root) as url:
        seal = read_seal(sealed(identity("Expired", pki.root, days=(-30, -10)), url))
    set_clock(monkeypatch, 0)
    trusted, verdict = vouch(seal, read_trusted(pki.ca))
    assert not trusted and "expired" in verdict


@pytest.mark.parametrize("fault", ["stranger", "purpose"])
def test_the_stamp_of_an_untrusted_authority_saves_nothing(pki, fault):
    root = identity("Other", authority=True) if fault == "stranger" else pki.root
    with stamping(
        root, time=datetime.now(UTC) - timedelta(20), **{"purposes": ()} if fault == "purpose" else {}
    ) as url:
        expired, current = (read_seal(sealed(identity("S", pki.root, days=(-30, last)), url)) for last in (-10, 10))
    assert not vouch(expired, read_trusted(pki.ca))[0]
    trusted, verdict = vouch(current, read_trusted(pki.ca))
    assert trusted and "time stamp was not used" in verdict


def test_a_stamp_cannot_be_removed_or_borrowed(pki):
    with stamping(pki.root) as url:
        one, other = (cms.ContentInfo.load(sealed(identity("S", pki.root), url)) for _ in range(2))
    assert read_seal(one.dump())
    for attributes in (other["content"]["signer_infos"][0]["unsigned_attrs"], None):
        one["content"]["signer_infos"][0]["unsigned_attrs"] = attributes
        assert read_seal(one.dump()) is None


@pytest.mark.parametrize("spoil", [lambda _: b"<html>", lambda reply: reply[:-1] + bytes([reply[-1] ^ 1])])
def test_an_authority_that_gives_no_good_stamp_is_named(pki, spoil):
    with stamping(pki.root, spoil=spoil) as url, pytest.raises(InputError, match=r"127\.0\.0\.1 gave no stamp"):
        make_seal(load_key(pki.key, url), b"", {})
    with pytest.raises(InputError, match="http://"):
        load_key(pki.key, "clock.example.org")
