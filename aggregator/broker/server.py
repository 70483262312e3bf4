"""The broker's own process: amqtt, with the logins of nodes and sorters from the database.

It reads one line of settings from its standard input, answers with one line, and ends when that input
closes, which it does however the aggregator dies.
"""

import asyncio
import hmac
import json
import logging
import os
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from amqtt.broker import Broker
from amqtt.contexts import Action, BaseContext
from amqtt.plugins.base import BaseAuthPlugin, BaseTopicPlugin
from amqtt.session import Session

from aggregator.broker.embedded import AGGREGATOR_LOGIN, LOOPBACK
from aggregator.store.database import Database
from aggregator.store.enrolment import enrolled
from aggregator.store.sorters import LOGIN_PREFIX, sorter_topic, sorters_where
from aggregator.store.tables import nodes, sorters
from protocol import signing


class Logins(BaseAuthPlugin):  # type: ignore[misc]
    @dataclass
    class Config:
        folder: str
        password: str

    def __init__(self, context: BaseContext) -> None:
        super().__init__(context)
        self._database = Database(Path(self.config.folder))

    async def authenticate(self, *, session: Session) -> bool:
        login = session.username or ""
        if session.will_flag and not _may(login, Action.PUBLISH, session.will_topic):
            return False  # amqtt publishes a will without asking
        if login == AGGREGATOR_LOGIN:
            expected = [self.config.password]
        else:
            with self._database.reading() as db:
                keys = [node.key for node in enrolled(db, nodes.c.name == login)]
                keys += [sorter.key for sorter in sorters_where(db, LOGIN_PREFIX + sorters.c.name == login)]
            expected = [signing.broker_password(key) for key in keys]
        return any(hmac.compare_digest((session.password or "").encode(), password.encode()) for password in expected)


class OwnTopics(BaseTopicPlugin):  # type: ignore[misc]
    async def topic_filtering(self, *, session: Session, topic: str, action: Action) -> bool:
        return _may(session.username, action, topic)


def _may(login: str, action: Action, topic: str) -> bool:
    if login.startswith(LOGIN_PREFIX):
        return action != Action.PUBLISH and topic == sorter_topic(login.removeprefix(LOGIN_PREFIX))
    own = signing.up_topic if action == Action.PUBLISH else signing.down_topic
    return login == AGGREGATOR_LOGIN or topic == own(login)


async def serve(folder: str, password: str, port: int) -> None:
    plugins = {f"{__name__}.Logins": {"folder": folder, "password": password}, f"{__name__}.OwnTopics": {}}
    # The listener is ours, so that the system can choose its port and a refusal to bind can be explained.
    broker = Broker({"listeners": {"default": {"type": "external"}}, "plugins": plugins})
    await broker.start()
    try:
        server = await asyncio.start_server(partial(broker.stream_connected, listener_name="default"), LOOPBACK, port)
    except OSError as error:
        print(json.dumps({"error": os.strerror(error.errno or 0)}), flush=True)
    else:
        print(json.dumps({"port": server.sockets[0].getsockname()[1]}), flush=True)
        await asyncio.to_thread(sys.stdin.read)
    os._exit(0)  # it holds nothing worth keeping, and an orderly shutdown would keep the port from its successor


if __name__ == "__main__":
    logging.disable()  # amqtt logs a traceback for every client that goes away
    asyncio.run(serve(**json.loads(sys.stdin.readline())))
