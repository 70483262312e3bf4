"""New keys and certificates, which reach each node when it is next heard."""

from sqlalchemy import Connection

from aggregator.certificates import authority_of, succeed
from aggregator.store.enrolment import ACTIVE, enrolled
from aggregator.store.network import credentials_changed, network_of, note_network
from aggregator.store.orders import amending
from aggregator.store.tables import nodes, site
from protocol import signing
from protocol.errors import SetupError


def rotate_keys(db: Connection) -> int:
    """The aggregators' at once. A node's old key holds until it has signed with its new one. Gives how many nodes."""
    everyone = enrolled(db, ACTIVE)
    for node in everyone:
        if not node.next_key:  # or it may have taken that one already
            with amending(db, node.id) as its:
                its.key_salt = signing.new_key()
            next_key = signing.next_key(node.key, its.key_salt)
            db.execute(nodes.update().where(nodes.c.id == node.id).values(next_key=next_key))
    db.execute(site.update().values(secret=signing.new_key()))
    credentials_changed(db)
    return len(everyone)


def rotate_certificates(db: Connection) -> int:
    if (old := authority_of(db)) is None:
        raise SetupError("this site has no certificates yet: `serve --listen` makes them")
    db.execute(site.update().values(authority=(new := succeed(old)).model_dump()))
    if network_of(db).authority == old.certificate:
        note_network(db, authority=new.certificate)
    credentials_changed(db)
    everyone = enrolled(db, ACTIVE)
    for node in everyone:
        with amending(db, node.id) as its:
            its.authority, its.replaces[:] = new.certificate, [signing.fingerprint(each) for each in new.former]
    return len(everyone)
