"""The table of what is measured, with each row's goal."""

from dataclasses import dataclass
from typing import NamedTuple

from . import measures, workloads
from .configs import End, Settings
from .tunnels import CULVERT, Pairing
from .workloads import Workload


class Unit(NamedTuple):
    name: str
    size: float


class Ratios(NamedTuple):
    """The least that Culvert must reach, as multiples of the best peer."""

    rate: float
    cpu: float


class Limit(NamedTuple):
    """The most that Culvert may use, in the row's unit."""

    amount: float


MEGABYTES = Unit("MB/s", 1e6)
PER_SECOND = Unit("per s", 1)
KIB = Unit("KiB", 1 << 10)
MIB = Unit("MiB", 1 << 20)

LEVEL = 0.95
ANY_FEATURE = Ratios(LEVEL, 1.5)

DEFAULTS = Settings(rathole_transport="tls")
_MUX_OFF = {"tcpMux": False}
_TLS_OFF = {"tls": {"enable": False}}
PLAIN = Settings(
    {"transport": _MUX_OFF}, {"transport": _MUX_OFF | _TLS_OFF}, rathole_transport="tcp"
)
OTHER_SETTINGS = {
    "tls-only": Settings({"transport": _MUX_OFF}, {"transport": _MUX_OFF}),
    "mux-only": Settings(client={"transport": _TLS_OFF}),
    "encryption": Settings(proxy={"transport": {"useEncryption": True}}),
    "compression": Settings(proxy={"transport": {"useCompression": True}}),
}
UDP = Settings(proxy_type="udp", rathole_transport="tls")
HTTP = Settings(proxy_type="http")
# frp 0.70.0 routes a whole HTTP/2 connection by its preface, which names no host.
ANY_HOST = Settings(proxy_type="http", proxy={"customDomains": ["*"]})
MANY_ROUTES = Settings(proxy_type="http", proxy_count=10_000)
HTTPS = Settings(proxy_type="https")
TCPMUX = Settings(proxy_type="tcpmux", proxy={"multiplexer": "httpconnect"})
GROUP = Settings(proxy={"loadBalancer": {"group": "bench", "groupKey": "key"}}, proxy_count=3)
CULVERT_ALONE = Pairing(CULVERT, CULVERT)
WITH_STOCK_FRP = {"stock-frpc": Pairing(CULVERT, "frp"), "stock-frps": Pairing("frp", CULVERT)}


@dataclass(frozen=True)
class Row:
    name: str
    group: str
    workload: Workload
    unit: Unit
    goal: Ratios | Limit
    settings: Settings = DEFAULTS
    subject: Pairing = CULVERT_ALONE
    measure: measures.Measure = measures.rate

    @property
    def peers(self) -> list[Pairing]:
        names = ["frp", "rathole"] if self.settings.rathole_transport else ["frp"]
        return [Pairing(name, name) for name in names]

    @property
    def charged_ends(self) -> tuple[End, ...]:
        """Whose CPU time counts, for every contender: the ends at which Culvert runs."""
        ends: dict[End, str] = {"server": self.subject.server, "client": self.subject.client}
        return tuple(end for end, tunnel in ends.items() if tunnel == CULVERT)


def _trio(
    prefix: str, group: str, goal: Ratios, settings: Settings, subject: Pairing = CULVERT_ALONE
) -> list[Row]:
    """Bulk, round trips and new connections, for one variation."""
    return [
        Row(f"{prefix}-{name}", group, workload, unit, goal, settings, subject)
        for name, workload, unit in [
            ("stream", workloads.ONE_UPLOAD, MEGABYTES),
            ("round-trips", workloads.ROUND_TRIPS, PER_SECOND),
            ("connects", workloads.CONNECTS, PER_SECOND),
        ]
    ]


def _memory(name: str, workload: Workload, measure: measures.Measure, most: int, unit: Unit) -> Row:
    return Row(name, "memory", workload, unit, Limit(most), measure=measure)


DEFAULT_GROUPS = ["tcp", "plain", "udp", "http", "memory"]

ROWS = [
    Row("one-stream", "tcp", workloads.ONE_UPLOAD, MEGABYTES, Ratios(1.5, 1.7)),
    Row("dozen-streams", "tcp", workloads.DOZEN_UPLOADS, MEGABYTES, Ratios(1.35, 1.5)),
    Row("round-trips", "tcp", workloads.ROUND_TRIPS, PER_SECOND, Ratios(2, 2.5)),
    Row("lone-round-trips", "tcp", workloads.LONE_ROUND_TRIPS, PER_SECOND, Ratios(LEVEL, LEVEL)),
    Row("connects", "tcp", workloads.CONNECTS, PER_SECOND, Ratios(2.5, 3)),
    Row("plain-stream", "plain", workloads.ONE_UPLOAD, MEGABYTES, Ratios(1.25, 1.5), PLAIN),
    Row("udp-echoes", "udp", workloads.UDP_ECHOES, PER_SECOND, Ratios(2.5, 3), UDP),
    Row("http-requests", "http", workloads.HTTP_REQUESTS, PER_SECOND, Ratios(6, 6), HTTP),
    Row(
        "lone-http-requests", "http", workloads.LONE_HTTP_REQUESTS, PER_SECOND, Ratios(1.3, 2), HTTP
    ),
    *(
        Row(name, "routing", workload, unit, ANY_FEATURE, settings)
        for name, workload, unit, settings in [
            ("http-connects", workloads.HTTP_CONNECTS, PER_SECOND, HTTP),
            ("http-downloads", workloads.HTTP_DOWNLOADS, MEGABYTES, HTTP),
            ("http-uploads", workloads.HTTP_UPLOADS, MEGABYTES, HTTP),
            ("http-many-routes", workloads.HTTP_REQUESTS, PER_SECOND, MANY_ROUTES),
            ("https-connects", workloads.HTTPS_CONNECTS, PER_SECOND, HTTPS),
            ("tcpmux-connects", workloads.TCPMUX_CONNECTS, PER_SECOND, TCPMUX),
            ("group-connects", workloads.CONNECTS, PER_SECOND, GROUP),
        ]
    ),
    Row(
        "h2c-requests",
        "routing",
        workloads.H2C_REQUESTS,
        PER_SECOND,
        ANY_FEATURE,
        ANY_HOST,
        measure=measures.h2load_rate,
    ),
    Row("one-download", "download", workloads.ONE_DOWNLOAD, MEGABYTES, Ratios(1.5, 1.7)),
    Row("dozen-downloads", "download", workloads.DOZEN_DOWNLOADS, MEGABYTES, Ratios(1.35, 1.5)),
    Row("plain-download", "download", workloads.ONE_DOWNLOAD, MEGABYTES, Ratios(1.25, 1.5), PLAIN),
    *(
        row
        for name, pairing in WITH_STOCK_FRP.items()
        for row in _trio(name, "stock", Ratios(LEVEL, 2), Settings(), pairing)
    ),
    *(
        row
        for name, settings in OTHER_SETTINGS.items()
        for row in _trio(name, "settings", ANY_FEATURE, settings)
    ),
    _memory("server-at-rest", workloads.IDLE, measures.server_at_rest, 12, MIB),
    _memory("client-at-rest", workloads.IDLE, measures.client_at_rest, 12, MIB),
    _memory("idle-connection", workloads.IDLE, measures.memory_per_connection, 4, KIB),
    _memory("stalled-downloads", workloads.STALLED, measures.memory_once_stalled, 96, MIB),
]
