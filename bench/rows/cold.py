"""A first build, with and without berth."""

from collections.abc import Iterator

from ..harness import BenchError, Runner, interleave, remove
from ..project import Project
from ..results import Result


def measure(project: Project) -> Iterator[Result]:
    yield against_native(project, "cold build")


def against_native(project: Project, work: str, *flags: str) -> Result:
    harness = project.harness
    steps = set()

    def sample(runner: Runner) -> float:
        checkout = project.checkout(runner)
        build = checkout.configure_and_build()
        checkout.check_program()
        steps.add(build.steps)
        remove(checkout.path)
        return build.seconds

    def through_berth() -> float:
        # An empty store, rather than --cold, so that the costs of a first use are counted too.
        home = harness.directory("home")
        seconds = sample(harness.through_berth(home, *flags))
        harness.remove_stores(home)
        return seconds

    berth, native = interleave(harness.repetitions, through_berth, lambda: sample(harness.native))
    if len(steps) != 1 or 0 in steps:
        raise BenchError(f"cold builds did not all do the full work: {sorted(steps)} steps")
    return Result(work, berth, "native", native, target=1.05, note=f"{steps.pop()} steps")
