"""Talking to a mail server: TLS first, and a fate for every message."""

import smtplib
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from reportgen.errors import InputError
from reportgen.mailing.addresses import ascii_domain
from reportgen.mailing.ledger import Fate
from reportgen.mailing.login import PASSWORD_VARIABLE, USER_VARIABLE, Login, login_from_environment

TIMEOUT_SECONDS = 60
FINAL_REPLY_SECONDS = 600  # RFC 5321 4.5.3.2.6: giving up sooner is what makes duplicates
_LONGEST_FIRST_ANSWER = 490
_DEFAULT_PORTS = {"smtp": 587, "smtps": 465}


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    implicit_tls: bool
    tls: ssl.SSLContext
    allow_clear_text: bool
    login: Login | None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def without_secrets(self, reply: str) -> str:
        return self.login.hidden_in(reply) if self.login else reply


@dataclass(frozen=True)
class Reply:
    fate: Fate
    text: str


class NoSessionError(Exception):
    """No message can be sent for now."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def parse_server(url: str, ca_file: Path | None, allow_clear_text: bool) -> Server:
    # The address is never repeated in an error, in case it holds a password.
    if "@" in url:
        raise InputError(f"Keep the login out of --smtp: set {USER_VARIABLE} and {PASSWORD_VARIABLE}.")
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
        host = ascii_domain(parts.hostname or "").encode("idna").decode()  # the codec refuses an empty label
    except ValueError, KeyError:
        host = ""
    if not host or parts.scheme not in _DEFAULT_PORTS or parts.path.strip("/") or parts.query:
        raise InputError("--smtp must be smtp://HOST:PORT (STARTTLS) or smtps://HOST:PORT (implicit TLS).")
    try:
        tls = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"Cannot read certificates from {ca_file}: {error.strerror}.") from None
    return Server(host, port, parts.scheme == "smtps", tls, allow_clear_text, login_from_environment())


class Session:
    """One connection, kept through refusals and waits, and opened again only when the server has ended it."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._client: smtplib.SMTP | None = None
        self._is_fresh = True  # no message is half begun, and there has been no wait

    def send(self, sender: str, recipient: str, message: bytes, before_leaving: Callable[[], None]) -> Reply:
        """`before_leaving` is called at the last moment when the message is certainly undelivered."""
        client = self._ready()
        self._is_fresh = False
        try:
            code, text = client.mail(sender, [f"SIZE={len(message)}"] if client.has_extn("size") else [])
            if code == 250:
                code, text = client.rcpt(recipient)
        except OSError as error:
            self.close()
            return Reply(Fate.DEFERRED, f"the connection was lost before sending: {error}")
        if code not in (250, 251):
            return _rejection(code, text)
        before_leaving()
        try:
            _set_timeout(client, FINAL_REPLY_SECONDS)
            code, text = client.data(message)
        except smtplib.SMTPDataError as error:
            return _rejection(error.smtp_code, error.smtp_error)
        except OSError as error:
            self.close()
            return Reply(Fate.UNKNOWN, f"the connection was lost before the server's reply: {error}")
        finally:
            _set_timeout(client, TIMEOUT_SECONDS)
        if 200 <= code < 300:
            self._is_fresh = True
            return Reply(Fate.ACCEPTED, _wording(code, text))
        return _rejection(code, text) if 400 <= code < 600 else Reply(Fate.UNKNOWN, _wording(code, text))

    def _ready(self) -> smtplib.SMTP:
        if self._client and not self._is_fresh:
            with suppress(OSError):
                if self._client.rset()[0] == 250:
                    return self._client
            self.close()
        self._client = self._client or _connect(self._server)
        return self._client

    def close(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.putcmd("quit")  # without waiting for the answer of a server that may be stuck
            self._client.close()
            self._client = None


def _connect(server: Server) -> smtplib.SMTP:
    try:
        if server.implicit_tls:
            client: smtplib.SMTP = smtplib.SMTP_SSL(
                server.host, server.port, timeout=TIMEOUT_SECONDS, context=server.tls
            )
        else:
            client = smtplib.SMTP(server.host, server.port, timeout=TIMEOUT_SECONDS)
        try:
            _secure(client, server)
            if server.login:
                _log_in(client, server.login)
        except BaseException:
            client.close()
            raise
    except ssl.SSLCertVerificationError as error:
        cause = f"the server's certificate is not trusted ({error.verify_message}); --smtp-ca names a private CA"
        raise NoSessionError(Reply(Fate.REFUSED, cause)) from None
    except smtplib.SMTPResponseException as error:
        raise NoSessionError(_rejection(error.smtp_code, error.smtp_error)) from None
    except OSError as error:
        is_lasting = isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError)
        fate = Fate.REFUSED if is_lasting else Fate.DEFERRED
        raise NoSessionError(Reply(fate, f"cannot connect to {server}: {error}")) from None
    return client


def _greet(client: smtplib.SMTP) -> None:
    """smtplib answers a busy server's 4xx with HELO, after which it seems to offer no STARTTLS."""
    code, text = client.ehlo()
    if code >= 500:
        code, text = client.helo()
    if code != 250:
        raise NoSessionError(_rejection(code, text))


def _secure(client: smtplib.SMTP, server: Server) -> None:
    _greet(client)
    if server.implicit_tls:
        return
    if client.has_extn("starttls"):
        client.starttls(context=server.tls)
        _greet(client)
    elif server.login:
        raise NoSessionError(Reply(Fate.REFUSED, "the server offers no STARTTLS, and a login never goes in clear text"))
    elif not server.allow_clear_text:
        raise NoSessionError(Reply(Fate.REFUSED, "the server offers no STARTTLS; --allow-clear-text sends without it"))


def _log_in(client: smtplib.SMTP, login: Login) -> None:
    offered = client.esmtp_features.get("auth", "").upper().split()
    mechanism = next((name for name in login.answers if name in offered), None)
    if mechanism is None:
        cause = f"the server offers no login by {' or '.join(login.answers)}, only by: {' '.join(offered) or 'nothing'}"
        raise NoSessionError(Reply(Fate.REFUSED, cause + login.advice(offered)))
    answers = list(login.answers[mechanism])
    # RFC 4954: the first answer may go with the command if the line stays short, which Microsoft's tokens do not.
    first = answers.pop(0) if mechanism != "LOGIN" and len(answers[0]) < _LONGEST_FIRST_ANSWER else ""
    code, text = client.docmd("AUTH", f"{mechanism} {first}".strip())
    for answer in (*answers, ""):  # XOAUTH2 gives its final refusal only after an empty line
        if code == 334:
            code, text = client.docmd(answer)
    if code not in (235, 503):
        refusal = _rejection(code, text)
        raise NoSessionError(Reply(refusal.fate, f"the login failed: {refusal.text}"))


def _set_timeout(client: smtplib.SMTP, seconds: float) -> None:
    if client.sock:
        client.sock.settimeout(seconds)


def _rejection(code: int, text: bytes | str) -> Reply:
    return Reply(Fate.REFUSED if code >= 500 else Fate.DEFERRED, _wording(code, text))


def _wording(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(words.split())}"
