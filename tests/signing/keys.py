"""Certificates and PKCS#12 files made for the tests."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from asn1crypto.x509 import Certificate
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12


@dataclass
class Identity:
    key: object
    certificate: x509.Certificate
    chain: list

    @property
    def certificates(self):
        return [
            Certificate.load(each.public_bytes(serialization.Encoding.DER)) for each in (self.certificate, *self.chain)
        ]

    def write_pem(self, path):
        path.write_bytes(self.certificate.public_bytes(serialization.Encoding.PEM))
        return path

    def write_p12(self, path, passphrase=None):
        lock = serialization.BestAvailableEncryption(passphrase.encode()) if passphrase else None
        path.write_bytes(
            pkcs12.serialize_key_and_certificates(
                b"test", self.key, self.certificate, self.chain, lock or serialization.NoEncryption()
            )
        )
        return path


def identity(name, issuer=None, *, authority=False, kind="ec", days=(-400, 400), signs=True, bits=2048, purposes=()):
    key = rsa.generate_private_key(65537, bits) if kind == "rsa" else ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    usage = x509.KeyUsage(signs and not authority, False, not signs, False, False, authority, authority, False, False)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime.now(UTC) + timedelta(days[0]))
        .not_valid_after(datetime.now(UTC) + timedelta(days[1]))
        .add_extension(x509.BasicConstraints(authority, None), critical=True)
        .add_extension(usage, critical=True)
    )
    if purposes:
        builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), critical=True)
    certificate = builder.sign(issuer.key if issuer else key, hashes.SHA256())
    return Identity(key, certificate, [issuer.certificate, *issuer.chain] if issuer else [])
