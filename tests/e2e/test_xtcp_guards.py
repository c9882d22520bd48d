"""What the server checks before two ends may punch, and what an owner demands of a visitor."""

import json
import os
import select
import struct
import time

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, modes

from support.datagrams import udp_socket
from support.namespace import isolated
from support.programs import CULVERT, run
from support.scripted import ScriptedClient
from support.sockets import LOOPBACK, MIB, assert_turned_away
from support.visitors import SECRET, new_trio
from support.wire import cipher_key, encode, signature

STUN_PORT = 3500
OWN_STUN = {"natHoleStunPort": STUN_PORT}
ASKS_OWN_STUN = {"natHoleStunServer": f"{LOOPBACK}:{STUN_PORT}"}
PLACES = {"mapped_addrs": ["127.0.0.1:4000"] * 2}


def ask(client, **fields):
    client.control.send("NatHoleVisitor", transaction_id="1", proxy_name="private", **fields)


def error_for(client, **fields):
    ask(client, **fields)
    return client.expect("NatHoleResp").get("error", "")


def scripted_owner(lab, server):
    owner = ScriptedClient(lab, server.port, {}).login(user="ann")
    assert "error" not in owner.try_register("private", proxy_type="xtcp", sk=SECRET)
    return owner


@isolated
def test_a_real_request_is_checked_like_the_pre_check(lab):
    server = lab.server()
    scripted_owner(lab, server)
    ann, bob = (ScriptedClient(lab, server.port, {}).login(user=name) for name in ["ann", "bob"])
    assert error_for(ann, pre_check=True) == ""
    assert "user [bob] not allowed" in error_for(bob, pre_check=True)
    assert "user [bob] not allowed" in error_for(bob, **signature(SECRET), **PLACES)
    assert "auth failed" in error_for(ann, pre_check=True, **signature("a guess"))
    assert "auth failed" in error_for(ann, **PLACES)
    assert "fewer than two" in error_for(ann, **signature(SECRET), mapped_addrs=["0.0.0.0:1"] * 2)


@isolated
def test_only_the_owner_can_answer_for_a_sid(lab):
    server = lab.server()
    owner = scripted_owner(lab, server)
    visitor, other = (ScriptedClient(lab, server.port, {}).login(user="ann") for _ in range(2))
    call = owner.offer_work()
    ask(visitor, **signature(SECRET), **PLACES)
    call.expect("StartWorkConn")
    sid = call.expect("NatHoleSid")["sid"]
    for client, place in (other, "127.0.0.1:1"), (owner, "127.0.0.1:2"):
        client.control.send("NatHoleClient", transaction_id="2", sid=sid, mapped_addrs=[place] * 2)
        if client is other:
            client.ping()
    assert visitor.expect("NatHoleResp")["candidate_addrs"] == ["127.0.0.1:2"]


@isolated
def test_a_refused_visitor_asks_no_stun_server(lab):
    stun = lab.own(udp_socket(port=STUN_PORT))
    clients = {"owner": ASKS_OWN_STUN, "guest": ASKS_OWN_STUN}
    trio = new_trio(lab, "xtcp", visitor={"secretKey": "a guess"}, **clients).start()
    assert_turned_away(trio.port)
    assert trio.status()["err"] == "visitor connection of [private] auth failed"
    stun.settimeout(0)
    with pytest.raises(BlockingIOError):
        stun.recv(MIB)


@isolated
def test_the_visitor_learns_that_the_owners_stun_server_is_silent(lab):
    lab.server(OWN_STUN)
    silent = {"natHoleStunServer": f"{LOOPBACK}:9"}
    trio = new_trio(lab, "xtcp", owner=silent, guest=ASKS_OWN_STUN, visitor={"relay": True})
    trio.start().served_user()
    trio.guest.process.wait_for("the owner cannot punch: STUN server 127.0.0.1:9")


def sealed_probe(**fields):
    iv = os.urandom(16)
    cipher = Cipher(cipher_key(SECRET), modes.CFB(iv))
    return iv + cipher.encryptor().update(encode("NatHoleSid", **fields))


def opened_probe(sealed):
    return Cipher(cipher_key(SECRET), modes.CFB(sealed[:16])).decryptor().update(sealed[16:])


def owner_and_scripted_visitor(lab):
    trio = new_trio(lab, "xtcp", server=OWN_STUN, owner=ASKS_OWN_STUN, backend=lab.listener())
    trio.server.start()
    trio.owner.start().process.wait_for("start proxy success")
    return trio, ScriptedClient(lab, trio.server.settings["bindPort"], {}).login()


def ask_from(visitor, *holes):
    places = [f"{LOOPBACK}:{each.getsockname()[1]}" for each in holes]
    ask(visitor, **signature(SECRET), mapped_addrs=places)


@isolated
def test_a_receiver_does_not_take_its_own_opener_for_the_peers_probe(lab):
    trio, visitor = owner_and_scripted_visitor(lab)
    hole, mirror = lab.own(udp_socket(port=4000)), lab.own(udp_socket(port=4001))
    ask_from(visitor, hole, mirror)
    opener, owner_address = mirror.recvfrom(MIB)
    mirror.sendto(opener, owner_address)
    sid = visitor.expect("NatHoleResp")["sid"]
    hole.sendto(sealed_probe(sid=sid, transaction_id="1"), owner_address)
    trio.owner.process.wait_for("punching: mode 1")
    while b'"response":true' not in opened_probe(hole.recv(MIB)):
        pass


@isolated
def test_a_visitor_learns_that_the_owner_is_busy(lab):
    _, visitor = owner_and_scripted_visitor(lab)
    hole = lab.own(udp_socket())
    for _ in range(64):
        ask_from(visitor, hole, hole)
    errors = (visitor.expect("NatHoleResp").get("error") for _ in range(64))
    assert "the owner cannot punch: too many visitors are punching at once" in errors


@isolated
def test_an_owner_serves_no_culvert_that_cannot_prove_the_key(lab):
    """The test punches with the key, then lets a client that has only the token use the hole."""
    trio, visitor = owner_and_scripted_visitor(lab)
    hole = lab.own(udp_socket())
    ask_from(visitor, hole, hole)
    sid = visitor.expect("NatHoleResp")["sid"]
    owner_address = hole.recvfrom(MIB)[1]
    hole.sendto(sealed_probe(sid=sid, response=True, peer_is_culvert=True), owner_address)

    outsider = {"transport.protocol": "quic", "loginFailExit": False}
    front = lab.own(udp_socket())
    lab.start_client(front.getsockname()[1], settings=outsider | ASKS_OWN_STUN)
    pass_datagrams(front, hole, owner_address, lambda: "no direct path" in trio.owner.process.log)
    assert "the peer has not proved the secret key" in trio.owner.process.log


def pass_datagrams(front, hole, owner_address, is_over):
    client_address = None
    for _ in range(2000):
        if is_over():
            return
        for ready in select.select([front, hole], [], [], 0.01)[0]:
            data, source = ready.recvfrom(MIB)
            if ready is front:
                client_address = source
                hole.sendto(data, owner_address)
            elif client_address:
                front.sendto(data, client_address)


@isolated
def test_the_stun_port_answers_only_requests_and_no_network_too_often(lab):
    server = lab.server(OWN_STUN)
    asker, stranger = lab.own(udp_socket()), lab.own(udp_socket(host="127.0.1.1"))
    neighbours = [lab.own(udp_socket(host=f"127.0.0.{last}")) for last in range(2, 202)]
    server.freeze()
    for junk in b"", b"\0\1", bytes(20), os.urandom(1400):
        asker.sendto(junk, (LOOPBACK, STUN_PORT))
    for each in [asker, *neighbours, stranger]:
        each.sendto(struct.pack(">HHI12s", 1, 0, 0x2112A442, b"an id"), (LOOPBACK, STUN_PORT))
    began = time.monotonic()
    server.thaw()
    stranger.recv(MIB)
    took_a_second = time.monotonic() - began >= 1
    answer = asker.recv(MIB)
    assert answer[:2] == b"\1\1" and answer[8:20].rstrip(b"\0") == b"an id"
    assert len(select.select(neighbours, [], [], 0)[0]) == 99 or took_a_second


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"fallbackTo": "nobody"}, 'fallbackTo: no visitor named "nobody" is to run'),
        ({"fallbackTo": "v"}, "fallbackTo: this leads back to the visitor itself"),
        ({"protocol": "tcp"}, "protocol: expected one of quic, kcp"),
    ],
)
def test_verify_finds_mistakes(lab, keys, complaint):
    visitor = {"name": "v", "type": "xtcp", "serverName": "s", "bindPort": 1} | keys
    config = lab.write("client.json", json.dumps({"visitors": [visitor]} | ASKS_OWN_STUN))
    done = run(*CULVERT.command("client"), "verify", "-c", config)
    assert done.returncode == 1 and complaint in done.stdout


@isolated
def test_a_limit_that_the_server_cannot_enforce_stops_the_proxy(lab):
    limit = {"transport.bandwidthLimit": "1MB", "transport.bandwidthLimitMode": "server"}
    proxy = {"name": "p", "type": "xtcp", "localPort": 1} | limit
    client = lab.start_client(lab.port(), [proxy], ASKS_OWN_STUN)
    assert client.exit_status() == 1
    assert "the server cannot limit a direct path" in client.log
