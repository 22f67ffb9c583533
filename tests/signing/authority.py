"""A time-stamp authority on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from asn1crypto import keys, tsp
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509 import ExtendedKeyUsageOID
from pyhanko.sign.timestamps import DummyTimeStamper

from tests.signing.keys import identity


@contextmanager
def stamping(root, *, time=None, purposes=(ExtendedKeyUsageOID.TIME_STAMPING,), spoil=lambda reply: reply):
    """Gives its address."""
    own = identity("Test Clock", root, kind="rsa", purposes=purposes)
    key = keys.PrivateKeyInfo.load(own.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()))
    clock = DummyTimeStamper(own.certificates[0], key, fixed_dt=time)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = tsp.TimeStampReq.load(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Type", "application/timestamp-reply")
            self.end_headers()
            self.wfile.write(spoil(clock.request_tsa_response(request).dump()))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
