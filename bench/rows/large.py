"""Runs on the large tree, against git's own work on it."""

import os
from collections.abc import Iterator

from ..harness import Harness, interleave, remove
from ..kernel import prepared_repository
from ..results import MEGABYTE, Result, Unit

SAMPLES_PER_REPETITION = 5
BUILD = ("sh", "-c", "test -e vmlinux.o || echo built >vmlinux.o")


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
    yield Result("`run -- true`, nothing changed", runs, "`git status`", statuses, target=2)

    firsts, added = [], []
    for _ in range(harness.repetitions):
        path = harness.directory("worktree")
        os.sync()
        added.append(
            native.run(repository, "git", "worktree", "add", "-q", "--detach", str(path)).seconds)
        firsts.append(berth.run(path, *BUILD).seconds)
        peaks.append(berth.peak_memory(path, "test", "-e", "vmlinux.o"))
        remove(path)
    yield Result("first run in a new worktree", firsts, "`git worktree add`", added, target=0.5)
    yield Result("peak memory", [max(peaks)], "100 MB", [100 * MEGABYTE], target=1, unit=Unit.BYTES,
                 note="the most of a cold run and of later ones")
    harness.remove_stores(home)
    remove(first)
    native.run(repository, "git", "worktree", "prune")
