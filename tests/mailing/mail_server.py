"""A real SMTP server on loopback, whose replies a test can script."""

import base64
import email
import email.policy
import socket
import ssl
from contextlib import contextmanager

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult

USER, PASSWORD = "mailer", "s3cret-for-tests"
TOKEN = "t0ken." * 300  # as long as Microsoft's
DROP = "drop the connection"


class Mailroom:
    def __init__(self):
        self.received = []  # (recipient, the bytes that arrived)
        self.asked_for = []
        self.logins = []
        self.at_recipient = {}  # address → the replies to give, one for each attempt, before accepting
        self.after_data = []
        self.at_greeting = []
        self.throttle = None  # called before each message; it gives a reply, or None to let it through
        self.url = self.ca = None

    @property
    def messages(self):
        return [email.message_from_bytes(content, policy=email.policy.default) for _, content in self.received]

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append(given)
        if (given.login.decode(), given.password.decode()) == (USER, self.password):
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 no such login: {given.password.decode()}")

    async def auth_XOAUTH2(self, server, arguments):
        given = base64.b64decode(arguments[1]) if arguments[1:] else await server.challenge_auth("")
        if given == f"user={USER}\1auth=Bearer {TOKEN}\1\1".encode():
            return AuthResult(success=True)
        await server.challenge_auth('{"status":"401"}')
        return AuthResult(success=False, handled=False, message=f"535 expired: {base64.b64encode(given).decode()}")

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name = hostname
        return [self.at_greeting.pop(0)] if self.at_greeting else responses

    async def handle_MAIL(self, server, session, envelope, address, options):
        if reply := self.throttle and self.throttle():
            if reply.startswith("421"):
                server.loop.call_soon(server.transport.close)
            return reply
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.asked_for.append(address)
        if script := self.at_recipient.get(address):
            return self._play(server, script.pop(0))
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        reply = self.after_data.pop(0) if self.after_data else "250 2.0.0 queued"
        if reply == DROP or reply.startswith("250"):
            self.received += [(address, envelope.original_content) for address in envelope.rcpt_tos]
        return self._play(server, reply)

    def _play(self, server, reply):
        if reply == DROP:
            server.transport.abort()
        return reply


class LongLineController(Controller):
    def factory(self):
        return type("LongLines", (SMTP,), {"line_length_limit": 12288})(self.handler, **self.SMTP_kwargs)


@contextmanager
def serving(folder, *, tls="starttls", password=PASSWORD, name="127.0.0.1", without=()):
    room, authority = Mailroom(), trustme.CA()
    room.password, room.ca = password, folder / "mail-ca.pem"
    authority.cert_pem.write_to_path(room.ca)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = {
        "starttls": {"tls_context": context, "require_starttls": True, "auth_required": True},
        "implicit": {"ssl_context": context, "auth_require_tls": False},
        None: {"auth_require_tls": False},
    }[tls]
    options["auth_exclude_mechanism"] = without
    controller = LongLineController(room, hostname="127.0.0.1", port=port, authenticator=room.authenticate, **options)
    controller.start()
    room.url = f"{'smtps' if tls == 'implicit' else 'smtp'}://127.0.0.1:{port}"
    try:
        yield room
    finally:
        controller.stop()
