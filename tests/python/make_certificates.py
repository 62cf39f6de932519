"""Writes certificates for 127.0.0.1 into the folder that it is given.

`root.pem` has signed an intermediate authority, and `stranger.pem` nothing. For each kind of key, `KIND.pem` is a chain
of the host's certificate and that authority's, and `KIND.key` is its key in PKCS #8.
"""

import datetime
import ipaddress
import sys
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import CertificateIssuerPrivateKeyTypes as Key
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
)


def certify(name: str, key: Key, issuer: str, signer: Key, is_authority: bool) -> x509.Certificate:
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string(f"CN={issuer}"),
        subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - day,
        not_valid_after=now + day,
    ).add_extension(x509.BasicConstraints(is_authority, None), critical=True)
    if not is_authority:
        loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
        builder = builder.add_extension(x509.SubjectAlternativeName([loopback]), critical=False)
    return builder.sign(signer, hashes.SHA256())


def main() -> None:
    folder = Path(sys.argv[1])
    root, middle = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    (folder / "root.pem").write_bytes(certify("root", root, "root", root, True).public_bytes(Encoding.PEM))
    (folder / "stranger.pem").write_bytes(certify("other", middle, "other", middle, True).public_bytes(Encoding.PEM))
    intermediate = certify("middle", middle, "root", root, True).public_bytes(Encoding.PEM)
    keys: dict[str, Key] = {
        "rsa": rsa.generate_private_key(65537, 2048),
        "p256": ec.generate_private_key(ec.SECP256R1()),
        "p521": ec.generate_private_key(ec.SECP521R1()),
        "ed25519": ed25519.Ed25519PrivateKey.generate(),
    }
    old, passphrase = PrivateFormat.TraditionalOpenSSL, BestAvailableEncryption(b"passphrase")
    for kind, key in keys.items():
        certificate = certify(kind, key, "middle", middle, False)
        own = certificate.public_bytes(Encoding.PEM)
        plain = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        files = {".pem": own + intermediate, ".key": plain, "-both.pem": plain + own + intermediate}
        if kind in ("rsa", "p256"):
            files |= {
                "-traditional.key": key.private_bytes(Encoding.PEM, old, NoEncryption()),
                "-encrypted.key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, passphrase),
                "-traditional-encrypted.key": key.private_bytes(Encoding.PEM, old, passphrase),
                "-reversed.pem": intermediate + own,
                "-cut.pem": own[:200],
                ".der": certificate.public_bytes(Encoding.DER),
            }
        for suffix, content in files.items():
            (folder / f"{kind}{suffix}").write_bytes(content)


if __name__ == "__main__":
    main()
