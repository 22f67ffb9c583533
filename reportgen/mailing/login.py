"""The mail server's login, which comes from the environment and reaches no output."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from reportgen.errors import InputError

USER_VARIABLE = "REPORTGEN_SMTP_USER"
PASSWORD_VARIABLE = "REPORTGEN_SMTP_PASSWORD"
TOKEN_VARIABLE = "REPORTGEN_SMTP_TOKEN"


@dataclass(frozen=True)
class Login:
    user: str
    secret: str = field(repr=False)
    is_token: bool

    @property
    def answers(self) -> dict[str, tuple[str, ...]]:
        """What to tell the server under each mechanism, the preferred one first. smtplib's own stop at ASCII."""
        if self.is_token:
            return {"XOAUTH2": (_encoded(f"user={self.user}\1auth=Bearer {self.secret}\1\1"),)}
        return {
            "PLAIN": (_encoded(f"\0{self.user}\0{self.secret}"),),
            "LOGIN": (_encoded(self.user), _encoded(self.secret)),
        }

    def advice(self, offered: Sequence[str]) -> str:
        return f"; set {TOKEN_VARIABLE}" if "XOAUTH2" in offered else ""

    def hidden_in(self, reply: str) -> str:
        """A server may repeat what it was sent."""
        for form in (*(answers[-1] for answers in self.answers.values()), " ".join(self.secret.split()) or self.secret):
            reply = reply.replace(form, "[token]" if self.is_token else "[password]")
        return reply


def login_from_environment() -> Login | None:
    user, password, token = (os.environ.get(name, "") for name in (USER_VARIABLE, PASSWORD_VARIABLE, TOKEN_VARIABLE))
    secret = token.strip() or password
    if bool(user) != bool(secret):
        raise InputError(f"Set both {USER_VARIABLE} and one of {PASSWORD_VARIABLE} and {TOKEN_VARIABLE}, or none.")
    return Login(user, secret, bool(token.strip())) if user else None


def _encoded(text: str) -> str:
    return base64.b64encode(os.fsencode(text)).decode()
