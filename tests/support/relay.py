"""A link between a node and the broker that can lose or keep whole MQTT messages without closing."""

import socket
from contextlib import suppress
from threading import Thread

PUBLISH = 3


class Relay:
    def __init__(self, port, passes=lambda upwards, packet: True):
        self._target, self._passes = port, passes
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.node = None
        Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                self.node, broker = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._target))
                for ends in ((self.node, broker, True), (broker, self.node, False)):
                    Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target, upwards):
        with suppress(OSError, IndexError), source.makefile("rb") as stream, target:
            while packet := stream.read(2):
                while packet[-1] & 0x80:
                    packet += stream.read(1)
                packet += stream.read(sum((byte & 0x7F) << 7 * place for place, byte in enumerate(packet[1:])))
                if packet[0] >> 4 != PUBLISH or self._passes(upwards, packet):
                    target.sendall(packet)
