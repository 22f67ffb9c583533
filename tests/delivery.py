from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from reportgen import package, run
from tests.signing.keys import identity


@pytest.fixture(scope="session", autouse=True)
def no_secrets_or_shared_ledger(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SMTP_USER", "SMTP_PASSWORD", "SMTP_TOKEN", "KEY_PASSPHRASE"):
            patch.delenv(f"REPORTGEN_{name}", raising=False)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    """A signer under an intermediate authority, and the root that vouches for it."""
    folder = tmp_path_factory.mktemp("keys")
    root = identity("Test Root", authority=True)
    signer = identity("Test Signer", identity("Test Intermediate", root, authority=True), kind="rsa")
    return SimpleNamespace(root=root, key=signer.write_p12(folder / "key.p12"), ca=root.write_pem(folder / "CA.pem"))


@pytest.fixture(scope="session")
def signed(demo_run, pki, tmp_path_factory):
    return package(demo_run, tmp_path_factory.mktemp("signed") / "evidence.zip", sign=pki.key)


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """Two of the demo's engines, in Spanish, with one limit that passes, one that fails and one more."""
    folder = tmp_path_factory.mktemp("small")
    (folder / "limits.toml").write_text("max_not_assessed = 0\nmin_flags_kept_without_sensor = 1\nmin_recall = 0.1\n")
    options = {"engines": "SIM-101,SIM-102", "lang": "es", "format": "html", "limits": folder / "limits.toml"}
    return run(**options, jobs=1, out=folder / "run").folder


@pytest.fixture(scope="session")
def unsigned(small_run):
    with pytest.MonkeyPatch.context() as patch:
        skip_confirmation(patch)
        return package(small_run, small_run.parent / "evidence.zip")


@pytest.fixture
def unconfirmed(monkeypatch):
    skip_confirmation(monkeypatch)


def skip_confirmation(patch):
    """Packaging without the shap library's confirmation, which is most of its time."""
    patch.setattr("reportgen.evidence.packing.confirming", lambda _: nullcontext(lambda: None))
