"""Servers on loopback, each private to one measurement."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .harness import BenchError, Harness, remove

NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
  access_log off; sendfile on;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{
    listen 127.0.0.1:{port}; root data;
    dav_methods PUT; create_full_put_path on; client_max_body_size 0;
  }}
}}
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def await_server(server: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + 30
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise BenchError(f"{server.args!r} did not start on port {port}")


@contextmanager
def nginx(harness: Harness) -> Iterator[str]:
    """Yields the URL of an empty WebDAV directory."""
    program = shutil.which("nginx", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if not program:
        raise BenchError("cannot find nginx")
    directory, port = harness.directory("nginx"), free_port()
    (directory / "nginx.conf").write_text(NGINX_CONFIG.format(port=port))
    with subprocess.Popen([program, "-p", directory, "-c", "nginx.conf", "-e", "errors"]) as server:
        try:
            await_server(server, port)
            yield f"http://127.0.0.1:{port}/builds"
        finally:
            server.terminate()
    remove(directory)
