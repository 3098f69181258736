"""The rows of the benchmark. To add one, write a generator of results and list it here."""

from collections.abc import Callable, Iterator

from ..harness import Harness
from ..project import Project
from ..results import Failure, Result
from . import check, cold, edit, record, remote, second_worktree, shim, startup, state

# Measured once for each workload.
WORKLOAD_ROWS: dict[str, Callable[[Project], Iterator[Result | Failure]]] = {
    "second-worktree": second_worktree.measure,
    "cold": cold.measure,
    "edit": edit.measure,
    "remote": remote.measure,
    "shim": shim.measure,
}

# Measured once, on a repository of their own.
STANDALONE_ROWS: dict[str, Callable[[Harness], Iterator[Result | Failure]]] = {
    "startup": startup.measure,
    "state": state.measure,
    "remote-memory": remote.measure_memory,
    "record": record.measure,
    "check": check.measure,
}

ROWS = [*WORKLOAD_ROWS, *STANDALONE_ROWS]

# The row "check" takes a large package and gigabytes of disk, so it has to be named.
USUAL_ROWS = [row for row in ROWS if row != "check"]
