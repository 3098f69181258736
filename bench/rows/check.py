"""Checks of a large commit, against `git worktree add`. The tree is Debian's linux-source."""

import os
from collections.abc import Iterator

from ..harness import Harness, Runner, interleave, remove
from ..kernel import EDITED, MARK, prepared_repository
from ..results import Result, Scale

NEIGHBOURS_PER_REPETITION = 5
PEER = "`git worktree add`"


def measure(harness: Harness) -> Iterator[Result]:
    repository = prepared_repository(harness)
    native = harness.native
    neighbours: list[float] = []

    def checks() -> float:
        home = harness.directory("home")
        berth = Runner(native.with_env(BERTH_HOME=str(home)).env, (harness.berth, "check"))
        # Neither side may pay for writing out what the other left in the page cache.
        os.sync()
        first = berth.run(repository, "HEAD~", "--", "true").seconds
        os.sync()
        for _ in range(NEIGHBOURS_PER_REPETITION):
            neighbours.append(berth.run(repository, "HEAD", "--", "true").seconds)
        # Fails if the quick checks saw the first commit's files.
        berth.run(repository, "HEAD", "--", "grep", "-qF", MARK, EDITED[-1])
        harness.remove_stores(home)
        return first

    def worktree() -> float:
        path = harness.directory("worktree")
        os.sync()
        added = native.run(repository, "git", "worktree", "add", "-q", "--detach", str(path))
        remove(path)
        native.run(repository, "git", "worktree", "prune")
        return added.seconds

    # Whichever side came first would otherwise read the pack from the disk.
    native.run(repository, "sh", "-c", "cat .git/objects/pack/* >/dev/null")
    files = native.run(repository, "git", "ls-files", "-z").output.count("\0")
    firsts, peer = interleave(harness.repetitions, checks, worktree)
    yield Result("first check", firsts, PEER, peer, target=1.25, note=f"{files} files")
    yield Result("check of a neighbouring commit", neighbours, PEER, peer, Scale.SPEEDUP, 20,
                 note=f"{len(EDITED)} files differ")
