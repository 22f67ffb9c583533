"""The user's key, and PAdES signatures made with it."""

import asyncio
import getpass
import io
import os
import sys
import warnings
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from asn1crypto import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, pkcs12
from cryptography.utils import CryptographyDeprecationWarning

from reportgen.errors import InputError

with warnings.catch_warnings():
    warnings.simplefilter("ignore", CryptographyDeprecationWarning)  # pyHanko imports DSA, which we never use
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign import fields, signers
    from pyhanko_certvalidator.registry import CertificateRegistry

PASSPHRASE_VARIABLE = "REPORTGEN_KEY_PASSPHRASE"
DIGEST = "sha256"

T = TypeVar("T")


class SigningKey(signers.Signer):
    """Keeps the key loaded: pyHanko's own signer parses and checks it again for every signature."""

    def __init__(
        self, key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey, certificates: list[x509.Certificate]
    ) -> None:
        super().__init__(signing_cert=certificates[0], cert_registry=CertificateRegistry.build(certificates))
        self._key = key
        self.certificates = certificates  # the signer's own comes first
        self.name = name_of(certificates[0].subject)
        # A PDF holds the signature in hexadecimal, in a space reserved beforehand.
        self._reserved = 2 * (sum(len(certificate.dump()) for certificate in certificates) + 3072)
        self.pdf_growth = self._reserved + 8192  # at most this many bytes are added to a PDF

    async def async_sign_raw(self, data: bytes, digest_algorithm: str, dry_run: bool = False) -> bytes:
        if isinstance(self._key, rsa.RSAPrivateKey):
            return self._key.sign(data, padding.PKCS1v15(), hashes.SHA256())
        return self._key.sign(data, ec.ECDSA(hashes.SHA256()))

    def sign_pdf(self, content: bytes) -> bytes:
        """The same bytes followed by an invisible signature, which keeps PDF/A and PDF/UA."""
        metadata = signers.PdfSignatureMetadata(
            field_name="Signature", md_algorithm=DIGEST, subfilter=fields.SigSeedSubFilter.PADES
        )
        signer = signers.PdfSigner(metadata, self)
        writer = IncrementalPdfFileWriter(io.BytesIO(content))
        signed = io.BytesIO()
        wait_for(signer.async_sign_pdf(writer, bytes_reserved=self._reserved, output=signed, chunk_size=1 << 18))
        return signed.getvalue()


def load_key(path: Path) -> SigningKey:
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
    if not may_sign(own):
        raise InputError(f"The certificate in {path} is not for signing: its key usage does not allow it.")
    return SigningKey(bundle.key, [own, *others])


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


def may_sign(certificate: x509.Certificate) -> bool:
    usage = certificate.key_usage_value
    return usage is None or bool({"digital_signature", "non_repudiation"} & usage.native)


def name_of(name: x509.Name) -> str:
    """Its values on one line, the most particular first: `Records Office, Example Air, ES`."""
    values = [str(part["value"].native) for level in reversed(name.chosen) for part in level]
    return " ".join(", ".join(values).split())


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs in a thread of its own because a notebook's thread already has an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()
