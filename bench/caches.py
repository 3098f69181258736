"""The compiler caches that berth is compared with, each private to one measurement."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .harness import BenchError, Harness, Runner
from .servers import await_server, free_port


@dataclass(frozen=True)
class Cache:
    name: str
    # The runner that builds the given worktree with this cache.
    runner: Callable[[Path], Runner]
    # Hits and misses so far.
    counts: Callable[[], tuple[int, int]]


# The path is the directory in which the cache keeps everything.
CacheFactory = Callable[[Harness, Path], AbstractContextManager[Cache]]


@contextmanager
def ccache(harness: Harness, directory: Path) -> Iterator[Cache]:
    base = harness.native.with_env(
        CCACHE_DIR=str(directory), CCACHE_CONFIGPATH=str(directory / "ccache.conf"),
        CCACHE_NOHASHDIR="1", CMAKE_C_COMPILER_LAUNCHER="ccache",
        CMAKE_CXX_COMPILER_LAUNCHER="ccache")

    def counts() -> tuple[int, int]:
        lines = base.run(directory, "ccache", "--print-stats").output.splitlines()
        stats = dict(line.split("\t") for line in lines)
        hits = int(stats["direct_cache_hit"]) + int(stats["preprocessed_cache_hit"])
        return hits, int(stats["cache_miss"])

    yield Cache("ccache", lambda worktree: base.with_env(CCACHE_BASEDIR=str(worktree)), counts)


@contextmanager
def sccache(harness: Harness, directory: Path) -> Iterator[Cache]:
    program = harness.sccache
    if not shutil.which(program):
        raise BenchError("cannot find sccache: put it on PATH, or install micromamba so that "
                         "./dev can fetch it from conda-forge")
    (directory / "config").touch()
    # A port, because older versions ignore a request for a unix socket and would reach the
    # user's own server. Incremental compilations cannot be cached.
    port = free_port()
    base = harness.native.with_env(
        SCCACHE_DIR=str(directory / "cache"), SCCACHE_CONF=str(directory / "config"),
        SCCACHE_SERVER_PORT=str(port), RUSTC_WRAPPER=program, CARGO_INCREMENTAL="0")

    def counts() -> tuple[int, int]:
        output = base.run(directory, program, "--show-stats", "--stats-format=json").output
        stats = json.loads(output)["stats"]
        return (sum(stats["cache_hits"]["counts"].values()),
                sum(stats["cache_misses"]["counts"].values()))

    in_foreground = base.with_env(SCCACHE_START_SERVER="1", SCCACHE_NO_DAEMON="1")
    with subprocess.Popen([program], env=in_foreground.env, stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL) as server:
        try:
            # A client that found none would start a daemon, which would outlive the benchmark.
            await_server(server, port)
            yield Cache("sccache", lambda worktree: base, counts)
        finally:
            server.terminate()
