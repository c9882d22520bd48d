"""OpenID providers: npm's oidc-provider, and one of ours that does what a test says."""

import json
import shutil
import ssl
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from urllib.parse import parse_qsl, unquote_plus

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from support.backends import Service
from support.lab import NO_TOKEN
from support.programs import REPOSITORY
from support.sockets import LOOPBACK
from support.waiting import PATIENCE
from support.web import Peer, response

# As in provider/provider.mjs. The secret needs escaping.
CLIENT, SECRET = "box", "s3cret +/%&:"
AUDIENCE = "urn:culvert"
OIDC = NO_TOKEN | {"auth.method": "oidc"}
DISCOVERY = "/.well-known/openid-configuration"

_CURVES = {"ES256": ec.SECP256R1, "ES384": ec.SECP384R1, "ES512": ec.SECP521R1}


def encoded(data):
    return urlsafe_b64encode(data).rstrip(b"=").decode()


class Key:
    def __init__(self, algorithm="ES256", name="first", bits=2048):
        self.algorithm, self.name = algorithm, name
        if algorithm in _CURVES:
            self.private = ec.generate_private_key(_CURVES[algorithm]())
        elif algorithm == "EdDSA":
            self.private = ed25519.Ed25519PrivateKey.generate()
        else:
            self.private = rsa.generate_private_key(65537, bits)

    @property
    def jwk(self):
        public = self.private.public_key()
        if self.algorithm in _CURVES:
            bits, point = public.curve.key_size, public.public_numbers()
            x, y = (encoded(each.to_bytes((bits + 7) // 8)) for each in [point.x, point.y])
            return {"kid": self.name, "kty": "EC", "crv": f"P-{bits}", "x": x, "y": y}
        exported = jwt.algorithms.get_default_algorithms()[self.algorithm].to_jwk(public)
        return {"kid": self.name} | json.loads(exported)

    @property
    def pem(self):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        return self.private.private_bytes(*form, serialization.NoEncryption()).decode()

    def sign(self, claims, algorithm=None, **header):
        return jwt.encode(
            claims, self.private, algorithm or self.algorithm, {"kid": self.name} | header
        )


class Settings:
    """For the two ends, from a provider's `issuer`."""

    @property
    def server(self):
        return OIDC | {"auth.oidc.issuer": self.issuer, "auth.oidc.audience": AUDIENCE}

    @property
    def client(self):
        return OIDC | {
            "auth.oidc.clientID": CLIENT,
            "auth.oidc.clientSecret": SECRET,
            "auth.oidc.tokenEndpointURL": f"{self.issuer}/token",
            "auth.oidc.scope": "tunnel",
            "auth.oidc.additionalEndpointParams": {"resource": AUDIENCE},
        }


class RealProvider(Settings):
    def __init__(self, lab, algorithm, port=None):
        self.port = port or lab.port()
        self.issuer = f"http://{LOOPBACK}:{self.port}"
        script = lab.folder / "provider.mjs"
        if not script.exists():
            modules = REPOSITORY / "build/provider/node_modules"
            assert modules.is_dir(), "run scripts/setup test"
            (lab.folder / "node_modules").symlink_to(modules)
            shutil.copy(REPOSITORY / "tests/e2e/provider/provider.mjs", script)
        command = [shutil.which("node"), script, str(self.port), algorithm, Key(algorithm).pem]
        self.process = lab.spawn("provider", command, is_ours=False)
        self.process.wait_for("provider listens")


class MockProvider(Service, Settings):
    """`answers` has whole responses by path, in place of the usual ones."""

    def __init__(self, certificate=None):
        self.key = Key()
        self.published = [self.key.jwk]
        self.grant = {"expires_in": 3600}
        self.takes_basic = True
        self.answers = {}
        self.requests = []
        self.awake = threading.Event()
        self.awake.set()
        self._tls = None
        if certificate:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(certificate.file, certificate.key_file)
        super().__init__()
        self.issuer = f"{'https' if certificate else 'http'}://{LOOPBACK}:{self.port}"

    def claims(self, **changes):
        """None removes a claim."""
        usual = {"iss": self.issuer, "aud": AUDIENCE, "sub": CLIENT, "exp": time.time() + 3600}
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def token(self, **changes):
        return self.key.sign(self.claims(**changes))

    def forms_at(self, path):
        return [form for asked, form in self.requests if asked == path]

    def serve(self, connection):
        if self._tls:
            connection = self._tls.wrap_socket(connection.dup(), server_side=True)
        with connection:
            if not (asked := _read_request(connection)):
                return
            path, form = asked.line.split()[1], dict(parse_qsl(asked.body.decode()))
            self.requests.append((path, form))
            self.awake.wait(PATIENCE)
            connection.sendall(self.answers.get(path) or self._answer(path, form, asked))

    def _answer(self, path, form, asked):
        if path == DISCOVERY:
            return as_json({"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys"})
        if path == "/keys":
            return as_json({"keys": self.published})
        shown = [form.get("client_id"), form.get("client_secret")]
        if self.takes_basic and asked.values("Authorization"):
            pair = b64decode(asked["Authorization"].split()[1]).decode()
            shown = [*map(unquote_plus, pair.split(":"))]
        if shown != [CLIENT, SECRET]:
            complaint = {"error": "invalid_client", "error_description": f"not {shown}"}
            return as_json(complaint, "401 Unauthorized")
        return as_json({"access_token": self.token(), "token_type": "Bearer"} | self.grant)


def as_json(document, status="200 OK"):
    fields = {"Content-Type": "application/json", "Connection": "close"}
    return response(json.dumps(document).encode(), fields, status)


def _read_request(connection):
    try:
        return Peer(connection).read_message()
    except EOFError:
        return None
