"""Where this machine listens, and what others call it."""

import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self

import psutil

from aggregator.store.network import LOOPBACK
from protocol.errors import SetupError

EVERYWHERE = {"0.0.0.0": LOOPBACK, "::": "::1"}  # and how this machine then reaches itself
VIRTUAL = ("docker", "br-", "veth", "virbr", "lo")  # interfaces that no camera is on


class PortTaken(SetupError):
    pass


@dataclass(frozen=True)
class Addresses:
    bound: str
    public: str  # for nodes and browsers

    @classmethod
    def given(cls, listen: str, public: str | None) -> Self:
        listen, public = listen.strip().strip("[]"), public and public.strip().strip("[]")
        for option, name in (("--listen", listen), ("--address", public)):
            if name is not None and not _is_a_host(name):
                raise SetupError(f"{option} {name}: give only a name or an IP address, without a port")
        try:
            bound = str(socket.getaddrinfo(listen, None, type=socket.SOCK_STREAM)[0][4][0])
        except OSError as error:
            raise SetupError(f"--listen {listen}: no such name; {_hint()}") from error
        if ip_address(bound).is_loopback and listen not in (bound, "localhost"):
            raise SetupError(f"--listen {listen}: on this machine that name stands for loopback; {_hint()}")
        return cls(bound, public or (next(iter(_own(real=True)), LOOPBACK) if bound in EVERYWHERE else listen))

    @property
    def local(self) -> str:
        return EVERYWHERE.get(self.bound, self.bound)

    @property
    def doubt(self) -> str:
        return doubt_about(self.public)

    @property
    def names(self) -> list[str]:
        return [self.public, self.local, *_own(real=False)]


def doubt_about(host: str) -> str:
    """Empty for a name, which only the site's own DNS can vouch for."""
    with suppress(ValueError):
        if not ip_address(host).is_loopback and str(ip_address(host)) not in _own(real=False):
            return f"{host} is not an address of this machine, which is right only behind a router or in a container"
    return ""


def listening_on(host: str, port: int, option: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::", backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        if host not in (*EVERYWHERE, *_own(real=False)) and not ip_address(host).is_loopback:
            raise SetupError(f"--listen {host}: not an address of this machine; {_hint()}") from error
        raise PortTaken(f"cannot listen on port {port}: {cause}; choose another with {option}") from error


def _is_a_host(name: str) -> bool:
    try:
        return bool(ip_address(name) if ":" in name else name.encode("idna") and not set(name) & set("/@ ?#\\"))
    except ValueError:
        return False


def _own(real: bool) -> list[str]:
    """IPv4 first."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        each.address
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if each.family in (socket.AF_INET, socket.AF_INET6) and "%" not in each.address
        if not real or (name in up and not name.startswith(VIRTUAL) and not ip_address(each.address).is_loopback)
    ]
    return sorted(found, key=lambda address: ":" in address)


def _hint() -> str:
    return f"give one of {', '.join([*_own(real=True), '0.0.0.0'])}"
