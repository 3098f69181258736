"""A workload as a git repository, and builds of its worktrees."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .caches import Cache
from .harness import BenchError, Harness, Runner, remove
from .workloads import MARK, Workload


@dataclass(frozen=True)
class Build:
    configure_seconds: float
    build_seconds: float
    steps: int

    @property
    def seconds(self) -> float:
        return self.configure_seconds + self.build_seconds


@dataclass(frozen=True)
class Checkout:
    """A worktree and the way it is built."""

    workload: Workload
    path: Path
    runner: Runner

    def build(self) -> Build:
        outcome = self.runner.run(self.path, *self.workload.build)
        return Build(0, outcome.seconds, self.workload.steps(outcome.output))

    def configure_and_build(self) -> Build:
        configure = self.workload.configure
        seconds = self.runner.run(self.path, *configure).seconds if configure else 0
        build = self.build()
        return Build(seconds, build.build_seconds, build.steps)

    def edit(self, revision: int) -> None:
        source = self.path / self.workload.edited_file
        source.write_text(re.sub(MARK.format(r"\d+"), MARK.format(revision), source.read_text()))

    def check_program(self, revision: int = 0) -> None:
        """Raises unless the checkout's program was made from that revision of the edited file.

        It is read on the host, so a build through berth counts only if its result came out.
        """
        program = self.path / self.workload.program
        if not program.is_file() or MARK.format(revision).encode() not in program.read_bytes():
            raise BenchError(f"'{self.workload.program}' is missing or stale after a build")


@dataclass(frozen=True)
class CachedBuilds:
    """Builds of fresh worktrees with a full compiler cache, and the counts of the worst."""

    name: str
    builds: list[Build]
    hits: int
    misses: int


class Project:
    def __init__(self, harness: Harness, workload: Workload) -> None:
        self.harness = harness
        self.workload = workload

    @cached_property
    def repository(self) -> Path:
        path = self.harness.directory("repository")
        self.workload.write_sources(self.harness.native, path)
        self.harness.commit_all(path)
        return path

    def worktree(self) -> Path:
        return self.harness.worktree(self.repository)

    def checkout(self, runner: Runner) -> Checkout:
        """A worktree in which nothing has run yet."""
        return Checkout(self.workload, self.worktree(), runner)

    def built_checkout(self, runner: Runner) -> Checkout:
        checkout = self.checkout(runner)
        checkout.configure_and_build()
        return checkout

    @cached_property
    def native(self) -> tuple[Checkout, Build]:
        """A checkout built without berth, and its first build. Rows leave it up to date."""
        checkout = self.checkout(self.harness.native)
        return checkout, checkout.configure_and_build()

    @cached_property
    def _cache_directory(self) -> Path:
        directory = self.harness.directory("cache")
        with self.workload.cache(self.harness, directory) as cache:
            path = self.worktree()
            Checkout(self.workload, path, cache.runner(path)).configure_and_build()
            remove(path)
        return directory

    def filled_cache(self) -> AbstractContextManager[Cache]:
        """The compiler cache, after a build of the repository's first commit."""
        return self.workload.cache(self.harness, self._cache_directory)

    def with_cache_inside(self, home: Path, cache: Cache, path: Path, *flags: str) -> Checkout:
        """The worktree, built through berth on a host that is set up for the cache."""
        berth = self.harness.through_berth(home, "--compiler-cache", "shared", *flags)
        return Checkout(self.workload, path, berth.with_env(**cache.runner(path).env))

    @cached_property
    def home_with_cache(self) -> Path:
        """A store in which the first commit has been built with the cache inside."""
        home = self.harness.directory("home")
        with self.workload.cache(self.harness, self.harness.directory("cache")) as cache:
            self.with_cache_inside(home, cache, self.worktree()).configure_and_build()
        return home

    @cached_property
    def cached(self) -> CachedBuilds:
        with self.filled_cache() as cache:
            def sample() -> tuple[Build, int, int]:
                path = self.worktree()
                old_hits, old_misses = cache.counts()
                build = Checkout(self.workload, path, cache.runner(path)).configure_and_build()
                hits, misses = cache.counts()
                remove(path)
                return build, hits - old_hits, misses - old_misses

            samples = [sample() for _ in range(self.harness.repetitions)]

        _, hits, misses = min(samples, key=lambda entry: entry[1])
        if hits == 0 and self.workload.cache_can_hit:
            raise BenchError(f"{cache.name} had no hit in a second worktree ({misses} misses)")
        return CachedBuilds(cache.name, [build for build, _, _ in samples], hits, misses)
