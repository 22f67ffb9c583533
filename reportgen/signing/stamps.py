"""RFC 3161 time stamps: an authority's word that a signature existed at some time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlsplit

from asn1crypto import cms, x509
from pyhanko.sign import general, timestamps
from pyhanko.sign.validation.generic_cms import validate_sig_integrity

from reportgen.errors import InputError
from reportgen.signing.certificates import name_of

LARGEST_STAMP = 12_000  # bytes kept free for one in each PDF; public authorities' take 4,000 to 8,000
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Stamp:
    """One that its certificate's key really made."""

    time: datetime
    chain: Sequence[x509.Certificate]  # the authority's own comes first
    imprint: bytes  # the SHA-256 of what was stamped

    @property
    def authority(self) -> str:
        return name_of(self.chain[0].subject)


def read_stamp(token: cms.ContentInfo) -> Stamp:
    signed = token["content"]
    (signer,) = signed["signer_infos"]
    certificates, content = general.extract_certificate_info(signed), signed["encap_content_info"]["content"]
    digest = hashlib.new(signer["digest_algorithm"]["algorithm"].native, bytes(content)).digest()
    if not all(validate_sig_integrity(signer, certificates.signer_cert, "tst_info", digest)):
        raise ValueError("its stamp is not validly signed")
    info, chain = content.parsed, [certificates.signer_cert, *certificates.other_certs]
    return Stamp(info["gen_time"].native, chain, info["message_imprint"]["hashed_message"].native)


class Authority(timestamps.HTTPTimeStamper):
    """Checks each stamp as it arrives, so that nothing is signed with one that would not verify."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("--timestamp-url must be an address that starts with http:// or https://.")
        super().__init__(url, timeout=_TIMEOUT_SECONDS)
        self._host = parts.hostname  # the whole address may hold a login

    async def async_timestamp(self, message_digest: bytes, md_algorithm: str) -> cms.ContentInfo:
        try:
            token = await super().async_timestamp(message_digest, md_algorithm)
            if read_stamp(token).imprint != message_digest:
                raise ValueError("it stamped something else")
            if len(token.dump()) > LARGEST_STAMP:
                raise ValueError(f"its stamp is larger than {LARGEST_STAMP:,} bytes")
        except Exception as error:  # the network's errors, and those of damaged ASN.1, which are of nearly every type
            cause = str(error.__cause__ or error).partition("\n")[0].partition(", url=")[0] or "it did not answer"
            raise InputError(f"The time-stamp authority at {self._host} gave no stamp: {cause}.") from error
        return token
