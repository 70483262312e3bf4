"""The usual design of an aggregator, as a process: JSON, an ORM and a commit each. It neither checks nor grades."""

import json
import sys

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from sqlalchemy import JSON, BigInteger, ForeignKey, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

from protocol.mqtt import trusting

TOPIC = "tw/1/usual"
FIELDS = "kind", "confidence", "box", "outline", "alternatives"


class Base(DeclarativeBase):
    pass


class Finding(Base):
    __tablename__ = "findings"
    id: Mapped[int] = mapped_column(primary_key=True)
    board_id: Mapped[int] = mapped_column(ForeignKey("boards.id"), index=True)
    kind: Mapped[str]
    confidence: Mapped[float]
    box: Mapped[object] = mapped_column(JSON)
    outline: Mapped[object] = mapped_column(JSON)
    alternatives: Mapped[object] = mapped_column(JSON)


class Board(Base):
    __tablename__ = "boards"
    id: Mapped[int] = mapped_column(primary_key=True)
    captured_ms: Mapped[int] = mapped_column(BigInteger, index=True)
    findings: Mapped[list[Finding]] = relationship()


def main(url: str, port: int, authority: str, login: list[str], reports: int) -> None:
    """Prints a line when it is ready, and another when it has stored so many."""
    engine, stored = create_engine(url), 0
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    Base.metadata.create_all(engine)

    def store(_client, _data, message) -> None:
        nonlocal stored
        report = json.loads(message.payload)
        with Session(engine) as session, session.begin():
            session.add(Board(captured_ms=report["at"], findings=[Finding(**each) for each in report["findings"]]))
        if (stored := stored + 1) == reports:
            print("done", flush=True)

    client = Client(CallbackAPIVersion.VERSION2)
    client.tls_set_context(trusting(authority))
    client.username_pw_set(*login)
    client.on_message, client.on_subscribe = store, lambda *_: print("ready", flush=True)
    client.connect("127.0.0.1", port)
    client.subscribe(TOPIC)
    client.loop_forever()


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
