"""The admin API, as a caller sees it."""

import json
import ssl
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection

from support.certificates import Certificate
from support.sockets import LOOPBACK
from support.waiting import PATIENCE


def basic_auth(user, password):
    return {"Authorization": "Basic " + b64encode(f"{user}:{password}".encode()).decode()}


@dataclass
class Answer:
    status: int
    headers: HTTPMessage
    text: str

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.text)

    def result(self):
        assert self.status == 200, self.text
        return self.json

    def error(self, status=400):
        assert self.status == self.json.get("Code") == status, self.text
        return self.json["Msg"]


@dataclass
class Api:
    port: int
    host: str = LOOPBACK
    authority: Certificate | None = None

    def ask(self, method, path, body=None, headers=None):
        with closing(self.connect()) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def get(self, path, headers=None):
        return self.ask("GET", path, headers=headers)

    def connect(self):
        if not self.authority:
            return HTTPConnection(self.host, self.port, PATIENCE)
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust.load_verify_locations(self.authority.file)
        return HTTPSConnection(self.host, self.port, timeout=PATIENCE, context=trust)
