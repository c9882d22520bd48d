"""The table of NAT pairs: how often an xtcp visitor's first user gets through, and how soon."""

import argparse
import itertools
import json
import multiprocessing
import os
import select
import socket
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from . import BenchError, namespace, report
from .configs import BACKEND_PORT, CONTROL_PORT, PUBLIC_PORT, TOKEN, Keys
from .internet import COTURN_PORT, KINDS, SECOND_SERVER, SERVER, Internet, Machine, coturn_command
from .internet import tool as find_tool
from .options import BUILD, count
from .process import Crew, Process
from .trial import wait_until
from .tunnels import CULVERT

DESCRIPTION = """\
Each trial has a fresh server, owner and visitor of one program, in namespaces of their own, and
coturn as the STUN server. One user connects to the visitor, and is timed until the service's first
byte, for at most the 20 s that a visitor holds a user. The two sites take turns at being the
owner's. CULVERT_PEERS names the folder that holds frps and frpc."""

PATIENCE_SECONDS = 21
SHARED = "the same"

PAIRS = [
    *itertools.combinations_with_replacement([each for each in KINDS if each != "udp-blocked"], 2),
    ("port-restricted", SHARED),
    ("random", SHARED),
    ("open", "udp-blocked"),
]


class Job(NamedTuple):
    pair: tuple[str, str]
    tunnel: str
    round: int
    server: list[str]
    client: list[str]


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/nats", description=DESCRIPTION)
    parser.add_argument("--rounds", type=count, default=6, help="trials each (default: 6)")
    parser.add_argument("--jobs", type=count, default=8, help="trials at once (default: 8)")
    parser.add_argument("--with", dest="kind", choices=KINDS, help="only the pairs that have this")
    parser.add_argument("--culvert", type=Path, default=BUILD / "bin/culvert", metavar="FILE")
    args = parser.parse_args()
    if missing := [name for name in ["nft", "turnserver"] if not find_tool(name)]:
        parser.error(f"{' and '.join(missing)} must be installed: run scripts/setup test")

    commands = {CULVERT: ([str(args.culvert), "server"], [str(args.culvert), "client"])}
    if peers := os.environ.get("CULVERT_PEERS"):
        commands["frp"] = ([f"{peers}/frps"], [f"{peers}/frpc"])
    else:
        print("SKIPPED frp: CULVERT_PEERS is not set.")
    pairs = [pair for pair in PAIRS if args.kind in (None, *pair)]
    jobs = [
        Job(pair, tunnel, index, *commands[tunnel])
        for index in range(args.rounds)
        for pair in pairs
        for tunnel in commands
    ]
    try:
        with multiprocessing.Pool(args.jobs, maxtasksperchild=1) as pool:
            times = pool.map(_time_first_byte, jobs, chunksize=1)
    except BenchError as error:
        print(f"bench/nats: {error}", file=sys.stderr)
        return 1
    results: dict[tuple[tuple[str, str], str], list[float | None]] = {}
    for job, seconds in zip(jobs, times, strict=True):
        results.setdefault((job.pair, job.tunnel), []).append(seconds)
    titles = [f"{tunnel}{what}" for tunnel in commands for what in [" connects", ", ms"]]
    rows = [
        [*pair, *(cell for tunnel in commands for cell in _cells(results[pair, tunnel]))]
        for pair in pairs
    ]
    print(report.table(["One NAT", "The other", *titles], rows))
    return 0


def _cells(times: list[float | None]) -> list[str]:
    good = [each for each in times if each is not None]
    return [f"{len(good)} of {len(times)}", f"{1000 * median(good):,.0f}" if good else ""]


def _time_first_byte(job: Job) -> float | None:
    namespace.enter_new_network()
    with tempfile.TemporaryDirectory() as folder, Internet() as internet, Crew() as crew:
        one, other = job.pair
        hosts = (
            internet.site(one, 2) if other == SHARED else internet.site(one) + internet.site(other)
        )
        owner, visitor = reversed(hosts) if job.round % 2 else hosts
        _start_tunnel(job, crew, Path(folder), owner, visitor)
        with owner.inside():
            service = crew.enter_context(socket.create_server(("127.0.0.1", BACKEND_PORT)))
        began = time.monotonic()
        with visitor.inside(), suppress(ConnectionError):
            user = crew.enter_context(socket.create_connection(("127.0.0.1", PUBLIC_PORT)))
            user.sendall(b"?")  # frpc's stream shows at the owner only with its first byte.
            if service in select.select([service, user], [], [], PATIENCE_SECONDS)[0]:
                crew.enter_context(service.accept()[0]).sendall(b"!")
                if select.select([user], [], [], PATIENCE_SECONDS)[0] and user.recv(1) == b"!":
                    return time.monotonic() - began
        crew.check_alive()
        return None


def _start_tunnel(job: Job, crew: Crew, folder: Path, owner: Machine, visitor: Machine) -> None:
    def start(name: str, command: list[str], keys: Keys, awaited: str) -> None:
        path = folder / f"{name}.json"
        path.write_text(json.dumps({"auth": {"token": TOKEN}, **keys}))
        process = crew.add(Process(name, [*command, "-c", str(path)], folder))
        wait_until(crew, lambda: awaited in process.log(), f"the {name} to start")

    crew.add(Process("coturn", coturn_command(folder, SERVER, SECOND_SERVER), folder))
    start("server", job.server, {"bindPort": CONTROL_PORT}, "frps started successfully")
    client = {
        "serverAddr": SERVER,
        "serverPort": CONTROL_PORT,
        "natHoleStunServer": f"{SERVER}:{COTURN_PORT}",
    }
    both = {"name": "direct", "type": "xtcp", "secretKey": TOKEN}
    with owner.inside():
        proxy = {**both, "localPort": BACKEND_PORT}
        start("owner", job.client, {**client, "proxies": [proxy]}, "start proxy success")
    with visitor.inside():
        keys = {**client, "visitors": [{**both, "serverName": "direct", "bindPort": PUBLIC_PORT}]}
        start("visitor", job.client, keys, "login to server success")
        wait_until(crew, lambda: namespace.is_listening(PUBLIC_PORT), "the visitor to listen")
    wait_until(crew, lambda: namespace.is_listening(COTURN_PORT), "coturn to start")
