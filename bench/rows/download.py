"""A download through `--allow-host`, against the same through `socat`."""

import contextlib
import socket
import subprocess
import threading
import time
from collections.abc import Iterator

from ..harness import BenchError, Harness, Runner, interleave, remove
from ..results import Result

GIBIBYTES = 2
BLOCK = bytes(1 << 20)
SIZE = GIBIBYTES << 30
SAMPLES_PER_REPETITION = 3
LOOPBACK = "127.0.0.1"


def serve(server: socket.socket) -> None:
    while True:
        try:
            client, _ = server.accept()
        except OSError:
            return
        with client, contextlib.suppress(ConnectionError):
            if client.recv(4096):
                client.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % SIZE)
                for _ in range(SIZE // len(BLOCK)):
                    client.sendall(BLOCK)


@contextlib.contextmanager
def socat_to(port: int) -> Iterator[int]:
    with socket.create_server((LOOPBACK, 0)) as probe:
        front = probe.getsockname()[1]
    try:
        socat = subprocess.Popen(["socat", f"TCP-LISTEN:{front},bind={LOOPBACK},reuseaddr,fork",
                                  f"TCP:{LOOPBACK}:{port}"])
    except OSError as error:
        raise BenchError(f"cannot run 'socat': {error.strerror}") from error
    try:
        while socat.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((LOOPBACK, front)) == 0:
                    break
            time.sleep(0.01)
        yield front
    finally:
        socat.terminate()
        socat.wait()


def measure(harness: Harness) -> Iterator[Result]:
    repository, home = harness.repository_of(1), harness.directory("home")

    def download(runner: Runner, port: int) -> float:
        outcome = runner.run(repository, "curl", "-qsSf", "-o", "/dev/null", "-w",
                             "%{size_download}\n", f"http://{LOOPBACK}:{port}/")
        if str(SIZE) not in outcome.output.split():
            raise BenchError(f"the download was cut short: {outcome.output}")
        return outcome.seconds

    with socket.create_server((LOOPBACK, 0)) as server:
        port = server.getsockname()[1]
        threading.Thread(target=serve, args=[server], daemon=True).start()
        berth = harness.through_berth(home, "--allow-host", f"localhost:{port}")
        berth.run(repository, "true")
        with socat_to(port) as front:
            ours, theirs = interleave(
                SAMPLES_PER_REPETITION * harness.repetitions,
                lambda: download(berth, port), lambda: download(harness.native, front))
        server.shutdown(socket.SHUT_RDWR)

    harness.remove_stores(home)
    remove(repository)
    yield Result(f"a run that downloads {GIBIBYTES} GiB from loopback through `--allow-host`", ours,
                 "`socat`", theirs, target=1)
