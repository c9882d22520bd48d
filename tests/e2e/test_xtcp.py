"""Direct paths through real NATs. bench/nats has all pairs of them."""

import signal
import socket

import pytest

from harness.internet import SERVER, Internet
from support.lab import COMPRESSED, ENCRYPTED, NO_MUX
from support.namespace import isolated
from support.plugin_files import bundled, install
from support.process import PROMPT_EXIT
from support.programs import CULVERT, FRP, needs_frp, run
from support.punching import (
    COTURN,
    NO_STUN,
    OWN_STUN,
    STUN_PORT,
    behind,
    needs_nats,
    start_coturn,
)
from support.sockets import (
    MIB,
    assert_carries,
    assert_echoes,
    assert_receives,
    payload,
    read_to_end,
    reset,
)
from support.visitors import MIXES, SECRET, name_of_mix, private_proxy, visitor_of
from support.waiting import takes, wait_until

pytestmark = needs_nats

EASY = ("port-restricted", "port-restricted")
BLOCKED = ("port-restricted", "udp-blocked")
KEPT_OPEN = {"keepTunnelOpen": True}
protocols = pytest.mark.parametrize("protocol", ["quic", "kcp"])


@pytest.mark.parametrize(
    ("nats", "mode"),
    [
        (("open", "full-cone"), 0),
        (EASY, 0),
        (("port-restricted", "sequential"), 1),
        (("random", "port-restricted"), 2),
        (("sequential", "sequential"), 3),
    ],
    ids=lambda each: "+".join(each) if isinstance(each, tuple) else None,
)
@isolated
def test_punching_with_the_servers_own_stun(lab, nats, mode):
    pair = behind(lab, *nats).start()
    pair.served_user()
    status = pair.status()
    assert (status["status"], status["err"]) == ("direct", "")
    assert status["remote_addr"].startswith("203.0.113.6:")
    assert f"punching: mode {mode}" in pair.trio.guest.process.log
    assert pair.trio.server.process.traffic().bytes_out == 0


@isolated
def test_mode_4_gets_through_a_nat_that_counts_by_address(lab):
    """One punch in 50 misses, and only Culverts try again soon enough for a test."""
    pair = behind(lab, "random", "by-address", stun=COTURN).start()
    pair.served_user()
    assert "punching: mode 4" in pair.trio.guest.process.log


@isolated
def test_behind_one_nat_the_lan_is_used(lab):
    pair = behind(lab, "random", stun=COTURN, every=NO_MUX).start()
    pair.served_user()
    assert pair.status()["remote_addr"].startswith("192.168.1.2:")


@pytest.mark.parametrize("hidden", [False, True])
@isolated
def test_ipv6_is_used_if_both_show_it(lab, hidden):
    keys = {"natTraversal.disableAssistedAddrs": hidden}
    pair = behind(lab, *EASY, ipv6=True, proxy=keys).start()
    pair.served_user()
    assert pair.status()["remote_addr"].startswith("203." if hidden else "[2001:db8:1::2]:")


@protocols
@isolated
def test_half_close_works_and_layers_need_not_match_between_culverts(lab, protocol):
    visitor = {"protocol": protocol} | COMPRESSED
    pair = behind(lab, *EASY, service="listener", proxy=ENCRYPTED, visitor=visitor).start()
    user, service = pair.connect(), pair.trio.backend.accept()
    assert_carries(user, service, payload(MIB))
    user.shutdown(socket.SHUT_WR)
    assert read_to_end(service) == b""
    assert_carries(service, user, payload(MIB))
    assert all(SECRET not in end.process.log for end in [pair.trio.owner, pair.trio.guest])


@isolated
def test_the_owners_limit_and_proxy_header_apply(lab):
    keys = {"transport.bandwidthLimit": "256KB", "transport.proxyProtocolVersion": "v1"}
    pair = behind(lab, *EASY, service="listener", proxy=keys).start()
    user, service = pair.connect(), pair.trio.backend.accept()
    assert service.recv(MIB).startswith(b"PROXY TCP4 203.0.113.10 192.168.1.2 ")
    with takes(at_least=0.8):
        assert_carries(service, user, payload(MIB // 2))


@needs_frp
@pytest.mark.parametrize(
    ("programs", "protocol"),
    [(mix, "quic") for mix in MIXES]
    + [(mix, "kcp") for mix in MIXES if mix[0].is_ours and mix[1] != mix[2]],
    ids=lambda each: each if isinstance(each, str) else name_of_mix(each),
)
@isolated
def test_any_mix_with_frp(lab, programs, protocol):
    layers = ENCRYPTED | COMPRESSED
    pair = behind(
        lab,
        "port-restricted",
        "sequential",
        stun=OWN_STUN if programs[0].is_ours else COTURN,
        programs=programs,
        service="listener",
        proxy=layers,
        visitor=layers | {"protocol": protocol},
    ).start()
    user = pair.connect()
    user.sendall(b"hello")  # frpc's stream shows at the owner only with its first byte.
    service = pair.trio.backend.accept()
    assert_receives(service, b"hello")
    assert_carries(service, user, payload(MIB))
    user.close()
    assert read_to_end(service) == b""
    service.close()


@needs_frp
@isolated
def test_a_path_in_the_clear_is_warned_of(lab):
    mix = (CULVERT, FRP, CULVERT)
    pair = behind(lab, *EASY, stun=OWN_STUN, programs=mix, visitor={"protocol": "kcp"}).start()
    pair.served_user()
    assert "the direct path to frpc is not encrypted" in pair.trio.guest.process.log


@needs_frp
@isolated
def test_a_wrong_key_is_a_refusal_also_from_frps(lab):
    mix, guess = (FRP, CULVERT, CULVERT), {"secretKey": "a guess"}
    pair = behind(lab, *EASY, stun=COTURN, programs=mix, visitor=guess).start()
    pair.assert_turns_away()
    pair.trio.guest.process.wait_for("turned away: xtcp connection of [private] auth failed")


@protocols
@isolated
def test_a_direct_path_goes_on_without_the_server(lab, protocol):
    pair = behind(lab, *EASY, visitor=KEPT_OPEN | {"protocol": protocol}).start()
    pair.wait_for_status("direct")
    user = pair.served_user()
    pair.trio.server.process.kill()
    for end in pair.trio.owner, pair.trio.guest:
        end.process.wait_for("session ends")
    assert_echoes(user)
    pair.served_user()


@protocols
@isolated
def test_a_changed_proxy_keeps_its_connections_and_checks_the_visitor_again(lab, protocol):
    pair = behind(lab, *EASY, visitor={"protocol": protocol}).start()
    user = pair.served_user()
    pair.change_proxy({"allowUsers": ["somebody else"]})
    pair.trio.guest.process.wait_for("the owner has closed it")
    pair.assert_turns_away()
    assert pair.status()["err"] == "visitor connection of [private] user [] not allowed"
    assert_echoes(user)


@isolated
def test_a_kept_path_returns_after_the_owner_has_drained_and_restarted(lab):
    pair = behind(lab, *EASY, visitor=KEPT_OPEN | {"minRetryInterval": 1}).start()
    user = pair.served_user()
    pair.trio.owner.process.terminate()
    pair.trio.guest.process.wait_for("the direct path has ended")
    assert_echoes(user, payload(MIB))
    user.close()
    assert pair.trio.owner.process.exit_status(PROMPT_EXIT) == 0
    pair.start_owner()
    pair.wait_for_status("direct")


@isolated
def test_a_silent_owner_is_given_up_long_before_the_transport_would(lab):
    pair = behind(lab, *EASY).start()
    reset(pair.served_user())
    pair.trio.owner.process.kill()
    pair.assert_turns_away()
    pair.trio.guest.process.wait_for("the owner is silent")
    pair.start_owner()
    pair.served_user()


@isolated
def test_the_plugin_is_upgraded_under_traffic(lab):
    pair = behind(lab, *EASY).start()
    user = pair.served_user()
    ends = pair.trio.server, pair.trio.owner, pair.trio.guest
    for end in ends:
        install(end.plugin_dir, "xtcp", bundled("xtcp", revision=1))
        end.process.signal(signal.SIGHUP)
        end.process.wait_for("reload success")
    assert_echoes(user)
    pair.served_user()
    for end in ends:
        wait_until(lambda end=end: end.process.mapped_copies("xtcp") == 1, "the old one to go")


@pytest.mark.parametrize("event", ["reload", "upgrade", "session loss", "shutdown"])
@isolated
def test_a_punch_that_is_interrupted_leaves_nothing_behind(lab, event):
    """No probe gets through these NATs, and the owner has 257 sockets open for them."""
    pair = behind(lab, "random", "sequential", visitor=KEPT_OPEN).start()
    owner, guest, server = pair.trio.owner, pair.trio.guest, pair.trio.server
    owner.process.wait_for("punching: mode 4")
    guest.process.wait_for("punching: mode 4")
    if event == "shutdown":
        for end in owner, guest, server:
            end.process.terminate()
            assert end.process.exit_status(PROMPT_EXIT) == 0
        return
    if event == "reload":
        pair.change_proxy({"secretKey": "another key"})
        with pair.guest_host.inside():
            pair.trio.change_visitor({"keepTunnelOpen": False})
    elif event == "upgrade":
        guest.edit({"visitors": [pair.trio.visitor | {"keepTunnelOpen": False}]})
        for end in server, owner, guest:
            install(end.plugin_dir, "xtcp", bundled("xtcp", revision=1))
            end.process.signal(signal.SIGHUP)
            end.process.wait_for("reload success")
            wait_until(lambda end=end: end.process.mapped_copies("xtcp") <= 1, "the old one to go")
    else:
        server.process.kill()
        guest.process.wait_for("no probe got through")
    wait_until(lambda: owner.process.descriptors() < 100, "the sockets to close")


@isolated
def test_relay_serves_the_first_user_at_once_and_later_ones_directly(lab):
    visitor = {"relay": True} | COMPRESSED
    pair = behind(lab, *EASY, proxy=ENCRYPTED, visitor=visitor).start()
    first = pair.served_user()
    pair.wait_for_status("direct")
    pair.served_user()
    assert_echoes(first)
    assert pair.status()["counters"] == {"users relayed": 1, "users direct": 1}


@isolated
def test_without_udp_users_are_relayed_and_status_says_why(lab):
    pair = behind(lab, *BLOCKED, visitor={"relay": True}).start()
    pair.served_user()
    wait_until(lambda: pair.status()["err"], "the punch to fail")
    assert pair.status()["status"] == "relayed"
    assert pair.status()["err"] == "; ".join(
        f"STUN server {each}: no answer from {each}" for each in [OWN_STUN, NO_STUN]
    )


@needs_frp
@isolated
def test_relay_is_reported_as_impossible_with_frpc_as_owner(lab):
    mix = (CULVERT, FRP, CULVERT)
    pair = behind(lab, *EASY, stun=OWN_STUN, programs=mix, visitor={"relay": True}).start()
    pair.served_user()
    assert "relay, which takes Culvert as server and as owner" in pair.trio.guest.process.log


@isolated
def test_fallback_takes_a_user_who_has_waited_long_enough(lab):
    pair = behind(lab, *BLOCKED, visitor={"fallbackTo": "spare", "fallbackTimeoutMs": 100})
    trio, named = pair.trio, {"name": "spare"}
    spare = visitor_of(lab, "stcp", named | {"serverName": "spare", "bindPort": -1})
    trio.owner.edit({"proxies": [trio.proxy, private_proxy("stcp", trio.backend.port) | named]})
    trio.guest.edit({"visitors": [trio.visitor, spare]})
    pair.start()
    trio.owner.process.wait_for("start proxy success", times=2)
    pair.served_user()
    assert pair.status()["status"] == "relayed"
    assert pair.status()["counters"]["users relayed"] == 1


@pytest.mark.parametrize(
    ("nat", "server", "verdict"),
    [
        ("open", OWN_STUN, ["EasyNAT", "BehaviorNoChange", "true"]),
        ("port-restricted", COTURN, ["EasyNAT", "BehaviorNoChange", "false"]),
        ("sequential", OWN_STUN, ["HardNAT", "BehaviorPortChanged", "false"]),
    ],
)
@isolated
def test_discover(lab, nat, server, verdict):
    (host,) = lab.own_to_the_last(Internet()).site(nat)
    start_coturn(lab)
    lab.server({"bindAddr": "0.0.0.0", "natHoleStunPort": STUN_PORT})
    config = lab.write("client.toml", f'natHoleStunServer = "{server}"')
    with host.inside():
        done = run(*CULVERT.command("client"), "-c", config, "nathole", "discover", "-l", ":4000")
    said = dict(line.split(": ") for line in done.stdout.splitlines())
    assert [said[key] for key in ["Your NAT type is", "Behavior is", "Public Network"]] == verdict
    assert said["STUN server"] == server and said["Local address is"].endswith(":4000")
    assert said["External address is"].startswith("[203.0.113.6:")


@isolated
def test_discover_says_what_is_wrong(lab):
    command = [CULVERT.link_as(lab.folder / "frpc"), "nathole", "discover"]
    done = run(*command, f"--nat_hole_stun_server={NO_STUN}")
    assert done.returncode == 1
    assert done.stdout == f"discover error: STUN server {NO_STUN}: no answer from {NO_STUN}\n"
    done = run(*command, "--nat-hole-stun-server", SERVER)
    assert done.returncode == 1 and "expected HOST:PORT" in done.stderr
