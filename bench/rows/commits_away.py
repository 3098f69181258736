"""The first build in a fresh worktree that is five commits ahead of the one that was built."""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from ..harness import interleave, remove
from ..project import Checkout, Project
from ..results import Result, Scale

WORK = "a new worktree 5 commits away"


def measure(project: Project) -> Iterator[Result]:
    harness, workload = project.harness, project.workload
    home = harness.directory("home")
    berth = harness.through_berth(home)
    project.built_checkout(berth)
    numbers = count(1001)
    steps = []  # of each sample; berth's is first, then the peer's

    def sample(place: Callable[[Path], Checkout]) -> float:
        # Each sample has edits of its own, so neither side gains from an earlier one.
        checkout, number = place(project.worktree()), next(numbers)
        _add_commits(project, checkout, number)
        harness.settle(home)
        build = checkout.configure_and_build()
        steps.append(build.steps)
        checkout.check_program(number)
        remove(checkout.path)
        return build.seconds

    with project.filled_cache() as cache:
        seconds, peer = interleave(
            harness.repetitions,
            lambda: sample(lambda path: Checkout(workload, path, berth)),
            lambda: sample(lambda path: Checkout(workload, path, cache.runner(path))))
        result = Result(WORK, seconds, cache.name, peer, Scale.SPEEDUP, 1,
                        note=f"berth ran {steps[0]} steps of {steps[1]}")
        yield result
        if not result.met:
            both = project.home_with_cache
            seconds = [sample(lambda path: project.with_cache_inside(both, cache, path))
                       for _ in range(harness.repetitions)]
            yield Result(f"{WORK}, with the cache inside", seconds, cache.name, peer,
                         Scale.SPEEDUP, 1)
    harness.remove_stores(home)


def _add_commits(project: Project, checkout: Checkout, number: int) -> None:
    native = project.harness.native
    checkout.edit(number)
    for name, text in project.workload.commits:
        with open(checkout.path / name, "a") as file:
            file.write(f"\n{text.replace('@', str(number))}\n")
        native.run(checkout.path, "git", "add", "-A")
        native.run(checkout.path, "git", "-c", "user.name=bench", "-c",
                   "user.email=bench@example.invalid", "commit", "-qm", f"Change {name}")
