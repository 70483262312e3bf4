"""The site's own certificate authority, which is kept in the database, and each server's certificate from it."""

import socket
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from secrets import token_hex

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from aggregator.store.database import Database
from aggregator.store.tables import site
from protocol.private_file import replace_privately

AUTHORITY_FILE = "authority.crt"
ALWAYS = datetime(1970, 1, 2, tzinfo=UTC), datetime(2199, 1, 1, tzinfo=UTC)
SERVER_DAYS, RENEWAL_DAYS = 820, 365  # Apple's browsers take none that lasts over 825


class Authority(BaseModel):
    key: str = Field(repr=False)
    certificate: str
    # Each authority vouches for the next, so a node that was away for a rotation can still connect and be told of it.
    bridges: list[str] = []
    former: list[str] = []


def authority_of(db: Connection) -> Authority | None:
    stored = db.scalar(select(site.c.authority))
    return Authority(**stored) if stored else None


def ensure_authority(database: Database) -> Authority:
    with database.writing() as db:
        if (authority := authority_of(db)) is None:
            db.execute(site.update().values(authority=(authority := succeed(None)).model_dump()))
    return authority


def succeed(old: Authority | None) -> Authority:
    """The old one's key is not kept."""
    key, name = ec.generate_private_key(ec.SECP256R1()), _name(f"Timberwatch site {token_hex(4)}")
    only_signs = dict.fromkeys(("digital_signature", "content_commitment", "key_encipherment"), False)
    only_signs |= dict.fromkeys(("data_encipherment", "key_agreement", "encipher_only", "decipher_only"), False)
    unsigned = (
        _unsigned(name, key, *ALWAYS)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.KeyUsage(key_cert_sign=True, crl_sign=True, **only_signs), critical=True)
    )
    new = Authority(key=_pem(key), certificate=_signed(unsigned, name, key))
    if old:
        new.bridges, new.former = [_signed(unsigned, *_issuer(old)), *old.bridges], [old.certificate, *old.former]
    return new


class ServerCertificate:
    """A key and its chain, in one file."""

    def __init__(self, database: Database, path: Path, names: Sequence[str]) -> None:
        self.path, self._database, self._names = path, database, names
        self.authority = ensure_authority(database)
        self._issue(self.authority)

    def renew(self, db: Connection) -> bool:
        """After a rotation, and long before it runs out. True if it has changed."""
        authority = authority_of(db) or self.authority
        due = authority != self.authority or abs(datetime.now(UTC) - self._issued) > timedelta(RENEWAL_DAYS)
        if due:
            self._issue(authority)
        return due

    def _issue(self, authority: Authority) -> None:
        key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        names = dict.fromkeys([*self._names, socket.gethostname(), f"{socket.gethostname()}.local", "localhost"])
        unsigned = (
            _unsigned(_name("Timberwatch"), key, now - timedelta(2), now + timedelta(SERVER_DAYS))
            .add_extension(x509.SubjectAlternativeName(map(_alternative, names)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        )
        chain = [_signed(unsigned, *_issuer(authority)), *authority.bridges, _pem(key)]
        replace_privately(self.path, "".join(chain).encode())
        replace_privately(self._database.folder / AUTHORITY_FILE, authority.certificate.encode())
        self.authority, self._issued = authority, now


def _alternative(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common)])


def _unsigned(
    name: x509.Name, key: ec.EllipticCurvePrivateKey, since: datetime, until: datetime
) -> x509.CertificateBuilder:
    builder = x509.CertificateBuilder(subject_name=name, public_key=key.public_key())
    builder = builder.not_valid_before(since).not_valid_after(until)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _signed(unsigned: x509.CertificateBuilder, issuer: x509.Name, key: ec.EllipticCurvePrivateKey) -> str:
    by = x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())
    whole = unsigned.issuer_name(issuer).serial_number(x509.random_serial_number()).add_extension(by, critical=False)
    return whole.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def _issuer(authority: Authority) -> tuple[x509.Name, ec.EllipticCurvePrivateKey]:
    key = serialization.load_pem_private_key(authority.key.encode(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return x509.load_pem_x509_certificate(authority.certificate.encode()).subject, key


def _pem(key: ec.EllipticCurvePrivateKey) -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()
