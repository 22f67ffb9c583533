"""Dividing documents among messages, and making standard messages of them."""

import hashlib
from collections.abc import Mapping, Sequence
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage

import msgspec

from reportgen import clock
from reportgen.deliver.addresses import header_text, mailbox
from reportgen.errors import InputError
from reportgen.render.mail import Body

_POLICY = policy.SMTP.clone(cte_type="7bit")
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
    message["From"] = sender
    message["To"] = recipient
    message["Subject"] = header_text(body.subject)
    message["Date"] = clock.now()
    message["Message-ID"] = identifier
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
    # Folding a long Message-ID would turn it into encoded words.
    return message.as_bytes(policy=_POLICY.clone(max_line_length=max(78, len(identifier) + 13)))
