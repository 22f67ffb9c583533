"""The user's key, and PAdES signatures made with it."""

import getpass
import io
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

from asn1crypto import algos, x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, pkcs12
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers
from pyhanko_certvalidator.registry import CertificateRegistry

from reportgen.errors import InputError
from reportgen.signing.certificates import UnfitError, name_of, require_fit, wait_for
from reportgen.signing.stamps import LARGEST_STAMP, Authority

PASSPHRASE_VARIABLE = "REPORTGEN_KEY_PASSPHRASE"
DIGEST = "sha256"
_PSS = {
    "hash_algorithm": {"algorithm": DIGEST},
    "mask_gen_algorithm": {"algorithm": "mgf1", "parameters": {"algorithm": DIGEST}},
    "salt_length": 32,
}


class SigningKey(signers.Signer):
    """Keeps the key loaded: pyHanko's own signer parses and checks it again for every signature."""

    def __init__(
        self,
        key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey,
        certificates: list[x509.Certificate],
        authority: Authority | None = None,
    ) -> None:
        own, registry = certificates[0], CertificateRegistry.build(certificates)
        super().__init__(signing_cert=own, cert_registry=registry, signature_mechanism=pss_mechanism(own))
        self._key = key
        self.certificates = certificates  # the signer's own comes first
        self.authority = authority
        self.name = name_of(own.subject)
        # A PDF holds the signature in hexadecimal, in a space reserved beforehand.
        size = sum(len(certificate.dump()) for certificate in certificates) + 3072 + (LARGEST_STAMP if authority else 0)
        self._reserved = 2 * size
        self.pdf_growth = self._reserved + 8192  # at most this many bytes are added to a PDF

    async def async_sign_raw(self, data: bytes, digest_algorithm: str, dry_run: bool = False) -> bytes:
        if isinstance(self._key, ec.EllipticCurvePrivateKey):
            return self._key.sign(data, ec.ECDSA(hashes.SHA256()))
        pss = padding.PSS(padding.MGF1(hashes.SHA256()), padding.PSS.DIGEST_LENGTH)
        return self._key.sign(data, pss if self.signature_mechanism else padding.PKCS1v15(), hashes.SHA256())

    def sign_pdf(self, content: bytes) -> bytes:
        """The same bytes followed by an invisible signature, which keeps PDF/A and PDF/UA."""
        metadata = signers.PdfSignatureMetadata(
            field_name="Signature", md_algorithm=DIGEST, subfilter=fields.SigSeedSubFilter.PADES
        )
        signer = signers.PdfSigner(metadata, self, timestamper=self.authority)
        writer = IncrementalPdfFileWriter(io.BytesIO(content))
        signed = io.BytesIO()
        wait_for(signer.async_sign_pdf(writer, bytes_reserved=self._reserved, output=signed, chunk_size=1 << 18))
        return signed.getvalue()


def pss_mechanism(certificate: x509.Certificate) -> algos.SignedDigestAlgorithm | None:
    """For a key that may sign only by RSA-PSS. pyHanko knows what the other kinds use."""
    is_pss = certificate.public_key.algorithm == "rsassa_pss"
    return algos.SignedDigestAlgorithm({"algorithm": "rsassa_pss", "parameters": _PSS}) if is_pss else None


def load_key(path: Path, timestamp_url: str | None = None) -> SigningKey:
    authority = None if timestamp_url is None else Authority(timestamp_url)
    bundle = _unlock(path)
    if bundle.key is None or bundle.cert is None:
        raise InputError(f"{path} must hold a private key and its certificate.")
    if not isinstance(bundle.key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise InputError(f"{path} must hold an RSA or ECDSA key: PDF readers check no other kind.")
    chain = [bundle.cert, *bundle.additional_certs]
    encoded = dict.fromkeys(entry.certificate.public_bytes(Encoding.DER) for entry in chain)
    own, *others = (x509.Certificate.load(der) for der in encoded)
    if not own.not_valid_before <= datetime.now(UTC) <= own.not_valid_after:
        raise InputError(
            f"The certificate in {path} is expired or not yet valid: it runs from "
            f"{own.not_valid_before:%Y-%m-%d} to {own.not_valid_after:%Y-%m-%d}."
        )
    try:
        require_fit(own)
    except UnfitError as error:
        raise InputError(f"The certificate in {path} {error}.") from None
    if (pss := pss_mechanism(own)) and own.public_key["algorithm"]["parameters"].native not in (
        None,
        pss["parameters"].native,
    ):
        raise InputError(f"The RSA-PSS key in {path} is limited to other parameters than SHA-256 with a 32-byte salt.")
    return SigningKey(bundle.key, [own, *others], authority)


def _unlock(path: Path) -> pkcs12.PKCS12KeyAndCertificates:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the key {path}: {error.strerror}.") from None
    try:
        return pkcs12.load_pkcs12(content, None)
    except ValueError as error:
        if "password" not in str(error):
            raise InputError(f"{path} is not a PKCS#12 (.p12 or .pfx) file.") from None
    passphrase = os.environ.get(PASSPHRASE_VARIABLE)
    if passphrase is None:
        if not sys.stdin.isatty():
            raise InputError(f"{path} needs a passphrase: set {PASSPHRASE_VARIABLE}, or run this in a terminal.")
        passphrase = getpass.getpass(f"Passphrase for {path.name}: ")
    try:
        return pkcs12.load_pkcs12(content, os.fsencode(passphrase))
    except ValueError:
        raise InputError(f"The passphrase does not open {path}.") from None
