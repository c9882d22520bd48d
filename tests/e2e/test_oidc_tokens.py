"""Which tokens a server admits, shown to it by a scripted client."""

import hmac
import json
import time

import pytest
from cryptography.hazmat.primitives import serialization

from support.lab import TOKEN
from support.oidc import AUDIENCE, DISCOVERY, Key, MockProvider, encoded
from support.scripted import ScriptedClient
from support.waiting import wait_until

NO_KEY = "no key of the provider verifies"


class Door:
    """A server, and its provider."""

    def __init__(self, lab):
        self._lab = lab
        self.provider = lab.own_to_the_last(MockProvider())

    def open(self, settings=None):
        # The scripted client keys its cipher with that token.
        keys = self.provider.server | {"auth.token": TOKEN} | (settings or {})
        self.server = self._lab.server(keys)
        self.server.wait_for("usable keys")
        return self

    def knock(self, token, **fields):
        client = ScriptedClient(self._lab, self.server.port, {})
        client.send_login(privilege_key=token, **fields)
        return client

    def errors(self, tokens):
        """All at once, so that those which wait for keys wait together."""
        clients = [self.knock(token) for token in tokens]
        return [client.read_login_reply().get("error") for client in clients]

    def session(self, token, **fields):
        client = self.knock(token, **fields)
        assert "error" not in client.read_login_reply()
        return client


@pytest.fixture
def door(lab):
    return Door(lab)


def unsigned(header, claims):
    return ".".join(encoded(json.dumps(part).encode()) for part in [header, claims])


def test_each_algorithm_is_admitted(door):
    rsa = Key("RS256", "rsa")
    others = [Key(name, name) for name in ["ES256", "ES384", "ES512", "EdDSA"]]
    door.provider.published = [key.jwk for key in [rsa, *others]]
    claims = door.provider.claims()
    tokens = [
        rsa.sign(claims, f"{form}{bits}") for form in ["RS", "PS"] for bits in [256, 384, 512]
    ]
    tokens += [key.sign(claims) for key in others] + [rsa.sign(claims, kid="")]
    assert door.open().errors(tokens) == [None] * len(tokens)


def test_claims_are_checked_and_the_provider_is_not_asked(door):
    token, now = door.provider.token, time.time()
    cases = {
        token(aud=["other", AUDIENCE]): None,
        token(nbf=now + 100): None,
        token(sub=None, client_id="box"): None,
        token(iss="http://other.example"): "its issuer",
        token(aud="other"): "its audience",
        token(aud=None): "its audience",
        token(exp=now - 1): "it has expired",
        token(exp=None): "no time of expiry",
        token(exp="never"): "no time of expiry",
        token(nbf=now + 1000): "not valid yet",
        token(sub=None): "no subject",
        door.provider.key.sign(door.provider.claims(), zip="DEF"): "extension",
        door.provider.key.sign(door.provider.claims(), crit=["b64"]): "extension",
        token() + "\0": "not a JWT",
        "": "not a JWT",
        "..": "not a JWT",
        f"{encoded(b'[' * 3000 + b']' * 3000)}.e30.AA": "not a JWT",
    }
    for expected, error in zip(cases.values(), door.open().errors(cases), strict=True):
        assert expected in error if expected else error is None
    assert len(door.provider.forms_at(DISCOVERY)) == 1


@pytest.mark.parametrize(
    ("key", "relaxed"),
    [
        ("skipExpiryCheck", {"exp": 1}),
        ("skipIssuerCheck", {"iss": "x"}),
        ("audience", {"aud": "x"}),
    ],
    ids=["expiry", "issuer", "audience"],
)
def test_a_key_relaxes_its_own_check_only(door, key, relaxed):
    door.open({f"auth.oidc.{key}": "" if key == "audience" else True})
    faults = [{"exp": 1}, {"iss": "x"}, {"aud": "x"}]
    errors = door.errors([door.provider.token(**fault) for fault in faults])
    assert [error is None for error in errors] == [fault == relaxed for fault in faults]


def test_only_a_published_key_with_its_own_algorithm_verifies(door):
    provider, claims = door.provider, door.provider.claims()
    rsa, weak, stranger = Key("RS256", "rsa"), Key("RS256", "weak", 1024), Key()
    for_encryption = Key(name="enc")
    provider.published += [
        rsa.jwk | {"alg": "RS256"},
        weak.jwk,
        for_encryption.jwk | {"use": "enc"},
    ]
    door.open()

    public = rsa.private.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    confused = unsigned({"alg": "HS256", "kid": "rsa"}, claims)
    confused += "." + encoded(hmac.digest(public, confused.encode(), "sha256"))
    for error in door.errors([confused, unsigned({"alg": "none"}, claims) + "."]):
        assert "not signed with RSA, ECDSA or EdDSA" in error

    header, _, signature = provider.token().split(".")
    tokens = [
        f"{header}.{provider.token(sub='root').split('.')[1]}.{signature}",
        provider.token().rsplit(".", 1)[0] + ".",
        stranger.sign(claims),
        stranger.sign(claims, jwk=stranger.jwk),
        stranger.sign(claims, jku=f"{provider.issuer}/theirs", x5u=f"{provider.issuer}/theirs"),
        provider.key.sign(claims, kid="rsa"),
        rsa.sign(claims, "PS256"),
        weak.sign(claims),
        for_encryption.sign(claims),
    ]
    assert all(NO_KEY in error for error in door.errors(tokens))
    assert not provider.forms_at("/theirs")


def test_unknown_keys_share_one_request_which_finds_a_new_key_and_drops_the_old(door):
    began = time.monotonic()
    provider = door.open().provider
    old, provider.key = provider.token(), Key(name="second")
    provider.published = [provider.key.jwk]
    unknown = [provider.key.sign(provider.claims(), kid=str(number)) for number in range(50)]
    *refusals, newcomer = door.errors([*unknown, provider.token()])
    assert newcomer is None and all(NO_KEY in error for error in refusals)
    assert NO_KEY in door.errors([old])[0]
    assert len(provider.forms_at("/keys")) <= 1 + (time.monotonic() - began) / 3


def test_a_session_goes_on_while_the_server_waits_for_keys_in_vain(door):
    provider = door.open({"auth.additionalScopes": ["HeartBeats"], "threads": 1}).provider
    client = door.session(provider.token())
    provider.awake.clear()
    client.control.send("Ping", privilege_key=Key(name="second").sign(provider.claims()))
    wait_until(lambda: len(provider.forms_at(DISCOVERY)) == 2, "the request for keys")
    assert "error" not in client.ping(privilege_key=provider.token())
    door.session(provider.token())

    provider.stop_listening()
    provider.awake.set()
    assert "error" not in client.expect("Pong")
    door.server.wait_for("cannot check a ping")


def test_a_session_is_tied_to_its_subject(door):
    provider = door.open({"auth.additionalScopes": ["HeartBeats", "NewWorkConns"]}).provider
    ann, bob = provider.token(sub="ann"), provider.token(sub="bob")
    client = door.session(ann)
    assert "another user" in door.knock(bob, run_id=client.run_id).read_login_reply()["error"]
    assert (
        "another identity" in client.offer_work(privilege_key=bob).expect("StartWorkConn")["error"]
    )
    assert "error" not in client.ping(privilege_key=provider.token(sub="ann", jti="renewed"))
    assert "another identity" in client.ping(privilege_key=bob)["error"]
