"""Builds under `--backend shim`: a first one, and the first in a fresh worktree."""

from collections.abc import Iterator

from ..harness import BenchError, Runner, interleave, remove
from ..project import Project
from ..results import Result, Scale

FLAGS = ("--backend", "shim")


def measure(project: Project) -> Iterator[Result]:
    yield _cold(project)
    yield _second_worktree(project)


def _cold(project: Project) -> Result:
    harness = project.harness
    steps = set()

    def sample(runner: Runner) -> float:
        checkout = project.checkout(runner)
        build = checkout.configure_and_build()
        checkout.check_program()
        steps.add(build.steps)
        remove(checkout.path)
        return build.seconds

    def under_shim() -> float:
        home = harness.directory("home")
        seconds = sample(harness.through_berth(home, *FLAGS))
        harness.remove_stores(home)
        return seconds

    shim, native = interleave(harness.repetitions, under_shim, lambda: sample(harness.native))
    if len(steps) != 1 or 0 in steps:
        raise BenchError(f"cold builds did not all do the full work: {sorted(steps)} steps")
    return Result("cold build under the shim", shim, "native", native, target=1.05,
                  note=f"{steps.pop()} steps")


def _second_worktree(project: Project) -> Result:
    harness = project.harness
    home = harness.directory("home")
    berth = harness.through_berth(home, *FLAGS)
    remove(project.built_checkout(berth).path)
    seconds = []
    for _ in range(harness.repetitions):
        checkout = project.checkout(berth)
        build = checkout.configure_and_build()
        if build.steps:
            raise BenchError(f"{build.steps} steps ran in a second worktree under the shim")
        checkout.check_program()
        seconds.append(build.seconds)
        remove(checkout.path)
    harness.remove_stores(home)
    return Result("second worktree under the shim", seconds, project.cached.name,
                  [build.seconds for build in project.cached.builds], Scale.SPEEDUP, 1)
