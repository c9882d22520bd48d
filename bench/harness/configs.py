"""Writes each program's config file for one kind of proxy, and returns the arguments that use it.

All log warnings only: at `info`, frps would write a line for every connection. The exception is a
client whose log has to tell when its proxies are open.
"""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from . import certificate
from .internet import COTURN_PORT
from .link import NEAR_ADDRESS, Link

CONTROL_PORT = 7000
PUBLIC_PORT = 7001
BACKEND_PORT = 7002
PUBLIC_ECHO_PORT = 7003
ECHO_PORT = 7004
TOKEN = secrets.token_hex(32)

SHARED_PORT_KEYS = {
    "http": "vhostHTTPPort",
    "https": "vhostHTTPSPort",
    "tcpmux": "tcpmuxHTTPConnectPort",
}

UDP_PORT_KEYS = {"quic": "quicBindPort", "kcp": "kcpBindPort"}

PRIVATE_TYPES = {"stcp", "sudp", "xtcp"}

End = Literal["server", "client", "visitor"]
"""A visitor is a second client, for the proxy types that have no public port."""
Keys = Mapping[str, object]


@dataclass(frozen=True)
class Settings:
    """Departures from the defaults, in frp's keys, and rathole's equivalent if it has one."""

    server: Keys = field(default_factory=dict)
    client: Keys = field(default_factory=dict)
    proxy: Keys = field(default_factory=dict)
    visitor: Keys = field(default_factory=dict)
    rathole_transport: Literal["tls", "tcp"] | None = None
    proxy_type: str = "tcp"
    proxy_count: int = 1
    protocol: str = "tcp"
    link: Link | None = None
    with_echo: bool = False
    """A second proxy, for an echo service."""

    @property
    def server_address(self) -> str:
        return NEAR_ADDRESS if self.link else "127.0.0.1"

    @property
    def has_visitor(self) -> bool:
        return self.proxy_type in PRIVATE_TYPES

    @property
    def port_shows_readiness(self) -> bool:
        """Whether all proxies are open as soon as the public port is."""
        has_own_port = self.proxy_type not in SHARED_PORT_KEYS and not self.has_visitor
        return self.proxy_count == 1 and has_own_port


def host_name(index: int) -> str:
    """As culvert-load spells it."""
    return f"site{index}.bench.test"


def frp_arguments(end: End, settings: Settings, folder: Path) -> list[str]:
    config: dict[str, object] = {"auth": {"token": TOKEN}, "log": {"level": "warn"}}
    if end == "server":
        config |= {
            "bindAddr": settings.server_address,
            "proxyBindAddr": "127.0.0.1",
            "bindPort": CONTROL_PORT,
            **settings.server,
        }
        if key := UDP_PORT_KEYS.get(settings.protocol):
            config[key] = CONTROL_PORT
        if key := SHARED_PORT_KEYS.get(settings.proxy_type):
            config[key] = PUBLIC_PORT
    else:
        if not settings.port_shows_readiness:
            config["log"] = {"level": "info"}
        proxies = [_proxy(settings, index) for index in range(settings.proxy_count)]
        if settings.with_echo:
            proxies.append(
                {
                    "name": "echo",
                    "type": "tcp",
                    "localPort": ECHO_PORT,
                    "remotePort": PUBLIC_ECHO_PORT,
                }
            )
        if settings.protocol != "tcp":
            config["transport"] = {"protocol": settings.protocol}
        config |= {
            "serverAddr": settings.server_address,
            "serverPort": CONTROL_PORT,
            "natHoleStunServer": f"127.0.0.1:{COTURN_PORT}",
            **({"proxies": proxies} if end == "client" else {"visitors": [_visitor(settings)]}),
            **settings.client,
        }
    path = folder / f"{end}.json"
    path.write_text(json.dumps(config, indent=2))
    return ["-c", str(path)]


def _proxy(settings: Settings, index: int) -> Keys:
    by_host = settings.proxy_type in SHARED_PORT_KEYS
    place: Keys = {"customDomains": [host_name(index)]} if by_host else {"remotePort": PUBLIC_PORT}
    if settings.has_visitor:
        place = {"secretKey": TOKEN}
    return {
        "name": f"bench{index}",
        "type": settings.proxy_type,
        "localPort": BACKEND_PORT,
        **place,
        **settings.proxy,
    }


def _visitor(settings: Settings) -> Keys:
    return {
        "name": "visitor",
        "type": settings.proxy_type,
        "serverName": "bench0",
        "secretKey": TOKEN,
        "bindPort": PUBLIC_PORT,
        **settings.visitor,
    }


def culvert_arguments(end: End, settings: Settings, folder: Path) -> list[str]:
    return ["server" if end == "server" else "client", *frp_arguments(end, settings, folder)]


def rathole_arguments(end: End, settings: Settings, folder: Path) -> list[str]:
    config: dict[str, object] = {
        "default_token": TOKEN,
        "transport.type": settings.rathole_transport,
        "transport.tcp.nodelay": True,
        "bind_addr"
        if end == "server"
        else "remote_addr": f"{settings.server_address}:{CONTROL_PORT}",
    }
    config |= _rathole_service(end, "bench", settings.proxy_type, PUBLIC_PORT, BACKEND_PORT)
    if settings.with_echo:
        config |= _rathole_service(end, "echo", "tcp", PUBLIC_ECHO_PORT, ECHO_PORT)
    if settings.rathole_transport == "tls":
        config |= _rathole_tls(end, folder)
    path = folder / f"{end}.toml"
    # JSON's strings and booleans are valid TOML.
    path.write_text("".join(f"{end}.{key} = {json.dumps(config[key])}\n" for key in config))
    return [f"--{end}", str(path)]


def _rathole_service(end: End, name: str, kind: str, public_port: int, local_port: int) -> Keys:
    key, port = ("bind_addr", public_port) if end == "server" else ("local_addr", local_port)
    return {
        f"services.{name}.type": kind,
        f"services.{name}.nodelay": True,
        f"services.{name}.{key}": f"127.0.0.1:{port}",
    }


def _rathole_tls(end: End, folder: Path) -> Keys:
    files = certificate.certificate_in(folder)
    if end == "server":
        return {
            "transport.tls.pkcs12": str(files.pkcs12),
            "transport.tls.pkcs12_password": certificate.PASSWORD,
        }
    return {
        "transport.tls.trusted_root": str(files.pem),
        "transport.tls.hostname": certificate.HOST_NAME,
    }
