"""Checks of a large commit, against `git worktree add`. The tree is Debian's linux-source."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..harness import BenchError, Harness, Runner, interleave, progress, remove
from ..results import Result, Scale

ARCHIVES = Path("/usr/src")
KEPT = Path(__file__).resolve().parents[2] / "build" / "bench"
EDITED = ("Makefile", "kernel/fork.c", "fs/open.c", "mm/memory.c", "include/linux/sched.h")
MARK = "edited by the benchmark"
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
        remove(home)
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


def prepared_repository(harness: Harness) -> Path:
    """Two commits with packed objects. Making them takes minutes, so they are kept."""
    archives = sorted(ARCHIVES.glob("linux-source-*.tar.*"))
    if not archives:
        raise BenchError(f"no kernel source in '{ARCHIVES}': install the linux-source package")
    repository = KEPT / archives[-1].name.partition(".tar")[0]
    if repository.exists():
        return repository

    progress(f"making a repository of '{archives[-1]}' in '{repository}'")
    draft = KEPT / "draft"
    if draft.exists():
        remove(draft)
    draft.mkdir(parents=True)
    harness.native.run(draft, "tar", "-xf", str(archives[-1]), "--strip-components=1",
                       "--no-same-owner")
    git = Runner(harness.native.env,
                 ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid",
                  "-c", "gc.auto=0", "-c", "core.looseCompression=0"))
    git.run(draft, "init", "-q")
    # Debian's .gitignore matches everything at the top.
    git.run(draft, "add", "-Af")
    git.run(draft, "commit", "-qm", "Add the sources")
    for name in EDITED:
        with open(draft / name, "a") as file:
            file.write(f"# {MARK}\n")
    git.run(draft, "commit", "-qam", "Edit a few files")
    git.run(draft, "repack", "-adq")
    return draft.rename(repository)
