"""Real programs at both ends: curl and a WebSocket library as users, nginx as the backend."""

import asyncio
import filecmp
import shutil
from types import SimpleNamespace

import websockets

from support.named import pairings
from support.nginx import run_nginx
from support.programs import run
from support.sockets import LOOPBACK, MIB, payload
from support.waiting import PATIENCE
from support.web import HOST, Site, web_proxy

NGINX = """
root {folder};
dav_methods PUT;
client_max_body_size 0;
keepalive_requests 3;
gzip on;
gzip_types *;
location /who {{ return 200 "$proxy_protocol_addr $http_x_forwarded_for $host"; }}
"""


def start_nginx(lab, options=""):
    return SimpleNamespace(port=run_nginx(lab, NGINX.format(folder=lab.folder), options))


def curl(site, *arguments):
    place = f"{HOST}:80:{LOOPBACK}:{site.port}"
    done = run(shutil.which("curl"), "-q", "-sSf", "--connect-to", place, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pairings
def test_curl_uploads_to_nginx_and_downloads_again(lab, programs):
    proxy = web_proxy(start_nginx(lab), {"httpUser": "ann", "httpPassword": "sesame"})
    site = Site(lab, proxy, programs=programs)
    original, copy = lab.folder / "original", lab.folder / "copy"
    original.write_bytes(payload(2 * MIB))
    login = ["--user", "ann:sesame", "--anyauth"]

    for framing in [[], ["-H", "Transfer-Encoding: chunked"]]:
        url = f"http://{HOST}/stored-{len(framing)}"
        curl(site, *login, *framing, "-T", original, url)
        for encoding in [[], ["--compressed"]]:
            curl(site, *login, *encoding, "-o", copy, url)
            assert filecmp.cmp(original, copy, shallow=False)
    assert curl(site, *login, "--range", "-8", url) == "culvert "


def test_one_connection_of_curl_outlasts_those_of_nginx(lab):
    backend = start_nginx(lab, "proxy_protocol")
    site = Site(lab, web_proxy(backend, {"transport.proxyProtocolVersion": "v2"}))
    options = ["--interface", "127.0.0.5", "--write-out", " %{num_connects}\n"]
    lines = curl(site, *options, f"http://{HOST}/who[1-8]").splitlines()
    assert lines == [f"127.0.0.5 127.0.0.5 {HOST} {connects}" for connects in [1] + [0] * 7]


@pairings
def test_a_websocket_carries_messages_and_closes_in_good_order(lab, programs):
    async def echo(connection):
        async for each in connection:
            await connection.send(each)

    async def converse():
        async with websockets.serve(echo, LOOPBACK, backend.port):
            place = {"host": LOOPBACK, "port": site.port}
            async with websockets.connect(f"ws://{HOST}/chat", **place) as connection:
                for sent in ["hello", payload(MIB // 2)]:
                    await connection.send(sent)
                    assert await connection.recv() == sent
            assert connection.close_code == 1000

    backend = SimpleNamespace(port=lab.port())
    site = Site(lab, web_proxy(backend), programs=programs)
    asyncio.run(asyncio.wait_for(converse(), PATIENCE))
