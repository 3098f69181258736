"""The record's live view: logged opens, a large entry, and the mount of many entries."""

import json
import os
from collections.abc import Iterator
from statistics import median

from ..harness import BenchError, Harness, Runner, interleave, remove
from ..results import Failure, Result

OPENS = 5000
LARGE_BYTES = 100_000_000
ENTRIES = 100_000
MOUNT_SECONDS = 0.05
SAMPLES_PER_REPETITION = 5

# These run inside and print seconds, so that neither berth's start nor Python's is counted.
TIME_OPENS = """
import os, sys, time
paths = [f"/berth/record/many/{number}" for number in range(int(sys.argv[1]))]
start = time.perf_counter()
for path in paths:
    fd = os.open(path, os.O_RDONLY)
    assert os.read(fd, 4096)
    os.close(fd)
print(time.perf_counter() - start)
"""
TIME_READS = """
import sys, time
buffer = bytearray(128 * 1024)
def read(path):
    start, size = time.perf_counter(), 0
    with open(path, "rb", buffering=0) as file:
        while count := file.readinto(buffer):
            size += count
    assert size == int(sys.argv[1])
    return time.perf_counter() - start
for _ in range(int(sys.argv[2])):
    print(*map(read, sys.argv[3:]))
"""


class _Store:
    """A store of its own, and an empty repository to run in."""

    def __init__(self, harness: Harness) -> None:
        self.harness = harness
        self.samples = SAMPLES_PER_REPETITION * harness.repetitions
        self.repository, self.home = harness.directory("repository"), harness.directory("home")
        (self.repository / ".gitignore").write_text("")
        harness.commit_all(self.repository)

    def record(self, *args: str) -> str:
        berth = Runner(self.harness.through_berth(self.home).env, [self.harness.berth, "record"])
        return berth.run(self.repository, *args).output

    def live(self, domain: str, *flags: str) -> Runner:
        return self.harness.through_berth(
            self.home, "-q", "--record", domain, "--record-mode", "live", *flags)


def measure(harness: Harness) -> Iterator[Result | Failure]:
    store = _Store(harness)
    try:
        store.live("many").run(store.repository, "true")
    except BenchError as error:
        yield Failure("the live view", str(error).splitlines()[-1])
        return

    yield _large_entry(store)

    source = harness.directory("entries")
    for number in range(ENTRIES):
        (source / str(number)).write_text(f"note {number}\n")
    store.record("import", "many", str(source))
    remove(source)
    os.sync()
    yield _opens(store)
    yield _mount(store)
    harness.remove_stores(store.home)


def _opens(store: _Store) -> Result:
    def sample() -> float:
        outcome = store.live("many").run(store.repository, "python3", "-c", TIME_OPENS, str(OPENS))
        gets = json.loads(store.record("log", "--run", "last", "--json"))["items"]
        if len(gets) != OPENS or not all(get["allowed"] for get in gets):
            raise BenchError(f"{OPENS} opens left {len(gets)} lines in the log")
        return float(outcome.output)

    seconds = [sample() for _ in range(store.harness.repetitions)]
    return Result(f"open, read and close {OPENS:,} entries", seconds, "one second", [1.0], target=1,
                  note=f"{OPENS / median(seconds):,.0f} logged opens a second")


def _large_entry(store: _Store) -> Result:
    directory = store.harness.directory("large")
    plain = directory / "plain"
    plain.write_bytes(os.urandom(LARGE_BYTES))
    store.record("write", "large/entry", "--file", str(plain))
    output = store.live("large", "--ro", str(directory)).run(
        store.repository, "python3", "-c", TIME_READS, str(LARGE_BYTES), str(store.samples + 1),
        "/berth/record/large/entry", str(plain)).output
    remove(directory)
    first, *cached = ([float(word) for word in line.split()] for line in output.splitlines())
    return Result("read a cached 100 MB entry", [pair[0] for pair in cached], "a plain file",
                  [pair[1] for pair in cached], target=2.2,
                  note=f"a run's first read takes {1000 * first[0]:.0f} ms")


def _mount(store: _Store) -> Result:
    """A whole run that finds one entry, less one that has no record."""
    # A checkout that has read entries would make the two runs switch between two builds.
    checkout = store.harness.worktree(store.repository)
    bare = store.harness.through_berth(store.home, "-q")
    bare.run(checkout, "true")
    last = f"/berth/record/many/{ENTRIES - 1}"
    mounted, without = interleave(
        store.samples,
        lambda: store.live("many").run(checkout, "test", "-s", last).seconds,
        lambda: bare.run(checkout, "test", "-d", "/").seconds)
    return Result(f"what mounting {ENTRIES:,} entries adds to a run",
                  [seconds - median(without) for seconds in mounted], "50 ms", [MOUNT_SECONDS],
                  target=1, note=f"a run without them takes {1000 * median(without):.0f} ms")
