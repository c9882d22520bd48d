"""The kinds of traffic, each as a pair of culvert-load roles."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    users: str
    backend: str
    connections: int
    message_size: int = 64
    counted_by_backend: bool = False
    """Work counts where it arrives, not where it is sent."""


ONE_UPLOAD = Workload("upload", "sink", 1, counted_by_backend=True)
DOZEN_UPLOADS = Workload("upload", "sink", 12, counted_by_backend=True)
ONE_DOWNLOAD = Workload("download", "source", 1)
DOZEN_DOWNLOADS = Workload("download", "source", 12)
ROUND_TRIPS = Workload("round-trips", "echo", 100)
LONE_ROUND_TRIPS = Workload("round-trips", "echo", 1)
CONNECTS = Workload("connects", "echo", 32)
IDLE = Workload("idle", "echo", 3000)
STALLED = Workload("stall", "source", 40)

UDP_ECHOES = Workload("udp-echoes", "udp-echo", 16, 1024)
HTTP_REQUESTS = Workload("http-requests", "web", 50, 1024)
LONE_HTTP_REQUESTS = Workload("http-requests", "web", 1, 1024)
HTTP_CONNECTS = Workload("http-connects", "web", 32, 1024)
HTTP_DOWNLOADS = Workload("http-download", "web", 4, 4 << 20)
HTTP_UPLOADS = Workload("http-upload", "web", 4, 4 << 20)
H2C_REQUESTS = Workload("h2load", "web", 4, 1024)
HTTPS_CONNECTS = Workload("https-connects", "echo", 32)
TCPMUX_CONNECTS = Workload("tcpmux-connects", "echo", 32)
