"""What a run costs when the command does nothing, against bubblewrap."""

import os
import shlex
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..harness import BenchError, Harness, Runner, interleave
from ..results import Result

FILES = 200
SAMPLES_PER_REPETITION = 100
SYSTEM_DIRECTORIES = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64")
WORKSPACE = "/berth/workspace"


def measure(harness: Harness) -> Iterator[Result]:
    repository = harness.repository_of(FILES)
    home = harness.directory("home")
    runners = (harness.through_berth(home, "--live"), harness.through_berth(home),
               _bubblewrap(harness, repository))
    # Fills berth's caches, and shows the message of a command that fails.
    for runner in runners:
        runner.run(repository, "true")

    previous = os.getcwd()
    os.chdir(repository)
    try:
        live, staged, peer = interleave(SAMPLES_PER_REPETITION * harness.repetitions,
                                        *(partial(_time_true, runner) for runner in runners))
    finally:
        os.chdir(previous)
    yield Result("`run --live -- true`", live, "bubblewrap", peer, target=1.25)
    yield Result("`run -- true`", staged, "bubblewrap", peer, target=3, note=f"{FILES} files")


def _bubblewrap(harness: Harness, repository: Path) -> Runner:
    program = shutil.which("bwrap")
    if program is None:
        raise BenchError("cannot find bwrap: install the bubblewrap package")
    argv = [program, "--die-with-parent"]
    argv += [f"--unshare-{name}" for name in ("user", "pid", "net", "ipc", "uts")]
    for path in SYSTEM_DIRECTORIES:
        if os.path.islink(path):
            argv += ["--symlink", os.readlink(path), path]
        elif os.path.isdir(path):
            argv += ["--ro-bind", path, path]
    argv += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    argv += ["--bind", str(repository), WORKSPACE, "--chdir", WORKSPACE, "--"]
    return Runner(harness.native.env, argv)


def _time_true(runner: Runner) -> float:
    """Spawns directly: what subprocess adds to both sides would pull the ratio towards 1."""
    argv = [*runner.prefix, "true"]
    silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(argv[0], argv, runner.env, file_actions=silence), 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise BenchError(f"'{shlex.join(argv)}' exited with {os.waitstatus_to_exitcode(status)}")
    return seconds
