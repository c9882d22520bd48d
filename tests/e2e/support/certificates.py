"""Certificates made on the spot. None has key identifiers, like those of frp's own suite."""

import hashlib
import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.sockets import LOOPBACK
from support.waiting import PATIENCE

PEM = serialization.Encoding.PEM


class Certificate:
    """Without an issuer, it is an authority that has signed itself."""

    def __init__(self, folder, subject, issuer=None, hosts=(), days_left=1):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)])
        signer = issuer or self
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder()
            .subject_name(self._name)
            .issuer_name(signer._name)
            .public_key(self._key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=7))
            .not_valid_after(now + timedelta(days=days_left))
            .add_extension(x509.BasicConstraints(issuer is None, None), critical=True)
        )
        if hosts:
            names = x509.SubjectAlternativeName(map(_alternative_name, hosts))
            builder = builder.add_extension(names, critical=False)
        signed = builder.sign(signer._key, hashes.SHA256())

        self.fingerprint = signed.fingerprint(hashes.SHA256())
        self.file = folder / f"{self.fingerprint[:4].hex()}.crt"
        self.file.write_bytes(signed.public_bytes(PEM))
        self.key_file = self.file.with_suffix(".key")
        self.key_file.write_bytes(
            self._key.private_bytes(
                PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
        )

    def issue(self, subject="leaf", hosts=(LOOPBACK,), days_left=1):
        return Certificate(self._folder, subject, self, hosts, days_left)

    def overwrite(self, old):
        """Takes the place of another in its files, as a renewal does."""
        old.file.write_bytes(self.file.read_bytes())
        old.key_file.write_bytes(self.key_file.read_bytes())

    @property
    def shown(self):
        """Settings for the end that presents it."""
        return {"transport.tls.certFile": self.file, "transport.tls.keyFile": self.key_file}

    @property
    def trusted(self):
        """Settings for the end that trusts it."""
        return {"transport.tls.trustedCaFile": self.file}


def presented_at(port):
    """The fingerprint of the certificate that a new connection is shown."""
    certificate = ssl.get_server_certificate((LOOPBACK, port), timeout=PATIENCE)
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).digest()


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
