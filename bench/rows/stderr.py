"""Much output on a mapped stderr, against the same run with `--remap never`."""

import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..harness import BenchError, Harness, Runner, interleave, remove
from ..results import MEGABYTE, Result

MEGABYTES = 256
SAMPLES_PER_REPETITION = 5
WORKSPACE = "/berth/workspace"
WARNING = """\
In file included from /usr/include/c++/12/bits/stl_algobase.h:{line},
{root}/src/part{number}/parser.cc:{line}:17: warning: unused variable 'count' [-Wunused-variable]
  {line} |     std::size_t count = tokens.size() / sizeof(Token); // one for each word
      |                 ^~~~~
"""
# The less that the command does, the more the mapping shows.
COMMAND = ("sh", "-c", 'exec cat "$@" >&2', "sh", *["warnings.txt"] * MEGABYTES)


def measure(harness: Harness) -> Iterator[Result]:
    repository, home = harness.repository_of(1), harness.directory("home")
    text = "".join(WARNING.format(root=WORKSPACE, number=number % 40, line=100 + number % 900)
                   for number in range(MEGABYTE // 200))
    (repository / "warnings.txt").write_text(text[:MEGABYTE - 1] + "\n")
    mapped = harness.through_berth(home)
    plain = harness.through_berth(home, "--remap", "never")
    for runner, path in (mapped, repository), (plain, WORKSPACE):
        if f"\n{path}/src/" not in runner.run(repository, *COMMAND[:5]).output:
            raise BenchError(f"the warnings do not name '{path}'")

    log = home.with_suffix(".log")
    samplers: dict[str, Callable[[Runner, Path], float]] = {
        "a pipe": _time_to_pipe, "a file": partial(_time_to_file, log)}
    for name, sampler in samplers.items():
        ours, theirs = interleave(SAMPLES_PER_REPETITION * harness.repetitions,
                                  partial(sampler, mapped, repository),
                                  partial(sampler, plain, repository))
        yield Result(f"{MEGABYTES} MB through a mapped stderr, to {name}", ours,
                     "`--remap never`", theirs, target=2)
    harness.remove_stores(home)
    remove(repository)


def _run(runner: Runner, checkout: Path, stderr: int) -> None:
    status = subprocess.call([*runner.prefix, *COMMAND], cwd=checkout, env=runner.env,
                             stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr)
    if status != 0:
        raise BenchError(f"the run that prints warnings exited with {status}")


def _expect_all(size: int) -> None:
    # The checkout's path may be a little shorter than the workspace's.
    if size < 0.9 * MEGABYTES * MEGABYTE:
        raise BenchError(f"only {size} bytes of the warnings arrived")


def _time_to_pipe(runner: Runner, checkout: Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen(["wc", "-c"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdin
        _run(runner, checkout, reader.stdin.fileno())
        count, _ = reader.communicate()
    seconds = time.perf_counter() - start
    _expect_all(int(count))
    return seconds


def _time_to_file(log: Path, runner: Runner, checkout: Path) -> float:
    with log.open("wb") as file:
        start = time.perf_counter()
        _run(runner, checkout, file.fileno())
        seconds = time.perf_counter() - start
    _expect_all(log.stat().st_size)
    log.unlink()
    return seconds
