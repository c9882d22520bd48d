"""UDP proxies with stock frp at one end, and with real programs as user and service."""

import json

import pytest

from support.datagrams import (
    PROXY_V2,
    UdpService,
    assert_answers,
    counter,
    installed,
    proxy_header,
    udp_port,
    udp_proxy,
    udp_tunnel,
    udp_user,
)
from support.lab import COMPRESSED, ENCRYPTED, NO_MUX
from support.programs import CULVERT, FRP, needs_frp, run
from support.scripted import ScriptedClient
from support.sockets import LOOPBACK, MIB, payload, read_exactly
from support.wire import HEADER, frame

WITH_FRP = [
    pytest.param((CULVERT, FRP), id="frpc", marks=needs_frp),
    pytest.param((FRP, CULVERT), id="frps", marks=needs_frp),
]


@pytest.mark.parametrize("programs", WITH_FRP)
@pytest.mark.parametrize("layers", [{}, ENCRYPTED | COMPRESSED], ids=["bare", "layered"])
def test_datagrams_arrive_whole(lab, programs, mux, layers):
    tunnel = udp_tunnel(lab, mux, proxy=layers, programs=programs)
    users = [udp_user(lab, tunnel.port) for _ in range(2)]
    for size in [1, 0, 2, 3, 1500]:
        for user in users:
            assert_answers(user, payload(size))


@pytest.mark.parametrize("programs", WITH_FRP)
def test_only_what_frp_cannot_read_is_dropped(lab, programs):
    tunnel = udp_tunnel(
        lab, {"udpPacketSize": 65535}, backend=lab.own(UdpService()), programs=programs
    )
    user, service = udp_user(lab, tunnel.port), tunnel.backend
    user.send(b"hello")
    _, flow = service.receive()
    upward = (user.send, lambda: service.receive()[0])
    downward = (lambda data: service.send(data, flow), lambda: user.recv(MIB))
    is_server = programs[0].is_ours
    toward_frp, from_frp = (upward, downward) if is_server else (downward, upward)

    send, receive = toward_frp
    send(payload(7700))
    send(payload(7600))
    assert receive() == payload(7600)
    send, receive = from_frp
    send(payload(60_000))
    assert receive() == payload(60_000)

    ours = tunnel.server if is_server else tunnel.client
    assert counter(ours, "datagrams too large") == 1
    assert "work connection ended" not in ours.log


@pytest.mark.parametrize("programs", WITH_FRP)
def test_the_proxy_header_is_the_same_as_with_frpc(lab, programs):
    tunnel = udp_tunnel(lab, proxy=PROXY_V2, backend=lab.own(UdpService()), programs=programs)
    user, service = udp_user(lab, tunnel.port), tunnel.backend
    user.send(b"first")
    header = proxy_header(user.getsockname(), service.socket.getsockname())
    assert service.receive()[0] == header + b"first"


def test_a_client_can_reach_only_those_who_have_asked(lab):
    client = ScriptedClient(lab, lab.server(NO_MUX).port, NO_MUX).login()
    port = client.register(proxy_type="udp", remote_port=udp_port(lab))
    user, bystander = udp_user(lab, port), udp_user(lab, port)
    user.send(b"hi")
    work = client.offer_work()
    work.expect("StartWorkConn")
    _, size = HEADER.unpack(read_exactly(work, HEADER.size))
    packet = json.loads(read_exactly(work, size))
    assert packet == {"c": "aGk=", "r": {"IP": LOOPBACK, "Port": user.getsockname()[1], "Zone": ""}}

    stray = packet | {"r": {"IP": LOOPBACK, "Port": bystander.getsockname()[1]}}
    work.send("Ping")
    for each in [stray, packet]:
        work.sendall(frame(b"u", json.dumps(each).encode()))
    assert user.recv(MIB) == b"hi"
    bystander.setblocking(False)
    with pytest.raises(BlockingIOError):
        bystander.recv(MIB)


@pytest.mark.parametrize("programs", [pytest.param(None, id="culvert"), *WITH_FRP])
def test_dig_asks_dnsmasq(lab, programs):
    dnsmasq, dig, port = installed("dnsmasq"), installed("dig"), udp_port(lab)
    words = ["x" * 200] * 5
    options = "--no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces"
    command = [dnsmasq, *options.split(), f"--listen-address={LOOPBACK}", f"--port={port}"]
    records = ["--host-record=a.test,192.0.2.7", f"--txt-record=a.test,{','.join(words)}"]
    lab.spawn("dnsmasq", command + records, is_ours=False).wait_for("started")
    proxy = lab.proxy(port, udp_proxy(lab))
    server_program, client_program = programs or (CULVERT, CULVERT)
    lab.client(lab.server(program=server_program).port, [proxy], program=client_program)

    def ask(kind):
        where = [f"@{LOOPBACK}", "-p", str(proxy["remotePort"])]
        return run(dig, "-r", *where, "+short", "+tries=1", "+timeout=15", "a.test", kind).stdout

    assert ask("A") == "192.0.2.7\n"
    assert ask("TXT").replace('"', "").split() == words


@pytest.mark.parametrize("direction", [[], ["--reverse"]], ids=["up", "down"])
def test_iperf3_measures_through_a_udp_and_a_tcp_proxy(lab, direction):
    iperf3, port = installed("iperf3"), udp_port(lab)
    serve = [iperf3, "--server", "--forceflush", "--bind", LOOPBACK, "--port", str(port)]
    lab.spawn("iperf3", serve, is_ours=False).wait_for("listening")
    udp = lab.proxy(port, udp_proxy(lab, {"name": "udp"}))
    lab.client(lab.server().port, [udp, udp | {"name": "tcp", "type": "tcp"}])

    options = f"--udp --json --time 1 --bitrate 2M --length 1200 --port {udp['remotePort']}"
    done = run(iperf3, "--client", LOOPBACK, *options.split(), *direction)
    assert done.returncode == 0, done.stdout
    seen = json.loads(done.stdout)["end"]["streams"][0]["udp"]
    assert seen["packets"] > 0
    assert seen["out_of_order"] == 0
    assert seen["lost_percent"] < 50  # A machine that stalls looks like an overloaded link.
