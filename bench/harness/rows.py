"""The table of what is measured, with each row's goal."""

from dataclasses import dataclass
from typing import NamedTuple

from . import measures, workloads
from .configs import End, Settings
from .link import Link
from .tunnels import CULVERT, Pairing
from .workloads import Workload


class Unit(NamedTuple):
    name: str
    size: float


class Ratios(NamedTuple):
    """The least that Culvert must reach, as multiples of the best peer."""

    rate: float
    cpu: float = 0


class Delay(NamedTuple):
    """The longest that an echo may take, in the row's unit, with the link at least this full."""

    longest: float
    link_fill: float


class Limit(NamedTuple):
    """The most that Culvert may use, in the row's unit."""

    amount: float


MEGABYTES = Unit("MB/s", 1e6)
MEGABITS = Unit("Mbit/s", 1e6 / 8)
MILLISECONDS = Unit("ms", 1e-3)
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
SUDP = Settings(proxy_type="sudp")
XTCP_ON_KCP = Settings(proxy_type="xtcp", visitor={"protocol": "kcp"})
HTTP = Settings(proxy_type="http")
# frp 0.70.0 routes a whole HTTP/2 connection by its preface, which names no host.
ANY_HOST = Settings(proxy_type="http", proxy={"customDomains": ["*"]})
MANY_ROUTES = Settings(proxy_type="http", proxy_count=10_000)
HTTPS = Settings(proxy_type="https")
TCPMUX = Settings(proxy_type="tcpmux", proxy={"multiplexer": "httpconnect"})
GROUP = Settings(proxy={"loadBalancer": {"group": "bench", "groupKey": "key"}}, proxy_count=3)
LONG_LINK = Settings(rathole_transport="tls", link=Link(200, 800))
LOSSY_LINK = Settings(link=Link(100, 100, 2))
SLOW_LINK = Settings(rathole_transport="tls", link=Link(80, 20), with_echo=True)
SLOW_LINK_FRP_ALONE = Settings(link=SLOW_LINK.link, with_echo=True)
PROMPT = Delay(200, 0.85)
CULVERT_ALONE = Pairing(CULVERT, CULVERT)
WITH_STOCK_FRP = {"stock-frpc": Pairing(CULVERT, "frp"), "stock-frps": Pairing("frp", CULVERT)}


@dataclass(frozen=True)
class Row:
    name: str
    group: str
    workload: Workload
    unit: Unit
    goal: Ratios | Delay | Limit
    settings: Settings = DEFAULTS
    subject: Pairing = CULVERT_ALONE
    measure: measures.Measure = measures.rate
    frp_protocols: tuple[str, ...] = ("tcp",)

    @property
    def peers(self) -> list[Pairing]:
        frp = [Pairing("frp", "frp", protocol) for protocol in self.frp_protocols]
        return [*frp, Pairing("rathole", "rathole")] if self.settings.rathole_transport else frp

    @property
    def charged_ends(self) -> tuple[End, ...]:
        """Whose CPU time counts, for every contender: the ends at which Culvert runs."""
        ends: dict[End, str] = {"server": self.subject.server, "client": self.subject.client}
        if self.settings.has_visitor:
            ends["visitor"] = self.subject.client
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


def _transport(protocol: str, stream: float, round_trips: float) -> list[Row]:
    """Against frp on the same transport."""
    subject = Pairing(CULVERT, CULVERT, protocol)
    return [
        Row(
            f"{protocol}-{name}",
            "transport",
            workload,
            unit,
            goal,
            Settings(),
            subject,
            frp_protocols=(protocol,),
        )
        for name, workload, unit, goal in [
            ("stream", workloads.ONE_UPLOAD, MEGABYTES, Ratios(stream)),
            ("round-trips", workloads.ROUND_TRIPS, PER_SECOND, Ratios(round_trips)),
            ("connects", workloads.CONNECTS, PER_SECOND, ANY_FEATURE),
        ]
    ]


def _on_link(name: str, protocol: str, goal: Ratios | Delay, settings: Settings, *frp: str) -> Row:
    is_delay = isinstance(goal, Delay)
    return Row(
        f"{name}-{protocol}",
        "link",
        workloads.ONE_UPLOAD,
        MILLISECONDS if is_delay else MEGABITS,
        goal,
        settings,
        Pairing(CULVERT, CULVERT, protocol),
        measures.delay_beside_transfer if is_delay else measures.link_rate,
        frp,
    )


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
    *(
        Row(f"{name}-{work}", "stock", workload, PER_SECOND, Ratios(LEVEL, 2), settings, pairing)
        for name, pairing in WITH_STOCK_FRP.items()
        for work, workload, settings in [
            ("udp-echoes", workloads.UDP_ECHOES, Settings(proxy_type="udp")),
            ("http-requests", workloads.HTTP_REQUESTS, HTTP),
        ]
    ),
    *_trio("stcp", "private", ANY_FEATURE, Settings(proxy_type="stcp")),
    Row("sudp-echoes", "private", workloads.UDP_ECHOES, PER_SECOND, ANY_FEATURE, SUDP),
    *_trio("xtcp", "direct", ANY_FEATURE, Settings(proxy_type="xtcp")),
    *_trio("xtcp-kcp", "direct", ANY_FEATURE, XTCP_ON_KCP),
    *_transport("quic", 1.5, 1.7),
    *_transport("kcp", 2, 5),
    *_transport("websocket", 2, 2),
    _on_link("long", "tcp", Ratios(LEVEL), LONG_LINK, "tcp"),
    _on_link("long", "quic", Ratios(2.5), LONG_LINK, "tcp", "quic"),
    _on_link("lossy", "tcp", Ratios(LEVEL), LOSSY_LINK, "tcp"),
    _on_link("lossy", "quic", Ratios(1.6), LOSSY_LINK, "kcp"),
    _on_link("lossy", "kcp", Ratios(1.5), LOSSY_LINK, "kcp"),
    _on_link("slow", "tcp", PROMPT, SLOW_LINK, "tcp"),
    _on_link("slow", "quic", PROMPT, SLOW_LINK_FRP_ALONE, "quic"),
    _on_link("slow", "kcp", PROMPT, SLOW_LINK_FRP_ALONE, "kcp"),
    _memory("server-at-rest", workloads.IDLE, measures.server_at_rest, 12, MIB),
    _memory("client-at-rest", workloads.IDLE, measures.client_at_rest, 12, MIB),
    _memory("idle-connection", workloads.IDLE, measures.memory_per_connection, 4, KIB),
    _memory("stalled-downloads", workloads.STALLED, measures.memory_once_stalled, 96, MIB),
]
