"""--allow-host and --publish, between private networks."""

import json
import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from checks import caveat_kinds, check, check_error
from harness import BERTH, wait_until
from internet import ECHO, FAR, FAR_V6, GREETER, NEAR, PROXY, Internet
from process import FAILURE

# Sends "hi" to each "HOST PORT [FAMILY]", half-closes, and prints the answer or the error.
CALL = """
import socket, sys
for place in sys.argv[1:]:
    host, port, *family = place.split()
    try:
        found = socket.getaddrinfo(host, port, getattr(socket, (*family, "AF_UNSPEC")[0]))
        with socket.create_connection(found[0][4][:2]) as peer:
            peer.sendall(b"hi")
            peer.shutdown(socket.SHUT_WR)
            print(b"".join(iter(lambda: peer.recv(99), b"")).decode())
    except OSError as error:
        print("unknown" if isinstance(error, socket.gaierror) else "refused")
"""
ECHOED = "hi and the end"


@pytest.fixture
def internet(site):
    return Internet(site)


def allow(*hosts):
    return " ".join(f"--allow-host {shlex.quote(host)}" for host in hosts)


def assert_calls(checkout, flags, expected, **options):
    result = checkout.run("python3", "-Sc", CALL, *expected, flags=flags, **options)
    assert dict(zip(expected, result.stdout.splitlines())) == expected, result.stderr
    return result


def call_from_host(checkout, *places):
    return checkout.host("python3", "-Sc", CALL, *places).stdout.splitlines()


def start_echo(checkout, internet, flags, *places):
    return checkout.start("python3", internet.program, "echo", *places,
                          flags=f"--ro {internet.program} {flags}").expect("ready")


def test_only_allowed_names_and_ports_are_reached(plain, internet):
    internet.serve()
    flags = allow("API.test.:7", "*.cdn.test:7", "six.test:7", "other.test:22")
    result = assert_calls(plain, flags, {
        "api.test 7 AF_INET": ECHOED, "api.test 7 AF_INET6": ECHOED, "Api.TEST. 7": ECHOED,
        "six.test 7 AF_INET": ECHOED, "a.cdn.test 7": ECHOED, "b.a.cdn.test 7": ECHOED,
        "cdn.test 7": "unknown", "evilcdn.test 7": "unknown", "x.api.test 7": "unknown",
        "api.test 22": "refused", "api.test 80 AF_INET": "refused",
        "six.test 81 AF_INET6": "refused", f"{FAR} 7": "refused"})
    assert internet.log == ""
    refused = {(item["name"], item["port"]) for item in result.report["network"]["refused"]}
    assert refused == {("cdn.test", None), ("evilcdn.test", None), ("x.api.test", None),
                       ("api.test", 22), ("api.test", 80), ("six.test", 81)}
    assert "add --allow-host cdn.test\n" in result.stderr
    assert "add --allow-host api.test:80\n" in result.stderr

    assert_calls(plain, "", {f"{FAR} 7": "refused"})
    assert_calls(plain, "--net", {"api.test 7": ECHOED, "absent.test 7": "unknown"})
    assert "absent" in internet.log


def test_addresses_are_granted_as_such(plain, internet):
    internet.serve()
    assert_calls(plain, allow(f"{FAR}:7", f"[{FAR_V6}]:7"), {
        f"{FAR} 7": ECHOED, f"{FAR_V6} 7": ECHOED, f"{FAR} 22": "refused",
        "api.test 7": "unknown"})


def test_names_of_this_machine_are_refused_unless_the_address_is_granted(plain, internet):
    internet.serve().serve_near(":: 7")
    names = ["loop", "loop6", "own", "own6", "mapped", "mapped-own", "zero", "link"]
    places = [f"{name}.test 7" for name in names]
    assert call_from_host(plain, *places) == [ECHOED] * len(places)
    result = assert_calls(plain, allow("*.test:7"), dict.fromkeys(places, "refused"))
    assert len(result.report["network"]["failed"]) == len(names)
    assert f"add --allow-host {NEAR}:7" in result.notices
    assert_calls(plain, allow("*.test:7", "localhost:7", f"{NEAR}:7"), {
        "loop.test 7": ECHOED, "loop6.test 7": ECHOED, "own.test 7": ECHOED,
        "own6.test 7": "refused", "link.test 7": "refused"})


def test_localhost_is_one_service_of_the_host(plain, internet):
    internet.serve_near("127.0.0.1 5432", "::1 5433", "127.0.0.1 5434")
    result = assert_calls(plain, allow("localhost:5432", "localhost:5433", "localhost:1"), {
        "127.0.0.1 5432": ECHOED, "::1 5432": ECHOED, "localhost. 5432": ECHOED,
        "127.0.0.1 5433": ECHOED, "localhost 5434": "refused", "localhost 1": "refused"})
    assert "cannot connect to 'localhost:1': Connection refused" in result.notices


def test_own_server_may_have_the_port_of_an_allowed_name(plain, internet):
    internet.serve()
    script = (f"sleep 99 | python3 {internet.program} echo ':: 80' | {{ read -r _; "
              'python3 -Sc "$0" "localhost 80"; curl -sf api.test; kill 0; }')
    result = plain.run("sh", "-c", f"trap : TERM; {script}; :", CALL,
                       flags=f"--ro {internet.program} --allow-host api.test")
    assert result.stdout == f"{ECHOED}\nfar\n"


def test_every_resolver_finds_allowed_names(plain, internet):
    internet.serve()
    internet.files.write("nsswitch.conf", "hosts: files [NOTFOUND=return] dns\n")
    node = """const dns = require("dns").promises;
        dns.resolve4("api.test").then(() => dns.resolve6("api.test"))
        .then(() => dns.resolve4("no.test").catch(error => console.log(error.code)))
        .then(() => fetch("http://api.test")).then(r => r.text()).then(console.log)"""
    result = plain.run("sh", "-ec", 'node -e "$0"; busybox nslookup api.test >/dev/null', node,
                       flags=allow("api.test"))
    assert result.stdout == "ENOTFOUND\nfar\n\n"


def test_npm_ci_over_tls(site, internet):
    files = internet.files
    files.host("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
               "-nodes", "-subj", "/CN=api.test", "-addext", "subjectAltName=DNS:api.test",
               "-keyout", "key", "-out", "certificate")
    files.write("package/package.json", '{"name": "dep", "version": "1.0.0"}')
    files.host("tar", "czf", "www/dep.tgz", "package")
    internet.serve("certificate", "key")
    root = {"dependencies": {"dep": "1.0.0"}}
    lock = {"lockfileVersion": 3, "packages": {"": root, "node_modules/dep": {
        "version": "1.0.0", "resolved": "https://api.test/dep.tgz"}}}
    project = site.repository("a", {
        "package.json": json.dumps(root), "package-lock.json": json.dumps(lock),
        ".npmrc": "audit=false\nupdate-notifier=false\nfetch-retries=0\n"
                  f"cafile={files / 'certificate'}\n"})
    # npm could not reach this proxy, so it must not be told of it.
    site.home.write(".npmrc", f"https-proxy=http://proxy.test:{PROXY}\n")
    flags = f"--ro {files / 'certificate'} --prepare 'npm ci' --prepare-host"

    result = check(project, "true", flags=f"{flags} other.test", status=FAILURE)
    assert "add --prepare-host api.test" in result.stderr
    assert result.report["prepare_network"]["refused"] == [{"name": "api.test", "port": None}]
    result = check(project, "sh", "-ec", "cat node_modules/dep/*.json; ! getent hosts api.test",
                   flags=f"{flags} api.test")
    assert '"dep"' in result.stdout and caveat_kinds(result) == {"network"}
    assert "need --prepare" in project.berth(
        "check", "--prepare-host", "api.test", "--", "true", status=125).stderr
    assert "cannot" in check_error(project, "--backend landlock --allow-host api.test")


def test_redis_client(plain, internet):
    internet.spawn_far("redis-server", "--protected-mode", "no", "--save", "").expect("Ready to")
    ping = "redis-cli", "-h", "api.test", "ping"
    assert plain.run(*ping, flags=allow("api.test:6379")).stdout == "PONG\n"
    result = plain.run(*ping, flags=allow("api.test"), status=FAILURE)
    assert "add --allow-host api.test:6379" in result.notices


def test_proxy_of_the_host_is_used_and_not_shown(plain, internet):
    internet.serve().serve_near("127.0.0.1 7")
    env = {"https_proxy": f"http://me:p%40ss@proxy.test:{PROXY}/", "no_proxy": "x, .cdn.test",
           "http_proxy": "http://proxy.test", "SSL_CERT_DIR": "/etc/ssl"}
    flags = allow("*.test:7", "api.test:22")
    assert_calls(plain, flags, {
        "only-the-proxy-knows.test 7": ECHOED, f"api.test {GREETER}": "hello",
        "a.cdn.test 7": ECHOED, "loop.test 7": "refused"}, env=env)
    assert re.findall("CONNECT (.*) me:p@ss", internet.log) == [
        "only-the-proxy-knows.test:7", "api.test:22"]
    inside = plain.run("env", flags=flags, env=env).stdout
    assert "proxy" not in inside.lower() and "SSL_CERT_DIR=" in inside
    for url, reason in ((f"me:wrong@proxy.test:{PROXY}", "status 407"),
                        ("socks5://me:wrong@proxy.test", "http://")):
        result = assert_calls(plain, flags, {"api.test 7": "refused"}, env={"HTTPS_PROXY": url})
        assert reason in result.notices and "wrong" not in result.stderr


def test_large_transfers_arrive_whole_even_after_the_command_exits(plain, internet):
    internet.serve()
    script = f"""
import os, socket, threading
def exchange(size):
    data, peer = os.urandom(size), socket.create_connection(("api.test", {ECHO}))
    threading.Thread(target=lambda: (peer.sendall(data), peer.shutdown(1))).start()
    print(peer.makefile("rb").read() == data + b" and the end")
exchange(40 << 20)
peers = [socket.create_connection(("api.test", {ECHO})) for _ in range(200)]
print(all(peer.send(b"x") and peer.recv(1) == b"x" for peer in peers))
last = socket.create_connection(("api.test", {GREETER}))
last.recv(5)
last.sendall(bytes(9_000_000))
"""
    result = plain.run("python3", "-Sc", script, flags=allow("api.test:7", "api.test:22"))
    assert result.stdout == "True\nTrue\n"
    wait_until(lambda: internet.log)
    assert internet.log == "got 9000000\n"


def test_refused_names_are_escaped_and_bounded(plain, internet):
    script = r"""
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
for label in [b"\x1b[2J;a.test", *(b"n%d" % n for n in range(300))]:
    name = bytes([len(label)]) + label + b"\4test\0"
    server.sendto(b"id\1\0\0\1" + bytes(6) + name + b"\0\1\0\1", ("127.0.0.1", 53))
    assert server.recv(512)[3] & 15 == 3
"""
    result = plain.run("python3", "-Sc", script, flags=allow("*.a.test"))
    assert "\x1b" not in result.stderr and "is no host name" in result.notices
    assert len(result.messages) < 15 and "at least 90 more" in result.notices
    assert len(result.report["network"]["refused"]) == 100 and result.report["network"]["truncated"]


def test_published_ports_reach_any_server_from_loopback_only(plain, internet):
    server = start_echo(plain, internet, "--publish 8001 --publish 9002:8002 --publish 9003:80 "
                        "--publish 8004", "127.0.0.1 8001", "::1 8002", "0.0.0.0 80")
    places = [f"{host} {port}" for host in ("127.0.0.1", "::1") for port in (8001, 9002, 9003)]
    assert call_from_host(plain, *places) == [ECHOED] * 6
    assert call_from_host(plain, f"{NEAR} 8001", "::1 8002", "::1 8004") == ["refused"] * 3
    result = plain.run("true", flags="--publish 9002:1", status=125)
    assert "localhost:9002: Address already in use" in result.stderr
    assert "port 8002 is published at localhost:9002" in server.finish("\n").stderr


def test_substitute_port_stays_with_the_checkout(text, internet):
    internet.serve_near("::1 8000")
    other = text.worktree("b")
    ports = []
    for checkout in text, other, text:
        result = checkout.run("true", flags="-q --publish 8000")
        ports.append(result.report["network"]["published"][0]["host_port"])
        assert f"localhost:{ports[-1]}" in result.stderr
    assert ports[0] == ports[2] and 8000 not in ports
    start_echo(other, internet, "--publish 8000", "127.0.0.1 8000")
    assert call_from_host(text, f"127.0.0.1 {ports[1]}") == [ECHOED]


def test_relay_outlasts_a_stopped_launcher_and_not_a_killed_one(plain, internet):
    server = start_echo(plain, internet, "--publish 8000", "127.0.0.1 8000")
    pid = server.popen.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    os.killpg(pid, signal.SIGSTOP)
    assert call_from_host(plain, "::1 8000") == [ECHOED]
    server.kill()

    def has_ended(child):
        try:
            return ") Z " in Path(f"/proc/{child}/stat").read_text()
        except OSError:
            return True
    wait_until(lambda: all(map(has_ended, children)))
    assert call_from_host(plain, "::1 8000") == ["refused"]


def test_config_needs_trust_and_shows_in_the_policy(plain):
    for config in "publish: [8000]", "allow_hosts: ['*.Example.test', '[::1]:5']\npublish: [1:2]":
        plain.write("berth.yaml", config)
        assert "berth trust" in plain.run("true", status=125).stderr
    net = json.loads(plain.berth("policy", "--json").stdout)["net"]
    assert [(host["name"], host["port"]) for host in net["hosts"]] == [
        ("*.example.test", 80), ("*.example.test", 443), ("::1", 5)]
    assert [(port["host_port"], port["port"]) for port in net["published"]] == [(1, 2)]
    text = plain.berth("policy").stdout
    assert "host [::1]:5 " in text and "port 2 is published at localhost:1 " in text
    assert json.loads(plain.berth("policy", "--json", "--net").stdout)["net"]["hosts"] == []

    plain.write("berth.yaml", "net: true")
    net = json.loads(plain.berth("policy", "--json", "--allow-host", "a.test:1").stdout)["net"]
    assert not net["allowed"] and len(net["hosts"]) == 1


def test_what_cannot_be_granted_is_refused(plain):
    for flags, reason in {
        "--allow-host https://me:secret@a.test/": "without a scheme", "--allow-host '*'": "--net",
        "--allow-host 'a*.test'": "not a name", "--allow-host 127.1": "not a name",
        "--allow-host a.test:0": "1 to 65535", "--allow-host 0.0.0.0": "cannot relay",
        "--publish 0.0.0.0:1:2": "HOST_PORT:PORT", "--net --allow-host a.test": "drop one",
        "--net --publish 1": "drop one", "--publish 5 --allow-host localhost:5": "host's service",
        "--backend shim --allow-host a.test": "shim back end cannot",
        "--backend landlock --publish 1": "landlock back end cannot",
    }.items():
        result = plain.run("echo", "started", flags=flags, status=FAILURE)
        assert reason in result.stderr and "secret" not in result.stderr and not result.stdout
    nested = plain.run(BERTH, "run", "--net", "--", "true", status=125,
                       flags=f"--ro {BERTH} --allow-host a.test")
    assert "cannot honour --net" in nested.stderr
