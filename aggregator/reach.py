"""How this machine reaches its aggregator. `serve` notes it in the data folder, for the checkup."""

from pydantic import BaseModel

from protocol.mqtt import Broker

REACH_FILE = "serve.json"


class Reach(BaseModel):
    broker: Broker
    page: str
