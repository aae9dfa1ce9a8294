"""A throwaway certificate authority, and a certificate from it for loopback."""

from __future__ import annotations

import ipaddress
import ssl
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def make_context(ca_path: Path) -> ssl.SSLContext:
    """Write the authority's certificate to `ca_path`. Its key is never stored, so it can sign nothing else."""
    ca_key, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    issuer, now = x509.Name.from_rfc4514_string("CN=evenkeel simulator CA"), datetime.now(timezone.utc)

    def sign(subject: x509.Name, owner: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        period = now - timedelta(days=1), now + timedelta(days=90)
        builder = x509.CertificateBuilder(issuer, subject, owner.public_key(), x509.random_serial_number(), *period)
        for extension in (*extensions, x509.SubjectKeyIdentifier.from_public_key(owner.public_key())):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(Encoding.PEM)

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    ca_path.write_bytes(sign(issuer, ca_key, x509.BasicConstraints(True, 0), signs_certificates))
    certificate = sign(
        x509.Name.from_rfc4514_string("CN=localhost"),
        key,
        x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile() as chain:
        chain.write(certificate + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        chain.flush()
        context.load_cert_chain(chain.name)
    return context
