"""What ten times the files, builds or checkouts cost."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ..harness import BenchError, Harness, Runner, expect_start, interleave
from ..results import Result, Unit

SAMPLES_PER_REPETITION = 3
SOURCE = "part0/file1.c"
MAKEFILE = f"out: {SOURCE}; cat $< >$@\n"

# Prepares a store for that many, and returns berth's arguments and a maker of places to run in.
Setup = Callable[[Harness, Runner, int], tuple[list[str], Callable[[], Path]]]


def _in_new_worktrees(harness: Harness, berth: Runner,
                      repository: Path) -> tuple[list[str], Callable[[], Path]]:
    expect_start(berth.run(harness.worktree(repository), "run", "make"), "warm")
    return ["run", "make"], lambda: harness.worktree(repository)


def _files(harness: Harness, berth: Runner, count: int) -> tuple[list[str], Callable[[], Path]]:
    repository = harness.repository_of(count, MAKEFILE)
    berth.run(repository, "run", "make")
    return _in_new_worktrees(harness, berth, repository)


def _builds(harness: Harness, berth: Runner, count: int) -> tuple[list[str], Callable[[], Path]]:
    repository = harness.repository_of(20, MAKEFILE)
    for number in range(count):
        checkout = harness.worktree(repository)
        (checkout / SOURCE).write_text(f"int version = {number};\n")
        berth.run(checkout, "run", "--cold", "make")
    # A cold start can leave a second snapshot, of the sources that it stands on.
    if harness.count_snapshots(Path(berth.env["BERTH_HOME"]), repository) < count:
        raise BenchError(f"{count} builds left fewer snapshots than that")
    return _in_new_worktrees(harness, berth, repository)


def _checkouts(harness: Harness, berth: Runner, count: int) -> tuple[list[str], Callable[[], Path]]:
    repository = harness.repository_of(20)
    for _ in range(count):
        berth.run(harness.worktree(repository), "run", "sh", "-c", "test -e out || touch out")
    return ["gc", "--orphans"], lambda: repository


SETUPS: dict[str, tuple[Setup, int, str]] = {
    "files": (_files, 2000, "first run in a new worktree"),
    "builds": (_builds, 30, "first run in a new worktree"),
    "checkouts": (_checkouts, 30, "`gc --orphans`"),
}


class _Store:
    """A store that holds `count` of something, and the work to measure in it."""

    def __init__(self, harness: Harness, setup: Setup, count: int) -> None:
        self.home = harness.directory("home")
        self.berth = Runner(harness.through_berth(self.home).env, [harness.berth])
        self.arguments, self.place = setup(harness, self.berth, count)
        harness.settle(self.home)

    def seconds(self) -> float:
        return self.berth.run(self.place(), *self.arguments).seconds

    def peak(self) -> int:
        return self.berth.peak_memory(self.place(), *self.arguments)


def measure(harness: Harness) -> Iterator[Result]:
    for name, (setup, count, work) in SETUPS.items():
        few, many = (_Store(harness, setup, size) for size in (count, 10 * count))
        os.sync()
        seconds, few_seconds = interleave(SAMPLES_PER_REPETITION * harness.repetitions,
                                          many.seconds, few.seconds)
        title, peer = f"{work}, {10 * count} {name}", f"{count} {name}"
        yield Result(title, seconds, peer, few_seconds, target=10)
        yield Result(f"{title}: memory", [many.peak()], peer, [few.peak()], target=10,
                     unit=Unit.BYTES)
        harness.remove_stores(few.home, many.home)
