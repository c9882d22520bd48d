"""A real nginx, as a backend or as a front proxy."""

import shutil

from support.sockets import LOOPBACK, is_refused
from support.waiting import wait_until

_CONFIG = """
daemon off;
user root;  # The only one that an isolated test has.
master_process off;
error_log stderr;
pid {folder}/nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder};
    fastcgi_temp_path {folder};
    proxy_temp_path {folder};
    scgi_temp_path {folder};
    uwsgi_temp_path {folder};
    server {{
        listen {host}:{port} {options};
        {site}
    }}
}}
"""


def run_nginx(lab, site, options="", host=LOOPBACK):
    """`site` is the rest of its server block, and `options` that of `listen`. Returns its port."""
    port = lab.port()
    text = _CONFIG.format(folder=lab.folder, host=host, port=port, options=options, site=site)
    config = lab.write("nginx.conf", text)
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    lab.spawn("nginx", [program, "-e", "stderr", "-c", config], is_ours=False)
    wait_until(lambda: not is_refused(port, host), "nginx to listen")
    return port
