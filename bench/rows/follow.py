"""--follow: how soon an edit is seen inside, and what a run costs while nothing happens."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..harness import BenchError, Harness, Runner, remove
from ..kernel import prepared_repository
from ..results import Result, Scale

FILES = 200
SAMPLES_PER_REPETITION = 10
TARGET_SECONDS = 0.05
IDLE_SECONDS = 120
NAME = "followed.txt"
# Prints the file whenever the kernel says that it has changed, as a dev server would learn of it.
WATCHER = f"""
const fs = require("fs");
fs.watch(".", (_, name) => name == "{NAME}" && console.log(fs.readFileSync(name, "utf8")));
console.log("ready");
process.stdin.on("end", process.exit).resume();
"""


def measure(harness: Harness) -> Iterator[Result]:
    home = harness.directory("home")
    berth = harness.through_berth(home, "--follow", "--timeout", "10m")
    count = SAMPLES_PER_REPETITION * harness.repetitions
    small = harness.repository_of(FILES)
    with _watching(harness, berth, small) as run:
        yield Result(f"an edit is seen inside, {FILES} files", _time_edits(run, small, count),
                     "50 ms", [TARGET_SECONDS], target=1)

    repository = prepared_repository(harness)
    large = harness.worktree(repository)
    with _watching(harness, berth, large) as run:
        harness.settle(home)
        yield Result("an edit is seen inside, the large tree", _time_edits(run, large, count),
                     "50 ms", [TARGET_SECONDS], target=1)
        before = _cpu_seconds(run.pid)
        time.sleep(IDLE_SECONDS)
        yield Result("an idle `--follow` of the large tree", [_cpu_seconds(run.pid) - before],
                     "a core", [IDLE_SECONDS], Scale.PERCENT, 1)
    harness.remove_stores(home)
    remove(large)
    harness.native.run(repository, "git", "worktree", "prune")


@contextmanager
def _watching(harness: Harness, berth: Runner,
              checkout: Path) -> Iterator["subprocess.Popen[str]"]:
    (checkout / NAME).write_text("first")
    harness.native.run(checkout, "git", "add", "--force", NAME)
    berth.run(checkout, "true")
    with subprocess.Popen([*berth.prefix, "node", "-e", WATCHER], cwd=checkout, env=berth.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        _expect(run, "ready")
        yield run


def _expect(run: "subprocess.Popen[str]", text: str) -> None:
    if not run.stdout or f"{text}\n" not in run.stdout:
        raise BenchError(f"the watcher ended without printing '{text}'")


def _time_edits(run: "subprocess.Popen[str]", checkout: Path, count: int) -> list[float]:
    """Each edit is a save by rename, half a second after the last."""
    samples = []
    for number in range(count):
        time.sleep(0.5)
        start = time.perf_counter()
        (checkout / "saving").write_text(f"edit {number}")
        (checkout / "saving").rename(checkout / NAME)
        _expect(run, f"edit {number}")
        samples.append(time.perf_counter() - start)
    return samples


def _cpu_seconds(launcher: int) -> float:
    """Of berth's own processes, with the children that they have waited for."""
    children = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
    ticks = 0
    for pid in launcher, *children:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
