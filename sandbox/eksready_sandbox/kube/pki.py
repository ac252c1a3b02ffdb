"""A cluster's certificates: with the key identifiers that strict verification asks for, or, if old, without."""

import contextlib
import hashlib
import itertools
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "kubernetes")])


def write_certificates(folder: Path, *, old: bool = False) -> None:
    """Write `ca`, `server` and `admin` as `.crt` and `.key`, and `service-accounts.key`."""
    authority = _write_key(folder / "ca.key")
    _write_key(folder / "service-accounts.key")
    issue = partial(_issue, identifies_keys=not old)
    issue(folder / "ca.crt", _AUTHORITY, authority, authority)
    issue(
        folder / "server.crt",
        x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "kube-apiserver")]),
        _write_key(folder / "server.key"),
        authority,
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.SubjectAlternativeName([x509.IPAddress(IPv4Address("127.0.0.1")), x509.DNSName("localhost")]),
    )
    issue(
        folder / "admin.crt",
        x509.Name.from_rfc4514_string("CN=sandbox-admin,O=system:masters"),
        _write_key(folder / "admin.key"),
        authority,
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]),
    )


def pair_for(name: str, files: Sequence[bytes]) -> bytes | None:
    """The certificate for a DNS name and its key, as one PEM file, if both are among these files."""
    for chain, key in itertools.product(files, [each for each in files if b"PRIVATE KEY-----" in each]):
        with contextlib.suppress(ValueError, TypeError, x509.ExtensionNotFound):
            certificate = x509.load_pem_x509_certificate(chain)
            names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            if x509.DNSName(name) in names:
                private = serialization.load_pem_private_key(key, None, unsafe_skip_rsa_key_validation=True)
                if private.public_key() == certificate.public_key():
                    return b"\n".join([chain, key])
    return None


def write_service_certificate(folder: Path, name: str, pair: bytes | None = None) -> tuple[Path, Path]:
    """Save a DNS name's own pair, or have a cluster's authority certify it. Returns the certificate and the key."""
    stem = folder / f"service-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    certificate, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    if pair:
        key.write_bytes(pair)
        return key, key
    authority = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), None)
    assert isinstance(authority, ec.EllipticCurvePrivateKey)
    _issue(
        certificate,
        x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "service")]),
        _write_key(key),
        authority,
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.SubjectAlternativeName([x509.DNSName(name)]),
        identifies_keys=False,
    )
    return certificate, key


def _write_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    path.write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
    return key


def _issue(
    path: Path,
    subject: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    signer: ec.EllipticCurvePrivateKey,
    *extensions: x509.ExtensionType,
    identifies_keys: bool,
) -> None:
    now, is_authority = datetime.now(UTC), key is signer
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(_AUTHORITY)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
    )
    if identifies_keys:
        extensions += (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    path.write_bytes(builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
