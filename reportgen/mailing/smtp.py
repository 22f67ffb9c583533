"""Talking to a mail server: TLS first, and a fate for every message."""

import base64
import os
import smtplib
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from reportgen.errors import InputError
from reportgen.mailing.ledger import Fate

USER_VARIABLE = "REPORTGEN_SMTP_USER"
PASSWORD_VARIABLE = "REPORTGEN_SMTP_PASSWORD"
TIMEOUT_SECONDS = 60
FINAL_REPLY_SECONDS = 600  # RFC 5321 4.5.3.2.6: giving up sooner is what makes duplicates
_DEFAULT_PORTS = {"smtp": 587, "smtps": 465}


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    implicit_tls: bool
    tls: ssl.SSLContext
    allow_clear_text: bool
    login: tuple[str, str] | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def without_secrets(self, reply: str) -> str:
        return reply.replace(self.login[1], "[password]") if self.login else reply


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
        host = (parts.hostname or "").encode("idna").decode()
    except (ValueError, KeyError):
        host = ""
    if not host or parts.scheme not in _DEFAULT_PORTS or parts.path.strip("/") or parts.query:
        raise InputError("--smtp must be smtp://HOST:PORT (STARTTLS) or smtps://HOST:PORT (implicit TLS).")
    user, password = os.environ.get(USER_VARIABLE), os.environ.get(PASSWORD_VARIABLE)
    if bool(user) != bool(password):
        raise InputError(f"Set both {USER_VARIABLE} and {PASSWORD_VARIABLE}, or neither.")
    try:
        tls = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"Cannot read certificates from {ca_file}: {error.strerror}.") from None
    login = (user, password) if user and password else None
    return Server(host, port, parts.scheme == "smtps", tls, allow_clear_text, login)


class Session:
    """One connection, opened when first needed and again after a failure."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._client: smtplib.SMTP | None = None

    def send(self, sender: str, recipient: str, message: bytes, before_leaving: Callable[[], None]) -> Reply:
        """`before_leaving` is called at the last moment when the message is certainly undelivered."""
        client = self._client = self._client or _connect(self._server)
        try:
            code, text = client.mail(sender, [f"SIZE={len(message)}"] if client.has_extn("size") else [])
            if code == 250:
                code, text = client.rcpt(recipient)
        except OSError as error:
            self.close()
            return Reply(Fate.DEFERRED, f"the connection was lost before sending: {error}")
        if code not in (250, 251):
            self.close()
            return _rejection(code, text)
        before_leaving()
        try:
            _set_timeout(client, FINAL_REPLY_SECONDS)
            code, text = client.data(message)
            _set_timeout(client, TIMEOUT_SECONDS)
        except smtplib.SMTPDataError as error:
            self.close()
            return _rejection(error.smtp_code, error.smtp_error)
        except OSError as error:
            self.close()
            return Reply(Fate.UNKNOWN, f"the connection was lost before the server's reply: {error}")
        if 200 <= code < 300:
            return Reply(Fate.ACCEPTED, _wording(code, text))
        self.close()
        return _rejection(code, text) if 400 <= code < 600 else Reply(Fate.UNKNOWN, _wording(code, text))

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
                _log_in(client, *server.login)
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


def _secure(client: smtplib.SMTP, server: Server) -> None:
    client.ehlo_or_helo_if_needed()
    if server.implicit_tls:
        return
    if client.has_extn("starttls"):
        client.starttls(context=server.tls)
        client.ehlo_or_helo_if_needed()
    elif server.login:
        raise NoSessionError(Reply(Fate.REFUSED, "the server offers no STARTTLS, and a login never goes in clear text"))
    elif not server.allow_clear_text:
        raise NoSessionError(Reply(Fate.REFUSED, "the server offers no STARTTLS; --allow-clear-text sends without it"))


def _log_in(client: smtplib.SMTP, user: str, password: str) -> None:
    try:
        if (user + password).isascii():
            code, _ = client.login(user, password)
        else:  # smtplib stops at ASCII; RFC 4616 takes UTF-8
            code, _ = client.docmd("AUTH", "PLAIN " + base64.b64encode(os.fsencode(f"\0{user}\0{password}")).decode())
    except smtplib.SMTPResponseException as error:
        code = error.smtp_code
    except smtplib.SMTPServerDisconnected:
        raise
    except smtplib.SMTPException:
        raise NoSessionError(Reply(Fate.REFUSED, "the server offers no login by password")) from None
    if code not in (235, 503):
        # The server's own words are dropped because they may repeat the credentials.
        raise NoSessionError(_rejection(code, "the server did not accept the login"))


def _set_timeout(client: smtplib.SMTP, seconds: float) -> None:
    if client.sock:
        client.sock.settimeout(seconds)


def _rejection(code: int, text: bytes | str) -> Reply:
    return Reply(Fate.REFUSED if code >= 500 else Fate.DEFERRED, _wording(code, text))


def _wording(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"{code} {' '.join(words.split())}"
