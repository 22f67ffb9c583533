"""Dividing documents among messages, and making standard messages of them."""

import hashlib
from collections.abc import Mapping, Sequence
from email import policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formataddr

import msgspec

from reportgen import clock
from reportgen.errors import InputError
from reportgen.mailing.addresses import header_text, mailbox
from reportgen.mailing.body import Body

_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_LONGEST_NAME = 100  # characters; these two keep a header within the 998 bytes of an SMTP line
_LONGEST_PLAIN_SUBJECT = 900
_MEDIA_TYPES = {"pdf": ("application", "pdf"), "html": ("text", "html")}


def encoded_size(size: int) -> int:
    """Base64 turns each 57 bytes into a line of 78."""
    return -(-size // 57) * 78


def split(sizes: Mapping[str, int], overhead: int, limit: int) -> list[list[str]]:
    """The named items, in order, in as few consecutive messages as fit the limit; at least one message."""
    parts: list[list[str]] = [[]]
    used = overhead
    for name, size in sizes.items():
        if overhead + size > limit:
            raise too_large(name, overhead + size, limit)
        if used + size > limit:
            parts.append([])
            used = overhead
        parts[-1].append(name)
        used += size
    return parts


def too_large(what: str, size: int, limit: int) -> InputError:
    return InputError(
        f"{what} needs a message of {-(-size // 10**4) / 100:g} MB once encoded, and the limit is "
        f"{limit / 10**6:g} MB. Raise --max-size if your servers allow it."
    )


def message_id(sender: Address, recipient: Address, *content: object) -> str:
    """The same for the same content between the same people, so that mail systems can drop a second copy."""
    digest = hashlib.sha256(msgspec.json.encode([mailbox(sender), mailbox(recipient), content])).hexdigest()
    return f"<{digest[:32]}@{sender.domain}>"


def compose(
    sender: Address, recipient: Address, identifier: str, body: Body, attachments: Sequence[tuple[str, bytes]]
) -> bytes:
    message = EmailMessage(_POLICY)
    # EmailMessage's own folding adds spaces between accented words and can drop the quotes around a name.
    message.set_raw("From", _encoded_address(sender))
    message.set_raw("To", _encoded_address(recipient))
    message.set_raw("Subject", _encoded_subject(header_text(body.subject)))
    message.set_raw("Message-ID", identifier)
    message["Date"] = clock.now()
    message["Auto-Submitted"] = "auto-generated"
    # Named boundaries make the bytes repeatable. Neither encoding used here can produce "=_".
    token = identifier[1:17]
    message.set_content(body.text, cte="quoted-printable")
    message.add_alternative(body.html, subtype="html", cte="quoted-printable")
    message.set_boundary(f"=_body_{token}")
    for name, content in attachments:
        kind, subtype = _MEDIA_TYPES[name.rpartition(".")[2]]
        message.add_attachment(content, kind, subtype, filename=name)
    if attachments:
        message.set_boundary(f"=_mail_{token}")
    message["Content-Language"] = body.language
    return message.as_bytes()


def _encoded_address(address: Address) -> str:
    return formataddr((header_text(address.display_name)[:_LONGEST_NAME], address.addr_spec))


def _encoded_subject(subject: str) -> str:
    is_plain = subject.isascii() and len(subject) < _LONGEST_PLAIN_SUBJECT
    return subject if is_plain else Header(subject, "utf-8", header_name="Subject").encode()
