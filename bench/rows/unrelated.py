"""Where berth loses: a project that shares code with the one that was built, but no history."""

from collections.abc import Iterator

from ..harness import BenchError
from ..project import Checkout, Project
from ..results import Result


def measure(project: Project) -> Iterator[Result]:
    """A cache hits as in a second worktree, as it knows no projects."""
    harness = project.harness
    home = harness.directory("home")
    project.built_checkout(harness.through_berth(home))
    seconds = []
    for number in range(harness.repetitions):
        runner = harness.through_berth(home, "--project", f"unrelated-{number}")
        build = Checkout(project.workload, project.worktree(), runner).configure_and_build()
        if not build.steps:
            raise BenchError("an unrelated project started warm")
        seconds.append(build.seconds)
    harness.remove_stores(home)
    yield Result("unrelated project, same dependencies", seconds, project.cached.name,
                 [build.seconds for build in project.cached.builds])
