"""A project that shares code with the one that was built, but no history."""

from collections.abc import Iterator
from itertools import count

from ..harness import BenchError, interleave, remove
from ..project import Checkout, Project
from ..results import Result

SAMPLES_PER_REPETITION = 3
CACHE_LIMIT = 1.1
LEAST_COLD_STEPS = 20  # Each workload has about 30, and the edit alone takes under 10.


def measure(project: Project) -> Iterator[Result]:
    """A cache hits as in a second worktree, as it knows no projects."""
    harness, home = project.harness, project.home_with_cache
    numbers = count(1)

    def build(checkout: Checkout) -> float:
        # Each project has some code of its own, which no cache has seen.
        number = next(numbers)
        checkout.edit(number)
        harness.settle(home)
        done = checkout.configure_and_build()
        checkout.check_program(number)
        if done.steps < LEAST_COLD_STEPS:
            raise BenchError("an unrelated project started warm")
        remove(checkout.path)
        return done.seconds

    def as_new_project() -> tuple[str, str]:
        return "--project", f"unrelated-{next(numbers)}"

    with project.filled_cache() as cache:
        def alone() -> float:
            path = project.worktree()
            return build(Checkout(project.workload, path, cache.runner(path)))

        def inside() -> float:
            path = project.worktree()
            return build(project.with_cache_inside(home, cache, path, *as_new_project()))

        shared, peer = interleave(SAMPLES_PER_REPETITION * harness.repetitions, inside, alone)
    yield Result("unrelated project, with `--compiler-cache shared`", shared, cache.name, peer,
                 target=CACHE_LIMIT)
    cold = build(project.checkout(harness.through_berth(home, *as_new_project())))
    yield Result("unrelated project, without a compiler cache", [cold], cache.name, peer)
