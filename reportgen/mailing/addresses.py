"""Mail addresses and other text that goes into headers."""

import re
from email import policy
from email.errors import MessageError, ObsoleteHeaderDefect
from email.headerregistry import Address

import idna

from reportgen.errors import InputError

_LOCAL_PART = re.compile(r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+(\.[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+)*")
_DOMAIN = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)*")


def header_text(text: str) -> str:
    """One line, with no encoded word that the mail library would turn back into a line break."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(printable.replace("=?", "= ?").split())


def ascii_domain(domain: str) -> str:
    """By IDNA 2008. Python's own codec follows the 2003 rules, which turn straße.example into another domain."""
    return domain.lower() if domain.isascii() else idna.encode(domain, uts46=True).decode()


def parse_addresses(text: str) -> list[Address]:
    """Addresses such as `ops@example.org` or `Ops <ops@example.org>`, separated by commas or semicolons."""
    problem = InputError(f"{text!r} is not a mail address such as ops@example.org or Ops <ops@example.org>.")
    listed = re.sub(r';(?=([^"]*"[^"]*")*[^"]*$)', ",", header_text(text)).strip(", ")
    try:
        header = policy.default.header_factory("To", listed)
        if any(not isinstance(defect, ObsoleteHeaderDefect) for defect in header.defects):
            raise problem
        addresses = [
            Address(header_text(found.display_name), found.username, ascii_domain(found.domain))
            for found in header.addresses
        ]
    except MessageError, ValueError, IndexError, AttributeError, TypeError:  # what the parser raises on nonsense
        raise problem from None
    if not addresses or not all(_LOCAL_PART.fullmatch(a.username) and _DOMAIN.fullmatch(a.domain) for a in addresses):
        raise problem
    return addresses


def mailbox(address: Address) -> str:
    """What decides whether two addresses are one person's."""
    return address.addr_spec.lower()
