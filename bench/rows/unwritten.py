"""Runs while the kernel holds a gigabyte of another program's unwritten data."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from ..harness import BenchError, Harness, remove
from ..results import Result

GIGABYTE = 10**9
SAMPLES_PER_ROUND = 10
FLUSH_SECONDS = 6  # berth syncs the store's filesystem within this time of a run
NOISE = 1.1


def measure(harness: Harness) -> Iterator[Result]:
    repository, home = harness.repository_of(200), harness.directory("home")
    berth, other = harness.through_berth(home), harness.directory("other") / "data"

    def sample() -> list[float]:
        return [berth.run(repository, "sh", "-c", "date +%N >out").seconds
                for _ in range(SAMPLES_PER_ROUND)]

    def settle() -> None:
        time.sleep(FLUSH_SECONDS)
        other.unlink(missing_ok=True)
        os.sync()

    sample()
    clean: list[float] = []
    dirty: list[float] = []
    spoiled = 0
    while len(dirty) < SAMPLES_PER_ROUND * harness.repetitions:
        settle()
        without = sample()
        settle()
        harness.native.run(other.parent, "sh", "-c", f"head -c {GIGABYTE} /dev/zero >{other.name}")
        beside = sample()
        # Any program's sync spoils a round. If runs synced, every round would be spoiled.
        if _unwritten_bytes() >= GIGABYTE * 0.9:
            clean += without
            dirty += beside
        elif (spoiled := spoiled + 1) > harness.repetitions:
            raise BenchError("the data was written out before the runs had ended")
    harness.remove_stores(home)
    remove(other.parent)
    note = f"slowest: {max(dirty) / max(clean):.2f}x the slowest without; spoiled rounds: {spoiled}"
    yield Result("a run beside 1 GB of unwritten data", dirty, "the same without", clean,
                 target=NOISE, note=note)


def _unwritten_bytes() -> int:
    match = re.search(r"^Dirty: *(\d+) kB", Path("/proc/meminfo").read_text(), re.MULTILINE)
    return 1024 * int(match[1]) if match else 0
