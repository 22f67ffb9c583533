"""The detached CMS signature over a package's manifests: making it, reading it and judging its signer."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from asn1crypto import cms, core, x509

from reportgen.errors import InputError
from reportgen.signing.keys import DIGEST, SigningKey, may_sign, name_of, wait_for

# isort: split
# `signing` has imported pyHanko without its deprecation warning.
from pyhanko.keys import load_certs_from_pemder_data
from pyhanko.sign import general, signers
from pyhanko.sign.validation.generic_cms import validate_sig_integrity
from pyhanko_certvalidator import CertificateValidator, ValidationContext, errors
from pyhanko_certvalidator.registry import CertificateRegistry

# A signed attribute, which other tools ignore, under the arc that needs no registration (ITU-T X.667).
_CONTENTS_OID = "2.25.197302613482095817461530274469102837451"


@dataclass(frozen=True)
class _Contents:
    """With its own copy of the hashes, the signature can name a changed file after the manifests were rewritten."""

    files: dict[str, str]
    certificates: list[str]


@dataclass(frozen=True)
class Seal:
    """A signature that its certificate's key really made."""

    files: dict[str, str]  # path in the bag → SHA-256 when it was signed
    signed_at: datetime  # by the signer's clock
    certificate: x509.Certificate
    chain: Sequence[x509.Certificate]

    @property
    def signer(self) -> str:
        return name_of(self.certificate.subject)

    def __str__(self) -> str:
        return (
            f"Signed by {self.signer}, on {self.signed_at:%Y-%m-%d %H:%M} UTC by their clock.\n"
            f"  Certificate issued by {name_of(self.certificate.issuer)}\n"
            f"  Certificate SHA-256 {self.certificate.sha256.hex()}"
        )


def make_seal(key: SigningKey, tag_manifest: bytes, files: dict[str, str]) -> bytes:
    contents = msgspec.json.encode(_Contents(files, _fingerprints(key.certificates)))
    values = {
        "content_type": "data",
        "message_digest": hashlib.sha256(tag_manifest).digest(),
        "signing_time": cms.Time({"utc_time": datetime.now(UTC)}),
        "signing_certificate_v2": general.as_signing_certificate_v2(key.certificates[0]),
        _CONTENTS_OID: core.OctetString(contents),
    }
    return _envelope(key, cms.CMSAttributes([{"type": kind, "values": [value]} for kind, value in values.items()]))


def read_seal(encoded: bytes) -> Seal | None:
    """None if any byte of the signature file has changed."""
    try:
        signed_data = cms.ContentInfo.load(encoded, strict=True)["content"]
        (signer,) = signed_data["signer_infos"]
        certificates = general.extract_certificate_info(signed_data)
        own, chain = certificates.signer_cert, [certificates.signer_cert, *certificates.other_certs]
        attributes = signer["signed_attrs"]
        values = {attribute["type"].native: attribute["values"][0].native for attribute in attributes}
        _, is_genuine = validate_sig_integrity(signer, own, "data", actual_digest=values["message_digest"])
        contents = msgspec.json.decode(values[_CONTENTS_OID], type=_Contents)
        # CMS leaves its wrapping and certificates unsigned, so they are rebuilt from what is signed and compared.
        copier = signers.ExternalSigner(own, CertificateRegistry.build(chain), signer["signature"].native)
        is_whole = _fingerprints(chain) == contents.certificates and _envelope(copier, attributes) == encoded
        seal = Seal(contents.files, values["signing_time"], own, chain)
        str(seal)  # the parser is lazy
    except Exception:  # damaged ASN.1 raises errors of nearly every type
        return None
    return seal if is_genuine and is_whole else None


def read_trusted(path: Path) -> list[x509.Certificate]:
    try:
        roots = list(load_certs_from_pemder_data(path.read_bytes()))
        names = [name_of(root.subject) for root in roots]
    except OSError as error:
        raise InputError(f"Cannot read the trusted certificates {path}: {error.strerror}.") from None
    except (ValueError, TypeError):
        names = []
    if not names:
        raise InputError(f"{path} holds no certificate in PEM or DER form.")
    return roots


def vouch(seal: Seal, roots: list[x509.Certificate]) -> tuple[bool, str]:
    """Whether the roots vouch for the signer at the time of signing, and the verdict in words. Nothing is fetched."""
    if not may_sign(seal.certificate):
        return False, "the certificate's key usage does not allow signing."
    context = ValidationContext(trust_roots=roots, moment=seal.signed_at, allow_fetching=False)
    try:
        path = wait_for(CertificateValidator(seal.certificate, seal.chain, context).async_validate_path())
    except (errors.PathBuildingError, errors.InvalidCertificateError):
        return False, "the signer's certificate does not lead to a trusted one."
    except errors.ValidationError as error:
        return False, f"{error}."
    verdict = "the trusted certificates vouch for the signer. Revocation was not checked."
    expiry = min(certificate.not_valid_after for certificate in [seal.certificate, *path.iter_certs(True)])
    if expiry < datetime.now(UTC):
        verdict += (
            f"\n  The certificate chain expired on {expiry:%Y-%m-%d}. It was valid at the time of signing, "
            "for which there is only the signer's word."
        )
    return True, verdict


def _envelope(signer: signers.Signer, attributes: cms.CMSAttributes) -> bytes:
    return bytes(wait_for(signer.async_sign_prescribed_attributes(DIGEST, attributes.untag())).dump())


def _fingerprints(certificates: Iterable[x509.Certificate]) -> list[str]:
    return sorted(certificate.sha256.hex() for certificate in certificates)
