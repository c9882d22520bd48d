"""A small Internet with real NATs, made of network namespaces and nftables. The tests use it too.

The calling process must have a network namespace of its own, which becomes the core: it routes
between the sites, and has the servers' addresses. No route leads out of it.
"""

import ctypes
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .namespace import CLONE_NEWNET

SERVER, SECOND_SERVER = "198.51.100.1", "198.51.100.2"
COTURN_PORT = 3478

# The core stands for this many routers, so a probe with a low TTL dies on the way.
HOPS = 10

FIRST_SEQUENTIAL_PORT, SEQUENTIAL_PORTS = 20000, 4096
_COUNTED = ", ".join(f"{step}: {FIRST_SEQUENTIAL_PORT + step}" for step in range(SEQUENTIAL_PORTS))

# What each kind of router does to UDP. All masquerade the rest, which keeps the port if it can.
NATS = {
    "full-cone": "add rule ip site inward iif wan meta l4proto udp dnat to {first_host}",
    "port-restricted": "",
    "sequential": "add rule ip site outward oif wan meta l4proto udp snat to {wan} : "
    f"numgen inc mod {SEQUENTIAL_PORTS} map {{{{ {_COUNTED} }}}}",
    "random": "add rule ip site outward oif wan meta l4proto udp masquerade fully-random",
    "udp-blocked": "add rule inet filter through meta l4proto udp drop",
}
KINDS = ["open", *NATS]


def _rule_for_nth_address(nth: int, match: str) -> str:
    firsts = range(FIRST_SEQUENTIAL_PORT, FIRST_SEQUENTIAL_PORT + SEQUENTIAL_PORTS, 4)
    ports = ", ".join(f"{index}: {first + nth}" for index, first in enumerate(firsts))
    return (
        f"add rule ip site outward oif wan {match} meta l4proto udp snat to {{wan}} : "
        f"jhash udp sport mod {len(firsts)} seed 1 map {{{{ {ports} }}}}"
    )


# Counts up for each new IP, not for each new port, which is what frp's mode 4 is for. A socket has
# one port for each of the servers, and the next for all others.
NATS["by-address"] = "\n".join(
    _rule_for_nth_address(nth, match)
    for nth, match in enumerate([f"ip daddr {SERVER}", f"ip daddr {SECOND_SERVER}", ""])
)

# Nothing guards the router itself. So, as on many real ones, a probe that comes too early takes the
# port that the host behind it is about to need.
_ROUTER = """
add table ip site
add chain ip site inward {{ type nat hook prerouting priority -100; }}
add chain ip site outward {{ type nat hook postrouting priority 100; }}
add table inet filter
add chain inet filter through {{ type filter hook forward priority 0; }}
add rule inet filter through meta nfproto ipv6 iif wan ct state new drop
{rule}
add rule ip site outward oif wan masquerade
"""

_CORE = f"""
add table inet core
add chain inet core through {{ type filter hook forward priority 0; }}
add rule inet core through ip ttl < {HOPS} drop
add rule inet core through ip6 hoplimit < {HOPS} drop
"""

_libc = ctypes.CDLL(None, use_errno=True)


def tool(name: str) -> str | None:
    return shutil.which(name, path=f"{os.defpath}:/usr/sbin:/sbin")


def coturn_command(folder: Path, first_ip: str, second_ip: str) -> list[str]:
    """STUN only, on two addresses and two ports."""
    return [
        tool("turnserver") or "turnserver",
        *["-n", "--stun-only", "--no-cli", "--no-tcp", "--no-tls", "--no-dtls", "-m", "0"],
        *["-L", first_ip, "-L", second_ip, "-p", str(COTURN_PORT), "--log-file", "stdout"],
        *["--pidfile", str(folder / "coturn.pid"), "--db", str(folder / "coturn.db")],
    ]


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _feed(script: str, name: str, *arguments: str) -> None:
    subprocess.run([tool(name) or name, *arguments, "-"], input=script, text=True, check=True)


def _ip(*lines: str) -> None:
    _feed("\n".join(lines) + "\n", "ip", "-batch")


def _prepare_machine() -> None:
    settings = {"ipv4/ip_forward": 1, "ipv6/conf/all/forwarding": 1}
    for name, value in (settings | {"ipv6/conf/default/accept_dad": 0}).items():
        Path("/proc/sys/net", name).write_text(str(value))


@contextmanager
def _returning() -> Iterator[None]:
    with Path("/proc/thread-self/ns/net").open() as home:
        try:
            yield
        finally:
            _check(_libc.setns(home.fileno(), CLONE_NEWNET))


class Machine:
    def __init__(self, owner: ExitStack) -> None:
        with _returning():
            _check(_libc.unshare(CLONE_NEWNET))
            self._network = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
            _prepare_machine()
        owner.callback(os.close, self._network)
        self.path = f"/proc/{os.getpid()}/fd/{self._network}"

    @contextmanager
    def inside(self) -> Iterator[None]:
        """The sockets and processes that this thread makes meanwhile belong to the machine."""
        with _returning():
            _check(_libc.setns(self._network, CLONE_NEWNET))
            yield


class Internet(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._sites = 0
        _prepare_machine()
        _ip(*(f"address replace {each}/32 dev lo" for each in [SERVER, SECOND_SERVER]))
        _feed(_CORE, "nft", "-f")

    def site(self, kind: str, hosts: int = 1, ipv6: bool = False) -> list[Machine]:
        """The hosts behind a new router. An open site has none, and one host."""
        self._sites += 1
        number = self._sites
        edge = Machine(self)
        core, wan = (f"203.0.113.{4 * number + end}" for end in (1, 2))
        core6, wan6 = (f"2001:db8:0:{number}::{end}" for end in (1, 2))
        _ip(
            f"link add name site{number} type veth peer name wan netns {edge.path}",
            *_link(f"site{number}", f"{core}/30", f"{core6}/64", ipv6),
            *([f"route add 2001:db8:{number}::/64 via {wan6}"] if ipv6 else []),
        )
        with edge.inside():
            _ip(*_link("wan", f"{wan}/30", f"{wan6}/64", ipv6), *_way_out(core, core6, ipv6))
            if kind == "open":
                return [edge]
            rule = NATS[kind].format(wan=wan, first_host=f"192.168.{number}.2")
            _feed(_ROUTER.format(rule=rule), "nft", "-f")
            return self._lan(number, hosts, ipv6)

    def _lan(self, number: int, hosts: int, ipv6: bool) -> list[Machine]:
        prefix, prefix6 = f"192.168.{number}.", f"2001:db8:{number}::"
        _ip("link add name lan type bridge", *_link("lan", f"{prefix}1/24", f"{prefix6}1/64", ipv6))
        made = [Machine(self) for _ in range(hosts)]
        for place, host in enumerate(made, 2):
            _ip(
                f"link add name port{place} type veth peer name eth netns {host.path}",
                f"link set port{place} master lan up",
            )
            with host.inside():
                own = _link("eth", f"{prefix}{place}/24", f"{prefix6}{place}/64", ipv6)
                _ip(*own, *_way_out(f"{prefix}1", f"{prefix6}1", ipv6))
        return made


def _link(name: str, address: str, address6: str, ipv6: bool) -> list[str]:
    addresses = [address, address6] if ipv6 else [address]
    return [f"link set {name} up", *(f"address add {each} dev {name}" for each in addresses)]


def _way_out(router: str, router6: str, ipv6: bool) -> list[str]:
    routers = [router, router6] if ipv6 else [router]
    return ["link set lo up", *(f"route add default via {each}" for each in routers)]
