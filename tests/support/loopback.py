"""What the tests' own servers share: a thread to serve in, and a private CA."""

import ipaddress
import socketserver
import ssl
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.servers import check_servers_allowed

HOST = "127.0.0.1"


@contextmanager
def serving(server: socketserver.BaseServer) -> Iterator[None]:
    check_servers_allowed()
    thread = threading.Thread(target=server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()


class PrivateCa:
    """A new CA, and a certificate from it for this machine."""

    def __init__(self) -> None:
        self._ca_key, self.key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))])
        self.certificate = self._issue(HOST, self.key, address)
        own = self._issue("Test CA", self._ca_key, x509.BasicConstraints(ca=True, path_length=0))
        self.ca = own.public_bytes(Encoding.PEM)
        private = self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        self.certificate_and_key = self.certificate.public_bytes(Encoding.PEM) + private

    def secure(self, server: socketserver.TCPServer) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile() as file:
            file.write(self.certificate_and_key)
            file.flush()
            context.load_cert_chain(file.name)
        server.socket = context.wrap_socket(server.socket, server_side=True)

    def _issue(
        self, name: str, holder: ec.EllipticCurvePrivateKey, use: x509.ExtensionType
    ) -> x509.Certificate:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=Test CA"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=holder.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        return builder.add_extension(use, critical=False).sign(self._ca_key, hashes.SHA256())
