"""The embedded broker's own process: amqtt, with the logins from the database.

It reads one line of settings from its standard input, answers with one line, and ends when that input
closes, which it does however the aggregator dies.
"""

import asyncio
import hmac
import json
import logging
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from amqtt.broker import Broker
from amqtt.contexts import Action
from amqtt.plugins.base import BaseAuthPlugin, BaseTopicPlugin
from amqtt.session import Session

from aggregator.broker.logins import AGGREGATOR_LOGIN, Access, every_login
from aggregator.store.database import UNAVAILABLE, Database
from aggregator.store.network import LOOPBACK, credentials_of

POLL_S = 0.2


class Door:
    """amqtt makes its plugins itself, so they share this through their class."""

    database: Database
    credentials: int
    logins: dict[str, Access]
    links: dict[int, asyncio.StreamWriter]  # by the port that each comes from
    admitted: dict[int, tuple[str, Access]]
    sessions: dict[int, Session]

    @classmethod
    def refresh(cls) -> None:
        """Also drops whoever is connected under a login that has gone."""
        with suppress(*UNAVAILABLE), cls.database.reading() as db:
            if (credentials := credentials_of(db)) != cls.credentials:
                cls.logins, cls.credentials = every_login(db), credentials
                for port, (login, access) in cls.admitted.items():
                    if cls.logins.get(login) != access:
                        cls.links[port].close()

    @classmethod
    def allows(cls, login: str, action: Action, topic: str) -> bool:
        access = cls.logins.get(login)
        own = access and (access.writes if action == Action.PUBLISH else access.reads)
        return login == AGGREGATOR_LOGIN or topic == own


class Logins(BaseAuthPlugin):  # type: ignore[misc]
    async def authenticate(self, *, session: Session) -> bool:
        Door.refresh()
        Door.sessions[session.remote_port] = session
        login = session.username or ""
        if session.will_flag and not Door.allows(login, Action.PUBLISH, session.will_topic):
            return False  # amqtt publishes a will without asking
        access = Door.logins.get(login)
        if not (access and hmac.compare_digest((session.password or "").encode(), access.password.encode())):
            return False
        Door.admitted[session.remote_port] = login, access
        return True


class OwnTopics(BaseTopicPlugin):  # type: ignore[misc]
    async def topic_filtering(self, *, session: Session, topic: str, action: Action) -> bool:
        return Door.allows(session.username, action, topic)


async def started(database: Database) -> Broker:
    Door.database, Door.credentials, Door.logins = database, -1, {}
    Door.links, Door.admitted, Door.sessions = {}, {}, {}
    # The listener is ours, so that the system can choose its port and a refusal to bind can be explained.
    plugins: dict[str, object] = {f"{__name__}.Logins": {}, f"{__name__}.OwnTopics": {}}
    broker = Broker({"listeners": {"default": {"type": "external"}}, "plugins": plugins})
    await broker.start()
    return broker


async def attend(broker: Broker, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    Door.links[peer := writer.get_extra_info("peername")[1]] = writer
    try:
        await broker.stream_connected(reader, writer, listener_name="default")
    finally:
        if Door.links.get(peer) is writer:
            del Door.links[peer]
            session, admitted = Door.sessions.pop(peer, None), Door.admitted.pop(peer, None)
            if session and not admitted:
                _forget(broker, session)


def _forget(broker: Broker, refused: Session) -> None:
    """amqtt files a session before it refuses the client, and never expires it, since it never disconnected."""
    kept, _ = broker.sessions.get(refused.client_id, (None, None))
    if kept is refused and not refused.parent:  # one with a parent is another's, from before
        del broker.sessions[refused.client_id]


async def serve(folder: str, port: int) -> None:
    broker = await started(Database(Path(folder)))
    try:
        server = await asyncio.start_server(partial(attend, broker), LOOPBACK, port)
    except OSError as error:
        print(json.dumps({"error": os.strerror(error.errno or 0)}), flush=True)
    else:
        print(json.dumps({"port": server.sockets[0].getsockname()[1]}), flush=True)
        orphaned = asyncio.ensure_future(asyncio.to_thread(sys.stdin.read))
        while not (await asyncio.wait([orphaned], timeout=POLL_S))[0]:
            Door.refresh()
    os._exit(0)  # it holds nothing worth keeping, and an orderly shutdown would keep the port from its successor


if __name__ == "__main__":
    logging.disable()  # amqtt logs a traceback for every client that goes away
    asyncio.run(serve(**json.loads(sys.stdin.readline())))
