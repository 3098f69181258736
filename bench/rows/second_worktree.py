"""The first build in a fresh worktree, once a sibling has been built: time and disk."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from ..harness import BenchError, allocated_bytes, remove
from ..project import Build, Checkout, Project
from ..report import quantity
from ..results import Failure, Result, Scale, Unit

SAMPLES_PER_REPETITION = 5
CACHE_SPEEDUP = 30
CACHE_SPEEDUP_WITH_CONFIGURE = 5
BUILD_STEP = "second worktree"
BOTH_STEPS = "second worktree, configure and build"


@dataclass
class _Samples:
    builds: list[Build] = field(default_factory=list)
    store_growth: list[int] = field(default_factory=list)
    result_bytes: list[int] = field(default_factory=list)
    no_ops: list[float] = field(default_factory=list)


def measure(project: Project) -> Iterator[Result | Failure]:
    workload = project.workload
    native, cold = project.native
    samples = _sample_berth(project, native)
    builds, growth = samples.builds, samples.store_growth
    seconds = [build.build_seconds for build in builds]

    yield Result(f"{BUILD_STEP}, steps run", [build.steps for build in builds],
                 "cold build", [cold.steps], Scale.WORST, 0, Unit.STEPS)
    yield Result(BUILD_STEP, seconds, f"{workload.build[0]} no-op", samples.no_ops,
                 target=workload.no_op_limit,
                 note=f"first sibling: {quantity(seconds[0], Unit.SECONDS)}")
    try:
        yield from _against_cache(project, builds)
    except BenchError as error:
        yield Failure(f"{BUILD_STEP} against the compiler cache", str(error))
    yield _against_copy(project, builds)

    size = allocated_bytes(native.path / workload.build_directory)
    yield Result(f"{BUILD_STEP}, disk added to the store", growth, "build directory", [size],
                 Scale.PERCENT, workload.store_percent, Unit.BYTES,
                 note=f"largest: {quantity(max(growth), Unit.BYTES)}")
    yield Result(f"{BUILD_STEP}, disk that results take", samples.result_bytes, "build directory",
                 [size], Scale.PERCENT, unit=Unit.BYTES)


def _sample_berth(project: Project, native: Checkout) -> _Samples:
    """Builds through berth, the disk that each takes, and the tool's own no-ops in between."""
    harness = project.harness
    home = harness.directory("home")
    berth = harness.through_berth(home)
    project.built_checkout(berth)

    samples, checkouts = _Samples(), []
    for _ in range(SAMPLES_PER_REPETITION * harness.repetitions):
        checkout = project.checkout(berth)
        harness.settle(home)
        before = allocated_bytes(home)
        samples.builds.append(checkout.configure_and_build())
        harness.settle(home)
        samples.store_growth.append(allocated_bytes(home) - before)
        checkout.check_program()
        build_directory = checkout.path / project.workload.build_directory
        samples.result_bytes.append(allocated_bytes(build_directory))
        checkouts.append(checkout.path)

        no_op = native.build()
        if no_op.steps:
            raise BenchError(f"the native no-op build ran {no_op.steps} steps")
        samples.no_ops.append(no_op.seconds)
    harness.remove_stores(home)
    remove(*checkouts)
    return samples


def _against_cache(project: Project, builds: list[Build]) -> Iterator[Result]:
    workload, cache = project.workload, project.cached
    yield Result(BUILD_STEP, [build.build_seconds for build in builds],
                 cache.name, [build.build_seconds for build in cache.builds],
                 Scale.SPEEDUP, CACHE_SPEEDUP, note=f"hits: {cache.hits}, misses: {cache.misses}")
    if workload.configure:
        yield Result(BOTH_STEPS, [build.seconds for build in builds],
                     cache.name, [build.seconds for build in cache.builds], Scale.SPEEDUP,
                     CACHE_SPEEDUP_WITH_CONFIGURE)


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
