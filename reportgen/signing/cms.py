"""The detached CMS signature over a package's manifests: making it, reading it and judging its signer."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec
from asn1crypto import cms, core, x509
from pyhanko.sign import general, signers
from pyhanko.sign.validation.generic_cms import validate_sig_integrity
from pyhanko_certvalidator.registry import CertificateRegistry

from reportgen.signing.certificates import UnfitError, name_of, valid_until, wait_for
from reportgen.signing.keys import DIGEST, SigningKey, pss_mechanism
from reportgen.signing.stamps import Stamp, read_stamp

_log = logging.getLogger(__name__)
_STAMP = "signature_time_stamp_token"
_CLOCKS_DIFFER = timedelta(minutes=10)
# A signed attribute, which other tools ignore, under the arc that needs no registration (ITU-T X.667).
_CONTENTS_OID = "2.25.197302613482095817461530274469102837451"


@dataclass(frozen=True)
class _Contents:
    """With its own copy of the hashes, the signature can name a changed file after the manifests were rewritten."""

    files: dict[str, str]
    certificates: list[str]
    is_stamped: bool = False  # a stamp lies outside what is signed, so it could be taken off unnoticed


@dataclass(frozen=True)
class Seal:
    """A signature that its certificate's key really made."""

    files: dict[str, str]  # path in the bag → SHA-256 when it was signed
    signed_at: datetime  # by the signer's clock
    certificate: x509.Certificate
    chain: Sequence[x509.Certificate]  # from the signer's own
    stamp: Stamp | None

    @property
    def signer(self) -> str:
        return name_of(self.certificate.subject)

    def __str__(self) -> str:
        stamp = self.stamp and f"\n  Stamped on {_moment(self.stamp.time)} by {self.stamp.authority}"
        return (
            f"Signed by {self.signer}, on {_moment(self.signed_at)} by their clock.\n"
            f"  Certificate issued by {name_of(self.certificate.issuer)}\n"
            f"  Certificate SHA-256 {self.certificate.sha256.hex()}{stamp or ''}"
        )


def make_seal(key: SigningKey, tag_manifest: bytes, files: dict[str, str]) -> bytes:
    contents = msgspec.json.encode(_Contents(files, _fingerprints(key.certificates), key.authority is not None))
    values = {
        "content_type": "data",
        "message_digest": hashlib.sha256(tag_manifest).digest(),
        "signing_time": cms.Time({"utc_time": datetime.now(UTC)}),
        "signing_certificate_v2": general.as_signing_certificate_v2(key.certificates[0]),
        _CONTENTS_OID: core.OctetString(contents),
    }
    attributes = cms.CMSAttributes([{"type": kind, "values": [value]} for kind, value in values.items()])
    return bytes(wait_for(key.async_sign_prescribed_attributes(DIGEST, attributes, timestamper=key.authority)).dump())


def read_seal(encoded: bytes) -> Seal | None:
    """None if the signature or its stamp has changed, or any byte around them."""
    try:
        signed_data = cms.ContentInfo.load(encoded, strict=True)["content"]
        (signer,) = signed_data["signer_infos"]
        certificates = general.extract_certificate_info(signed_data)
        own, chain = certificates.signer_cert, [certificates.signer_cert, *certificates.other_certs]
        attributes, signature = signer["signed_attrs"], signer["signature"].native
        values = {attribute["type"].native: attribute["values"][0].native for attribute in attributes}
        _, is_genuine = validate_sig_integrity(signer, own, "data", actual_digest=values["message_digest"])
        contents = msgspec.json.decode(values[_CONTENTS_OID], type=_Contents)
        token = general.find_unique_cms_attribute(signer["unsigned_attrs"], _STAMP) if contents.is_stamped else None
        stamp = None if token is None else read_stamp(token)
        seal = Seal(contents.files, values["signing_time"], own, chain, stamp)
        _ = [certificate.native for certificate in (*chain, *(stamp.chain if stamp else ()))]  # the parser is lazy
    except Exception:  # damaged ASN.1 raises errors of nearly every type, so only its parsing is in this block
        _log.debug("The signature cannot be read", exc_info=True)
        return None
    if not is_genuine or _fingerprints(chain) != contents.certificates:
        return None
    # CMS leaves its wrapping unsigned, so that is rebuilt from what is signed, and compared.
    copier = signers.ExternalSigner(own, CertificateRegistry.build(chain), signature, pss_mechanism(own))
    copy = wait_for(copier.async_sign_prescribed_attributes(DIGEST, attributes.untag()))
    if stamp:
        copy["content"]["signer_infos"][0]["unsigned_attrs"] = [{"type": _STAMP, "values": [token]}]
    is_own_stamp = stamp is None or stamp.imprint == hashlib.sha256(signature).digest()
    return seal if is_own_stamp and copy.dump() == encoded else None


def vouch(seal: Seal, roots: list[x509.Certificate]) -> tuple[bool, str]:
    """Whether the roots vouch for the signer at the time of signing, and the verdict in words."""
    now = datetime.now(UTC)
    moment, witness, remarks = seal.signed_at, "for which there is only the signer's word", []
    if stamp := seal.stamp:
        try:
            stamp_expiry = valid_until(stamp.chain, roots, stamp.time, stamps=True)
        except UnfitError as error:
            remarks.append(f"The time stamp was not used: its authority's certificate {error}.")
        else:
            moment, witness = stamp.time, "as the time stamp shows"
            remarks.append("The signer was judged at the stamped time, since they vouch for its authority too.")
            if stamp_expiry < now:
                remarks.append(f"That authority's own certificate chain expired on {stamp_expiry:%Y-%m-%d}.")
    if (latest := max(moment, seal.signed_at)) > now + _CLOCKS_DIFFER:
        return False, f"the time of signing, {_moment(latest)}, is in the future."
    try:
        expiry = valid_until(seal.chain, roots, moment)
    except UnfitError as error:
        return False, f"the signer's certificate {error}."
    if expiry < now:
        remarks.append(
            f"The certificate chain expired on {expiry:%Y-%m-%d}. It was valid at the time of signing, {witness}."
        )
    return True, "\n  ".join(["the trusted certificates vouch for the signer. Revocation was not checked.", *remarks])


def _moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _fingerprints(certificates: Iterable[x509.Certificate]) -> list[str]:
    return sorted(certificate.sha256.hex() for certificate in certificates)
