"""Two private networks for a test: the site's machine, and a far one with servers.

Neither has a route anywhere else. Run as a program, this file is those servers.
"""

import base64
import contextlib
import http.server
import socket
import socketserver
import ssl
import sys
import threading

NEAR, FAR, FAR_V6 = "192.0.2.1", "192.0.2.2", "2001:db8::2"
ECHO, GREETER, PROXY = 7, 22, 3128
HOSTS = f"""127.0.0.1 localhost loop.test
::1 localhost loop6.test
{FAR} api.test other.test a.cdn.test b.a.cdn.test cdn.test evilcdn.test proxy.test
{FAR_V6} six.test
{NEAR} own.test
2001:db8::1 own6.test
::ffff:127.0.0.1 mapped.test
::ffff:{NEAR} mapped-own.test
0.0.0.0 zero.test
169.254.7.7 link.test
"""
LOW_PORTS = "echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start; ip link set lo up"
SET_UP = f"""{LOW_PORTS}
link="address 02:00:00:00:00:01 arp off"  # finding a neighbour on a new link takes a second
ip link add name near index 8 $link type veth peer name far index 9 $link netns $1
far="nsenter --net=/proc/$1/ns/net ip"
ip address add {NEAR}/24 dev near; ip address add 2001:db8::1/64 dev near nodad
$far address add {FAR}/24 dev far; $far address add {FAR_V6}/64 dev far nodad
$far address add 169.254.7.7/16 dev far
ip link set near up; $far link set far up; ip route add 169.254.7.7 dev near
for file in hosts resolv.conf nsswitch.conf; do mount --bind $file /etc/$file; done
echo $$ ready; read -r _"""


class Internet:
    """All later programs of the site run on the near machine."""

    def __init__(self, site):
        self.site = site
        self.files = site.directory("internet", {
            "hosts": HOSTS, "resolv.conf": f"nameserver {FAR}\nsearch corp.test\n",
            "nsswitch.conf": "hosts: files dns\n", "www/index.html": "far\n", "log": ""})
        with open(__file__) as source:
            self.program = self.files.write("servers.py", source.read())
        holder = self.files.spawn(
            "unshare", "--map-current-user", "--keep-caps", "--net", "--mount", "sh", "-ec",
            f'{LOW_PORTS}; unshare --net --mount sh -ec "$0" sh $$; :', SET_UP,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
        enter = ["nsenter", "--user", "--mount", "--net", "--preserve-credentials"]
        site.wrap(*enter, f"--target={holder.read_until(' ready')}")
        self._far = [*enter, f"--target={holder.popen.pid}"]

    def spawn_far(self, *argv):
        return self.site.spawn_outside([*self._far, "env", "-C", self.files.path, *argv])

    def serve(self, *certificate):
        self.spawn_far("python3", self.program, "far", *certificate).expect("ready")
        return self

    def serve_near(self, *places):
        """Echo servers on the site's own machine, each at "ADDRESS PORT"."""
        return self.files.spawn("python3", self.program, "echo", *places).expect("ready")

    @property
    def log(self):
        """What the far name server and the proxy were asked."""
        return self.files.read("log")


def note(text):
    with open("log", "a") as log:
        print(text, file=log)


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(1 << 16):
            self.request.sendall(data)
        self.request.sendall(b" and the end")


class Greeter(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"hello")
        note(f"got {len(self.rfile.read())}")


class NameServer(socketserver.BaseRequestHandler):
    def handle(self):
        query, server = self.request
        note(f"query {query[12:]}")
        server.sendto(query[:2] + b"\x81\x83" + query[4:], self.client_address)


class Web(http.server.SimpleHTTPRequestHandler):
    def __init__(self, *args):
        super().__init__(*args, directory="www")

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        user = base64.b64decode(self.headers.get("Proxy-Authorization", "")[6:]).decode()
        note(f"CONNECT {self.path} {user}")
        if user != "me:p@ss":
            return self.send_error(407)
        with socket.create_connection((FAR, int(self.path.rpartition(":")[2]))) as server:
            first = server.recv(5) if self.path.endswith(f":{GREETER}") else b""
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" + first)
            threading.Thread(target=copy, args=(self.connection, server)).start()
            copy(server, self.connection)


def start(handler, address, port, kind=socketserver.ThreadingTCPServer, context=None):
    class Server(kind):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        allow_reuse_address = daemon_threads = True
        request_queue_size = 512

    server = Server((address, int(port)), handler)
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main(role, *words):
    if role == "echo":
        for place in words:
            start(Echo, *place.split())
    else:
        for handler, port in (Web, 80), (Web, PROXY), (Echo, ECHO), (Greeter, GREETER):
            start(handler, "::", port)
        start(NameServer, FAR, 53, socketserver.UDPServer)
    if role == "far" and words:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*words)
        start(Web, "::", 443, context=context)
    print("ready", flush=True)
    sys.stdin.readline()


if __name__ == "__main__":
    main(*sys.argv[1:])
