"""Builds under `--backend shim`: a first one, and the first in a fresh worktree."""

from collections.abc import Iterator

from ..harness import BenchError, remove
from ..project import Project
from ..results import Result, Scale
from . import cold

FLAGS = ("--backend", "shim")


def measure(project: Project) -> Iterator[Result]:
    yield cold.against_native(project, "cold build under the shim", *FLAGS)
    yield _second_worktree(project)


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
