"""What `berth state` takes on a store with many checkouts, half of them gone."""

import json
from collections.abc import Iterator

from ..harness import BenchError, Harness, Runner, interleave, remove
from ..results import Result

CHECKOUTS = 1000
SAMPLES_PER_REPETITION = 3


def measure(harness: Harness) -> Iterator[Result]:
    repository, home = harness.directory("repository"), harness.directory("home")
    (repository / ".gitignore").write_text("out\n")
    harness.commit_all(repository)
    run = harness.through_berth(home)
    checkouts = [harness.worktree(repository) for _ in range(CHECKOUTS)]
    for checkout in checkouts:
        run.run(checkout, "sh", "-c", "test -e out || echo built > out")
    remove(*checkouts[::2])

    berth = Runner(run.env, [harness.berth])
    items = json.loads(berth.run(repository, "state", "--json").output)["items"]
    orphans = {item["checkout"] for item in items if item["status"] == "ORPHAN"}
    if len(orphans) != CHECKOUTS // 2:
        raise BenchError(f"state found {len(orphans)} vanished checkouts")
    state, peer = interleave(
        SAMPLES_PER_REPETITION * harness.repetitions,
        lambda: berth.run(repository, "state").seconds,
        lambda: harness.native.run(home, "du", "-s", ".").seconds)
    work = f"`state`, {CHECKOUTS} checkouts"
    yield Result(work, state, "`du` of the store", peer)
    yield Result(work, state, "one second", [1.0], target=1)
