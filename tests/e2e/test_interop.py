"""Stock frpc against our server, and our client against stock frps."""

import pytest

from support.lab import COMPRESSED, ENCRYPTED, LOGGED_IN
from support.namespace import REMOTE, isolated
from support.process import PROMPT_EXIT
from support.programs import CULVERT, FRP, needs_frp, run
from support.sockets import MIB, assert_echoes, is_echoing, is_refused, payload, read_to_end
from support.waiting import takes, wait_until

pytestmark = needs_frp


@pytest.fixture(params=[(CULVERT, FRP), (FRP, CULVERT)], ids=["frpc", "frps"])
def programs(request):
    return request.param


@pytest.mark.parametrize("layers", [{}, ENCRYPTED | COMPRESSED], ids=["bare", "layered"])
def test_bytes_arrive_whole(lab, programs, mux, tls, layers):
    tunnel = lab.tunnel(mux, client=tls, proxy=layers, programs=programs)
    for size in [1, 100_000, 8 * MIB]:
        assert_echoes(tunnel.connect(), payload(size))


@pytest.mark.parametrize("layer", [ENCRYPTED, COMPRESSED], ids=["encrypted", "compressed"])
def test_each_layer_works_alone(lab, programs, layer):
    assert_echoes(lab.tunnel(proxy=layer, programs=programs).connect(), payload(MIB))


def test_a_reply_is_whole_when_the_service_closes_behind_it(lab, programs, mux):
    user, service = lab.tunnel(mux, backend=lab.listener(), programs=programs).connect_through()
    service.sendall(payload(50_000))
    service.close()
    assert read_to_end(user) == payload(50_000)


def test_both_scopes(lab, programs, mux):
    scopes = {"auth.additionalScopes": ["HeartBeats", "NewWorkConns"]}
    tunnel = lab.tunnel(mux | scopes, client={"transport.heartbeatInterval": 1}, programs=programs)
    tunnel.server.wait_for("receive heartbeat")
    assert_echoes(tunnel.connect())
    assert tunnel.client.log.count(LOGGED_IN) == 1


def test_mutual_tls_behind_the_marker_byte(lab, programs, mux):
    ca = lab.authority()
    client = ca.issue().shown | {"transport.tls.disableCustomTLSFirstByte": False}
    tunnel = lab.tunnel(mux | ca.trusted, server=ca.issue().shown, client=client, programs=programs)
    assert_echoes(tunnel.connect())


def test_a_wrong_token_is_refused(lab, programs):
    server = lab.server(program=programs[0])
    client = lab.start_client(server.port, settings={"auth.token": "wrong"}, program=programs[1])
    assert client.exit_status() == 1
    assert "token in login doesn't match token from configuration" in client.log


def test_a_restarted_frpc_takes_over_from_its_dead_session_within_5_s(lab, mux):
    settings = mux | {"clientID": "box"}
    tunnel = lab.tunnel(mux, client=settings, programs=(CULVERT, FRP))
    tunnel.client.freeze()
    with takes(at_most=5):
        lab.client(tunnel.server.port, [tunnel.proxy], settings, FRP)
    assert_echoes(tunnel.connect())


def test_a_live_frpc_is_never_evicted(lab, mux):
    tunnel = lab.tunnel(mux, programs=(CULVERT, FRP))
    lab.start_client(tunnel.server.port, [tunnel.proxy], mux).wait_for("already exists", times=2)
    assert is_echoing(tunnel.port)
    assert tunnel.client.log.count(LOGGED_IN) == 1


def test_our_end_drains(lab, programs, mux):
    tunnel = lab.tunnel(mux, programs=programs)
    ours = tunnel.server if programs[0].is_ours else tunnel.client
    user = tunnel.connect()
    assert_echoes(user)
    ours.terminate()
    wait_until(lambda: is_refused(tunnel.port), "the public port to close")
    assert_echoes(user, payload(MIB))
    user.close()
    assert ours.exit_status(PROMPT_EXIT) == 0


@isolated
def test_a_remote_frps_is_unproven(lab):
    server = lab.server({"bindAddr": REMOTE}, FRP)
    client = lab.start_client(server.port, settings={"serverAddr": REMOTE})
    assert client.exit_status() == 1
    assert "transport.tls.allowUnverified" in client.log
    assert "client login info" not in server.log


# Parts of frp's own suite: a file, a pattern for names in it, and how many specs that makes.
# Those under legacy/ need INI configs.
SPECS = {
    "example": ("examples.go", "", 1),
    "types": ("v1/basic/basic.go", "", 7),
    "xtcp": ("v1/basic/xtcp.go", "", 1),
    # wss needs the plugin https2http.
    "client_server": (
        "v1/basic/client_server.go",
        "Client-Server. (Protocol [^w]|Protocol web|[^P])",
        34,
    ),
    "oidc": ("v1/basic/oidc.go", "", 4),
    "token_source": ("v1/basic/token_source.go", "", 9),
    "http": ("v1/basic/http.go", "", 11),
    "tcpmux": ("v1/basic/tcpmux.go", "", 3),
    "groups": ("v1/features/group.go", "Load Balancing", 3),
    "health": ("v1/features/group.go", "Health Check", 2),
    # "by Server" needs httpPlugins.
    "bandwidth": ("v1/features/bandwidth_limit.go", "by Client", 1),
    # Two more need the plugins http2https and https2http, and one expects 404 where we say 502.
    "real_ip": ("v1/features/real_ip.go", "Header|Proxy Protocol (TCP|UDP)", 4),
}


@pytest.mark.parametrize("part", SPECS)
@pytest.mark.skipif(CULVERT.is_sanitized, reason="that suite allows 2 s for an answer")
@isolated  # That suite picks its ports from a fixed range and listens on every address.
def test_frps_own_specs_pass(lab, part):
    file, names, count = SPECS[part]
    links = [f"-{name}-path={CULVERT.link_as(lab.folder / name)}" for name in ["frps", "frpc"]]
    focus = [f"-ginkgo.focus-file={file}", f"-ginkgo.focus={names}", "-ginkgo.no-color"]
    command = [FRP.path("frp-e2e.test"), *focus, *links]
    done = run(*command, env={"TMPDIR": lab.folder}, patience=120, cwd=lab.folder)
    assert done.returncode == 0 and f" {count} Passed" in done.stdout, done.stdout
