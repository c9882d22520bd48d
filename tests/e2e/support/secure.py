"""Virtual hosts whose TLS ends at the server."""

import ssl

from support.sockets import LOOPBACK
from support.web import HOST, Peer, Site


def showing(*certificates):
    """Settings for a server."""
    files = [{"certFile": each.file, "keyFile": each.key_file} for each in certificates]
    return {"vhostTLS.certificates": files}


def trusting(authority, *protocols):
    """A user's context, which offers these by ALPN."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority.file)
    if protocols:
        context.set_alpn_protocols(protocols)
    return context


def shake_hands(lab, port, context, host=HOST, session=None):
    return lab.own(context.wrap_socket(lab.connect(port), server_hostname=host, session=session))


class SecureSite(Site):
    """Has a certificate for each list in `names`."""

    def __init__(self, lab, *proxies, names=([HOST],), server=None, **keywords):
        self.authority = lab.authority()
        self.certificates = [self.authority.issue(hosts=hosts) for hosts in names]
        settings = {"vhostHTTPSPort": lab.port()} | showing(*self.certificates) | (server or {})
        self.secure_port = settings["vhostHTTPSPort"]
        super().__init__(lab, *proxies, server=settings, **keywords)

    def connect(self, host=HOST, protocols=()):
        return shake_hands(self._lab, self.secure_port, trusting(self.authority, *protocols), host)

    def secure_user(self, host=HOST):
        return Peer(self.connect(host))

    @property
    def curl_options(self):
        ports = {80: self.port, 443: self.secure_port}
        places = [f"{HOST}:{usual}:{LOOPBACK}:{port}" for usual, port in ports.items()]
        return ["--cacert", self.authority.file, *(w for p in places for w in ["--connect-to", p])]
