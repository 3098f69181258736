"""The first build in a fresh worktree, once a sibling has been built: time and disk."""

from collections.abc import Iterator
from statistics import median

from ..harness import BenchError, allocated_bytes, remove
from ..project import Build, Checkout, Project
from ..report import quantity
from ..results import Failure, Result, Scale, Unit

SAMPLES_PER_REPETITION = 5
CACHE_SPEEDUP = 30
BUILD_STEP = "second worktree"
BOTH_STEPS = "second worktree, configure and build"


def measure(project: Project) -> Iterator[Result | Failure]:
    workload = project.workload
    native, cold = project.native
    builds, growth, no_ops = _sample_berth(project, native)
    seconds = [build.build_seconds for build in builds]

    yield Result(f"{BUILD_STEP}, steps run", [build.steps for build in builds],
                 "cold build", [cold.steps], Scale.WORST, 0, Unit.STEPS)
    yield Result(BUILD_STEP, seconds, f"{workload.build[0]} no-op", no_ops,
                 target=workload.no_op_limit,
                 note=f"first sibling: {quantity(seconds[0], Unit.SECONDS)}")
    try:
        yield from _against_cache(project, builds)
    except BenchError as error:
        yield Failure(f"{BUILD_STEP} against the compiler cache", str(error))
    yield _against_copy(project, builds)

    size = allocated_bytes(native.path / workload.build_directory)
    yield Result(f"{BUILD_STEP}, disk added", growth, "build directory", [size], Scale.PERCENT, 1,
                 Unit.BYTES, note=f"largest: {quantity(max(growth), Unit.BYTES)}")


def _sample_berth(project: Project, native: Checkout) -> tuple[list[Build], list[int], list[float]]:
    """Builds through berth, the store's growth by each, and the tool's own no-ops in between."""
    harness = project.harness
    home = harness.directory("home")
    berth = harness.through_berth(home)
    project.built_checkout(berth)

    builds, growth, no_ops = [], [], []
    for _ in range(SAMPLES_PER_REPETITION * harness.repetitions):
        checkout = project.checkout(berth)
        harness.settle(home)
        before = allocated_bytes(home)
        builds.append(checkout.configure_and_build())
        harness.settle(home)
        growth.append(allocated_bytes(home) - before)
        checkout.check_program()

        no_op = native.build()
        if no_op.steps:
            raise BenchError(f"the native no-op build ran {no_op.steps} steps")
        no_ops.append(no_op.seconds)
    harness.remove_stores(home)
    return builds, growth, no_ops


def _against_cache(project: Project, builds: list[Build]) -> Iterator[Result]:
    workload, cache = project.workload, project.cached
    yield Result(BUILD_STEP, [build.build_seconds for build in builds],
                 cache.name, [build.build_seconds for build in cache.builds],
                 Scale.SPEEDUP, CACHE_SPEEDUP, note=f"hits: {cache.hits}, misses: {cache.misses}")
    if workload.configure:
        yield Result(BOTH_STEPS, [build.seconds for build in builds],
                     cache.name, [build.seconds for build in cache.builds], Scale.SPEEDUP)


def _against_copy(project: Project, builds: list[Build]) -> Result:
    workload, native = project.workload, project.harness.native
    first, cold = project.native
    source = first.path / workload.build_directory
    seconds, steps = [], []
    for _ in range(project.harness.repetitions):
        checkout = project.checkout(native)
        copy = native.run(checkout.path, "cp", "-a", str(source), workload.build_directory)
        # With these left in, the build would be quick, but of the other worktree's sources.
        for name in workload.tied_files:
            (checkout.path / workload.build_directory / name).unlink()
        build = checkout.configure_and_build()
        seconds.append(copy.seconds + build.seconds)
        steps.append(build.steps)
        remove(checkout.path)
        if build.steps >= cold.steps:
            break  # The copy saved nothing, and cold builds have a row of their own.
    return Result(BOTH_STEPS if workload.configure else BUILD_STEP,
                  [build.seconds for build in builds], "`cp -a`, then build", seconds,
                  Scale.SPEEDUP, note=f"the copy ran {median(steps):g} steps")
