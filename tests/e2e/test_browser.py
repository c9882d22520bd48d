"""Chromium loads a page, its script and a WebSocket through the tunnel."""

import asyncio
import base64
import hashlib
import os
import shutil
from http import HTTPStatus
from types import SimpleNamespace

import pytest
import websockets
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support.secure import SecureSite
from support.sockets import LOOPBACK
from support.waiting import PATIENCE
from support.web import HOST, web_proxy

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

SCRIPT = """
const socket = new WebSocket(`wss://${location.host}/socket`);
const [page] = performance.getEntriesByType("navigation");
socket.onmessage = ({data}) => socket.send(`${data} ${location.protocol} ${page.nextHopProtocol}`);
"""
FILES = {
    "/": ("text/html", '<!doctype html><script src="/script.js"></script>'),
    "/script.js": ("text/javascript", SCRIPT),
}


async def serve_file(path, _headers):
    if path == "/socket":
        return None
    kind, text = FILES.get(path, ("text/plain", ""))
    return HTTPStatus.OK, [("Content-Type", kind)], text.encode()


def key_digest(certificate):
    key = x509.load_pem_x509_certificate(certificate.file.read_bytes()).public_key()
    info = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return base64.b64encode(hashlib.sha256(info).digest()).decode()


def open_in_chromium(lab, site, url):
    """It can look up no name but the site's, which leads to loopback."""
    command = [
        CHROMIUM,
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        f"--user-data-dir={lab.folder / 'profile'}",
        f"--host-resolver-rules=MAP {HOST} {LOOPBACK}, MAP * ~NOTFOUND",
        f"--ignore-certificate-errors-spki-list={key_digest(site.certificates[0])}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        url,
    ]
    env = {"HOME": str(lab.folder), "PATH": os.environ["PATH"]}
    lab.spawn("chromium", command, is_ours=False, env=env)


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")
def test_chromium_is_redirected_to_http_2_and_opens_a_websocket(lab):
    async def visit():
        answers = asyncio.Queue()

        async def greet(socket):
            await socket.send("hello")
            await answers.put(await socket.recv())

        async with websockets.serve(greet, LOOPBACK, 0, process_request=serve_file) as server:
            backend = SimpleNamespace(port=server.sockets[0].getsockname()[1])
            site = SecureSite(lab, web_proxy(backend, {"redirectToHTTPS": True}))
            open_in_chromium(lab, site, f"http://{HOST}:{site.port}/")
            return await asyncio.wait_for(answers.get(), 3 * PATIENCE)

    assert asyncio.run(visit()) == "hello https: h2"
