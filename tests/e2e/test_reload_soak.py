"""Hundreds of reloads and swaps under traffic cut nothing and leave nothing behind."""

from itertools import cycle

from support.crowd import Crowd
from support.ends import named_proxies
from support.lab import ENCRYPTED
from support.plugin_files import STAMPED, bundled, install, stamp, stamp_pair
from support.programs import CULVERT
from support.sockets import MIB
from support.waiting import wait_until

PLUGINS = ["stamp", "tls", "transport-mux", "transport-tcp", "encryption", "auth-token", "tcp"]

SWAPS = 14 if CULVERT.is_sanitized else 100
RELOADS_PER_SWAP = 1 if CULVERT.is_sanitized else 5

# The allocator may open an arena or hold freed pages. A leak in each swap would be far more.
SPARE_MAPPINGS = 16
SPARE_MEMORY = 4 * MIB


class Soak:
    def __init__(self, lab):
        self.kept, self.changing, stamped = named_proxies(lab, "kept", "changing", "stamped")
        self.stamped = stamped | STAMPED | ENCRYPTED
        proxies = [self.kept, self.changing, self.stamped]
        self.ports = [proxy["remotePort"] for proxy in proxies]
        self.pair = stamp_pair(lab, {"log.level": "info"}, proxies=proxies)
        self._targets = cycle((end, plugin) for plugin in PLUGINS for end in self.pair.ends)
        self._reloads = 0

    def run(self, swaps):
        with Crowd(visiting=self.ports):
            for _ in range(swaps):
                self._swap(*next(self._targets))
                for _ in range(RELOADS_PER_SWAP):
                    self._reload()
        wait_until(self._is_settled, "the versions that nothing uses to be unloaded")

    def _swap(self, end, plugin):
        image = stamp() if plugin == "stamp" else bundled(plugin)
        install(end.plugin_dir, plugin, image + bytes(self._reloads + 1))
        assert end.reload()["plugins"]["changed"] == [plugin]

    def _reload(self):
        self._reloads += 1
        if self._reloads % 3 == 0:
            report = self.pair.server.reload({"userConnTimeout": 20 + self._reloads})
        else:
            self.changing["transport.useEncryption"] = self._reloads % 3 == 1
            report = self.pair.client.reload({"proxies": [self.kept, self.changing, self.stamped]})
            assert report["proxies"]["changed"] == ["changing"]
        assert not report["refused"] and not report["notes"]

    def _is_settled(self):
        """Besides the newest, the session and the users who stay may need the first version."""
        return all(
            end.process.mapped_copies(plugin) <= 2 for end in self.pair.ends for plugin in PLUGINS
        )


class Footprint:
    def __init__(self, process):
        self._process = process
        self._descriptors = process.descriptors()
        self._mappings = len(process.mappings())
        self._memory = process.resident_bytes()

    def assert_has_not_grown(self):
        process = self._process
        wait_until(lambda: process.descriptors() <= self._descriptors, "descriptors to be closed")
        if not CULVERT.is_sanitized:  # A sanitizer keeps freed memory on purpose.
            assert len(process.mappings()) <= self._mappings + SPARE_MAPPINGS
            assert process.resident_bytes() <= self._memory + SPARE_MEMORY


def test_500_reloads_and_100_swaps_cut_nothing_and_leak_nothing(lab):
    soak = Soak(lab)
    with Crowd(staying=soak.ports):
        soak.run(swaps=2 * len(PLUGINS))
        footprints = [Footprint(end.process) for end in soak.pair.ends]
        soak.run(SWAPS)
        for footprint in footprints:
            footprint.assert_has_not_grown()
    assert soak.pair.client.logins == 1
