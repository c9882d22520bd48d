"""Writes each program's config file for one proxy, and returns the arguments that use it.

All log warnings only: at `info`, frp would write a line for every connection.
"""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from . import certificate

CONTROL_PORT = 7000
PUBLIC_PORT = 7001
BACKEND_PORT = 7002
TOKEN = secrets.token_hex(32)

End = Literal["server", "client"]
Keys = Mapping[str, object]


@dataclass(frozen=True)
class Settings:
    """Departures from the defaults, in frp's keys, and rathole's equivalent if it has one."""

    server: Keys = field(default_factory=dict)
    client: Keys = field(default_factory=dict)
    proxy: Keys = field(default_factory=dict)
    rathole_transport: Literal["tls", "tcp"] | None = None


def frp_arguments(end: End, settings: Settings, folder: Path) -> list[str]:
    config: dict[str, object] = {"auth": {"token": TOKEN}, "log": {"level": "warn"}}
    if end == "server":
        config |= {"bindAddr": "127.0.0.1", "bindPort": CONTROL_PORT, **settings.server}
    else:
        proxy = {
            "name": "bench",
            "type": "tcp",
            "localPort": BACKEND_PORT,
            "remotePort": PUBLIC_PORT,
            **settings.proxy,
        }
        config |= {
            "serverAddr": "127.0.0.1",
            "serverPort": CONTROL_PORT,
            "proxies": [proxy],
            **settings.client,
        }
    path = folder / f"{end}.json"
    path.write_text(json.dumps(config, indent=2))
    return ["-c", str(path)]


def culvert_arguments(end: End, settings: Settings, folder: Path) -> list[str]:
    return [end, *frp_arguments(end, settings, folder)]


def rathole_arguments(end: End, settings: Settings, folder: Path) -> list[str]:
    config: dict[str, object] = {
        "default_token": TOKEN,
        "transport.type": settings.rathole_transport,
        "transport.tcp.nodelay": True,
        "services.bench.nodelay": True,
    }
    if end == "server":
        config["bind_addr"] = f"127.0.0.1:{CONTROL_PORT}"
        config["services.bench.bind_addr"] = f"127.0.0.1:{PUBLIC_PORT}"
    else:
        config["remote_addr"] = f"127.0.0.1:{CONTROL_PORT}"
        config["services.bench.local_addr"] = f"127.0.0.1:{BACKEND_PORT}"
    if settings.rathole_transport == "tls":
        config |= _rathole_tls(end, folder)
    path = folder / f"{end}.toml"
    # JSON's strings and booleans are valid TOML.
    path.write_text("".join(f"{end}.{key} = {json.dumps(config[key])}\n" for key in config))
    return [f"--{end}", str(path)]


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
