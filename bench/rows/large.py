"""Runs on the large tree, against git's own work on it."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..harness import Harness, allocated_bytes, expect_start, interleave, making, remove
from ..kernel import prepared_repository
from ..results import MEGABYTE, Result, Scale, Unit

SAMPLES_PER_REPETITION = 5
BUILD = making("vmlinux.o: init/main.c; cat $< >$@")
PEER = "`git worktree add`"


def measure(harness: Harness) -> Iterator[Result]:
    repository, native = prepared_repository(harness), harness.native
    home = harness.directory("home")
    berth = harness.through_berth(home)
    # Its own worktree, since git refreshes the index and berth reads every file.
    first = harness.worktree(repository)
    os.sync()
    peaks = [berth.peak_memory(first, *BUILD)]
    for _ in range(2):
        native.run(first, "git", "status")
        berth.run(first, "true")
    os.sync()
    runs, statuses = interleave(SAMPLES_PER_REPETITION * harness.repetitions,
                                lambda: berth.run(first, "true").seconds,
                                lambda: native.run(first, "git", "status").seconds)
    yield Result("`run -- true`, nothing changed", runs, "`git status`", statuses, target=1.5)

    warm, cold, added, growth = [], [], [], []
    for number in range(harness.repetitions):
        path, seconds = _add_worktree(harness, repository)
        added.append(seconds)
        warm.append(expect_start(berth.run(path, *BUILD), "warm").seconds)
        peaks.append(berth.peak_memory(path, "test", "-e", "vmlinux.o"))
        remove(path)

        path, seconds = _add_worktree(harness, repository)
        added.append(seconds)
        harness.settle(home)
        before = allocated_bytes(home)
        # With a setting that no other checkout has used, there is no step to adopt.
        cold.append(expect_start(berth.run(path, *BUILD, f"SETTING={number}"), "cold").seconds)
        harness.settle(home)
        growth.append(allocated_bytes(home) - before)
        remove(path)
    yield Result("first run in a new worktree", warm, PEER, added, target=0.5)
    yield Result("cold start in a new worktree", cold, PEER, added, target=0.5)
    yield Result("cold start in a new worktree, disk added to the store", growth, "the tree",
                 [allocated_bytes(first)], Scale.PERCENT, 1, Unit.BYTES)
    yield Result("peak memory", [max(peaks)], "100 MB", [100 * MEGABYTE], target=1, unit=Unit.BYTES,
                 note="the most of a cold run and of later ones")
    harness.remove_stores(home)
    remove(first)
    native.run(repository, "git", "worktree", "prune")


def _add_worktree(harness: Harness, repository: Path) -> tuple[Path, float]:
    path = harness.directory("worktree")
    os.sync()
    added = harness.native.run(repository, "git", "worktree", "add", "-q", "--detach", str(path))
    return path, added.seconds
