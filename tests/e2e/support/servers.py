"""The storage that remotes are tested against. Each server listens on 127.0.0.1 only."""

import contextlib
import hashlib
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

LOOPBACK = "127.0.0.1"
USER, PASSWORD, TOKEN = "builder", "password-c4n4ry", "token-c4n4ry"
ACCESS_KEY, SECRET_KEY = "ACCESSC4N4RY", "secret-c4n4ry"
SESSION = {"AWS_ACCESS_KEY_ID": "SESSIONC4N4RY", "AWS_SECRET_ACCESS_KEY": "temporary-c4n4ry",
           "AWS_SESSION_TOKEN": "session/c4n4ry+="}
AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>[^/]+)/\d+/(?P<region>[^/]+)/s3/aws4_request, ?"
    r"SignedHeaders=(?P<names>\S+), ?Signature=(?P<signature>\w+)")
MINIO = os.environ.get("BERTH_MINIO") or shutil.which("minio")


def free_ports(count):
    """Ports below those that the kernel gives to clients, which could take one meanwhile."""
    ports = []
    while len(ports) < count:
        port = 10000 + int.from_bytes(os.urandom(2), "little") % 20000
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((LOOPBACK, port))
            ports += {port} - set(ports)
    return ports


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def program(name, path):
    if not path:
        pytest.skip(f"needs {name}; see ./dev deps")
    return path


@contextlib.contextmanager
def daemon(argv, directory, ready, **env):
    log = directory / "log"
    with log.open("w") as output:
        process = subprocess.Popen(argv, cwd=directory, env={"HOME": str(directory), **env},
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        while not ready():
            assert process.poll() is None, log.read_text()[-4000:]
            time.sleep(0.02)
        yield
    finally:
        process.kill()
        process.wait()


def certificate(directory, name, *options):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", f"/CN={name}",
                    "-keyout", f"{name}.key", "-out", f"{name}.pem", *options],
                   cwd=directory, check=True, capture_output=True)


NGINX = """
daemon off; master_process off; pid pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body;
    uwsgi_temp_path body; scgi_temp_path body;
    root data; dav_methods PUT; create_full_put_path on; client_max_body_size 0;
    server {{
        listen 127.0.0.1:{0}; listen 127.0.0.1:{1} ssl;
        ssl_certificate server.pem; ssl_certificate_key server.key;
        location /basic/ {{ auth_basic berth; auth_basic_user_file users; }}
        location /bearer/ {{ if ($http_authorization != "Bearer {token}") {{ return 401; }} }}
    }}
    server {{
        listen 127.0.0.1:{2} ssl;
        ssl_certificate misnamed.pem; ssl_certificate_key misnamed.key;
    }}
}}
"""


@dataclass
class Nginx:
    """Below each URL, `/basic` wants USER and PASSWORD, `/bearer` TOKEN, and the rest nothing."""
    http: str
    https: str
    misnamed: str
    authority: Path
    data: Path


@contextlib.contextmanager
def nginx(directory):
    binary = program("nginx", shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin"))
    certificate(directory, "authority")
    for name, subject in (("server", f"IP:{LOOPBACK}"), ("misnamed", "DNS:other.invalid")):
        certificate(directory, name, "-CA", "authority.pem", "-CAkey", "authority.key",
                    "-addext", f"subjectAltName={subject}", "-addext", "basicConstraints=CA:FALSE")
    ports = free_ports(3)
    (directory / "data").mkdir()
    (directory / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
    (directory / "nginx.conf").write_text(NGINX.format(*ports, token=TOKEN))
    with daemon([binary, "-p", directory, "-c", "nginx.conf"], directory,
                lambda: all(map(listens, ports))):
        urls = [f"{scheme}://{LOOPBACK}:{port}"
                for scheme, port in zip(("http", "https", "https"), ports)]
        yield Nginx(*urls, directory / "authority.pem", directory / "data")


@dataclass
class Minio:
    """It has the bucket `builds`, for ACCESS_KEY and SECRET_KEY."""
    endpoint: str

    def ask(self, service, path, *options):
        return subprocess.run(
            ["curl", "-qsf", "--noproxy", "*", "--aws-sigv4", f"aws:amz:us-east-1:{service}",
             "-u", f"{ACCESS_KEY}:{SECRET_KEY}", *options, f"{self.endpoint}/{path}"],
            capture_output=True, text=True)

    def make_bucket(self):
        unsigned = "x-amz-content-sha256: UNSIGNED-PAYLOAD"
        return self.ask("s3", "builds", "-X", "PUT", "-H", unsigned).returncode == 0

    def session(self):
        """Temporary credentials, as variables."""
        answer = self.ask("sts", "", "-d", "Action=AssumeRole&Version=2011-06-15").stdout
        tags = {"AWS_ACCESS_KEY_ID": "AccessKeyId", "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
                "AWS_SESSION_TOKEN": "SessionToken"}
        return {name: re.search(f"<{tag}>(.*?)<", answer)[1] for name, tag in tags.items()}


@contextlib.contextmanager
def minio(directory):
    (port,) = free_ports(1)
    server = Minio(f"http://{LOOPBACK}:{port}")
    with daemon([MINIO, "server", "--address", f"{LOOPBACK}:{port}", "data"], directory,
                lambda: listens(port) and server.make_bucket(),
                MINIO_ROOT_USER=ACCESS_KEY, MINIO_ROOT_PASSWORD=SECRET_KEY, MINIO_UPDATE="off",
                MINIO_CALLHOME_ENABLE="off", MINIO_BROWSER="off", MINIO_CI_CD="on"):
        yield server


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    answered_bytes: int = 0

    @property
    def name(self):
        return self.path.rpartition("/")[2]

    @property
    def is_ref(self):
        return "/v1/refs/" in self.path

    def signed_headers(self, secret):
        """The headers that its AWS signature covers. None unless botocore signs it the same."""
        # Imported late, as it takes longer than most tests do.
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        found = AUTHORIZATION.fullmatch(self.headers.get("Authorization", ""))
        digests = ("UNSIGNED-PAYLOAD", hashlib.sha256(self.body).hexdigest())
        if not found or self.headers["x-amz-content-sha256"] not in digests:
            return None
        names = found["names"].split(";")
        request = AWSRequest(self.method, f"http://{self.headers['Host']}{self.path}",
                             {name: self.headers[name] for name in names})
        request.context["timestamp"] = self.headers["x-amz-date"]
        signer = S3SigV4Auth(Credentials(found["key"], secret), "s3", found["region"])
        text = signer.string_to_sign(request, signer.canonical_request(request))
        return names if signer.signature(text, request) == found["signature"] else None


@dataclass
class Answer:
    status: int
    body: str = ""
    headers: tuple = ()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(self.client_address)
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        fault = self.server.fault(request)
        if self.command == "CONNECT":  # as a proxy, it passes nothing on
            self.close_connection = True
            self.answer(request, 200, b"")
        elif fault in ("silent", "hang-up"):
            self.close_connection = True
            if fault == "silent":
                self.rfile.read()
        elif isinstance(fault, Answer):
            self.answer(request, fault.status, fault.body.encode(), headers=fault.headers)
        elif isinstance(fault, int):
            # A careless server, which repeats the credentials in its error page.
            self.answer(request, fault, str(self.headers).encode())
        else:
            self.answer(request, *self.server.apply(request), fault)

    do_GET = do_HEAD = do_PUT = do_POST = do_CONNECT = serve

    def answer(self, request, status, body, fault=None, headers=()):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        if 300 <= status < 400:
            self.send_header("Location", f"{self.server.url}/moved{self.path}")
        if status != 200:
            fault = None
        elif fault == "short":
            body = body[:len(body) // 2]
        elif fault == "corrupt":
            body = body[:-2] + bytes([body[-2] ^ 1]) + body[-1:]
        self.send_header("Content-Length", 1 << 40 if fault == "endless" else len(body))
        self.send_header("Last-Modified", self.date_time_string(self.server.mtime(request)))
        self.end_headers()
        if self.command == "HEAD":
            return
        request.answered_bytes = len(body)
        if fault == "cut":
            self.close_connection = True
            self.wfile.write(body[:len(body) // 2])
        elif fault == "trickle":
            for byte in body:
                self.wfile.write(bytes([byte]))
                time.sleep(0.05)
        elif fault == "endless":
            while True:
                self.wfile.write(bytes(1 << 16))
        else:
            self.wfile.write(body)


class Faulty(ThreadingHTTPServer):
    """Serves a directory, records what it is asked, and misbehaves as `fault(request)` says.

    That returns None, an HTTP status, an Answer, or: "silent", "hang-up" (no answer), "cut" (the
    connection ends early), "short" (a whole answer with half the content), "corrupt", "trickle",
    "endless".
    """
    request_queue_size = 128

    def __init__(self, directory):
        super().__init__((LOOPBACK, 0), Handler)
        self.directory = directory
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.reset()

    def server_bind(self):
        """HTTPServer's own looks the address up in the DNS."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self, fault=lambda request: None):
        self.fault = fault
        self.requests = []
        self.connections = []

    @property
    def uploaded(self):
        return sum(len(request.body) for request in self.requests)

    @property
    def downloaded(self):
        return sum(request.answered_bytes for request in self.requests)

    def file(self, request):
        return self.directory / request.path.lstrip("/")

    def mtime(self, request):
        return self.file(request).stat().st_mtime if self.file(request).exists() else None

    def apply(self, request):
        path = self.file(request)
        if request.method != "PUT":
            return (200, path.read_bytes()) if path.is_file() else (404, b"")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.directory / f"partial-{threading.get_ident()}"
        partial.write_bytes(request.body)
        partial.replace(path)
        return 201, b""


class OwnS3(Faulty):
    """The tests' own S3, with the same bucket and keys as `Minio`. botocore checks signatures."""

    def __init__(self, directory):
        super().__init__(directory)
        self.endpoint = self.url
        self.reset(self.refusal)

    def session(self):
        return SESSION

    def refusal(self, request):
        def error(status, code):
            return Answer(status, f"<Error><Code>{code}</Code></Error>")

        found = AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
        if not found:
            return error(403, "AccessDenied")
        key, secret, token = SESSION.values()
        secrets = {(ACCESS_KEY, None): SECRET_KEY, (key, token): secret}
        secret = secrets.get((found["key"], request.headers["x-amz-security-token"]))
        if not secret:
            return error(403, "InvalidAccessKeyId")
        signed = request.signed_headers(secret)
        if not signed:
            return error(403, "SignatureDoesNotMatch")
        present = {name.lower() for name in request.headers}
        if {name for name in present if name.startswith(("x-amz-", "host"))} - set(signed):
            return error(403, "AccessDenied")
        return None if request.path.startswith("/builds/") else error(404, "NoSuchBucket")


S3_SERVERS = {"own": OwnS3, **({"minio": minio} if MINIO else {})}
