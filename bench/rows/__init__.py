"""The rows of the benchmark. To add one, write a generator of results and list it here."""

from collections.abc import Callable, Iterator

from ..harness import Harness
from ..project import Project
from ..results import Failure, Result
from . import (check, cold, commits_away, download, edit, edited, export, follow, history, large,
               pnpm, record, remote, results, scale, second_worktree, shim, startup, state, stderr,
               unrelated, unwritten)

# Measured once for each workload.
WORKLOAD_ROWS: dict[str, Callable[[Project], Iterator[Result | Failure]]] = {
    "second-worktree": second_worktree.measure,
    "commits-away": commits_away.measure,
    "cold": cold.measure,
    "edit": edit.measure,
    "remote": remote.measure,
    "shim": shim.measure,
    "unrelated": unrelated.measure,
}

# Measured once, on a repository of their own.
STANDALONE_ROWS: dict[str, Callable[[Harness], Iterator[Result | Failure]]] = {
    "startup": startup.measure,
    "history": history.measure,
    "edited": edited.measure,
    "pnpm": pnpm.measure,
    "results": results.measure,
    "export": export.measure,
    "unwritten": unwritten.measure,
    "state": state.measure,
    "scale": scale.measure,
    "remote-memory": remote.measure_memory,
    "record": record.measure,
    "large": large.measure,
    "check": check.measure,
    "follow": follow.measure,
    "download": download.measure,
    "stderr": stderr.measure,
}

ROWS = [*WORKLOAD_ROWS, *STANDALONE_ROWS]
