"""Judging certificates. Nothing is fetched, so revocation is never checked."""

import asyncio
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from asn1crypto import x509
from pyhanko.keys import load_certs_from_pemder_data
from pyhanko_certvalidator import CertificateValidator, ValidationContext, errors

from reportgen.errors import InputError

_FEWEST_BITS = {"rsa": 2048, "rsassa_pss": 2048, "ec": 256}
_PURPOSES = {
    "signing documents": {
        "2.5.29.37.0",  # any
        "1.3.6.1.5.5.7.3.3",  # code
        "1.3.6.1.5.5.7.3.4",  # mail
        "1.3.6.1.5.5.7.3.36",  # documents (RFC 9336), then Microsoft's and Adobe's names for the same
        "1.3.6.1.4.1.311.10.3.12",
        "1.2.840.113583.1.1.5",
    },
    "time stamps": {"1.3.6.1.5.5.7.3.8"},
}


class UnfitError(Exception):
    """Why a certificate is not to be used or believed. It completes a sentence about that certificate."""


def require_fit(certificate: x509.Certificate, *, stamps: bool = False) -> None:
    key, usage, named = certificate.public_key, certificate.key_usage_value, certificate.extended_key_usage_value
    if key.algorithm not in _FEWEST_BITS:
        raise UnfitError("has neither an RSA nor an ECDSA key, and PDF readers check no other kind")
    if key.bit_size < _FEWEST_BITS[key.algorithm]:
        raise UnfitError(f"has a weak key of {key.bit_size} bits; {_FEWEST_BITS[key.algorithm]} are needed")
    if usage is not None and not {"digital_signature", "non_repudiation"} & usage.native:
        raise UnfitError("is not for signing: its key usage does not allow it")
    purpose = "time stamps" if stamps else "signing documents"
    # A certificate that names no purpose may serve any, but for time stamps (RFC 3161).
    if (stamps or named is not None) and _PURPOSES[purpose].isdisjoint(each.dotted for each in named or ()):
        raise UnfitError(
            f"is not for {purpose}: its extended key usage is {', '.join(named.native if named else ['none'])}"
        )


def valid_until(
    chain: Sequence[x509.Certificate], roots: list[x509.Certificate], moment: datetime, *, stamps: bool = False
) -> datetime:
    """When the path from a chain's first certificate to a root expires. It must have been valid at that moment."""
    require_fit(chain[0], stamps=stamps)
    context = ValidationContext(trust_roots=roots, moment=moment, allow_fetching=False)
    try:
        path = wait_for(CertificateValidator(chain[0], chain, context).async_validate_path())
    except errors.PathBuildingError, errors.InvalidCertificateError:
        raise UnfitError("does not lead to a trusted one") from None
    except errors.ValidationError as error:
        raise UnfitError(f"is not valid: {error}") from None
    expiry: datetime = min(certificate.not_valid_after for certificate in [chain[0], *path.iter_certs(True)])
    return expiry


def read_trusted(path: Path) -> list[x509.Certificate]:
    try:
        roots = list(load_certs_from_pemder_data(path.read_bytes()))
        names = [name_of(root.subject) for root in roots]
    except OSError as error:
        raise InputError(f"Cannot read the trusted certificates {path}: {error.strerror}.") from None
    except ValueError, TypeError:
        names = []
    if not names:
        raise InputError(f"{path} holds no certificate in PEM or DER form.")
    return roots


def name_of(name: x509.Name) -> str:
    """Its values on one line, the most particular first: `Records Office, Example Air, ES`."""
    values = [str(part["value"].native) for level in reversed(name.chosen) for part in level]
    return " ".join(", ".join(values).split())


def wait_for[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs in a thread of its own because a notebook's thread already has an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()
