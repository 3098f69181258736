"""The rows of the benchmark. To add one, write a generator of results and list it here."""

from collections.abc import Callable, Iterator

from ..harness import Harness
from ..project import Project
from ..results import Failure, Result
from . import cold, edit, second_worktree, startup

# Measured once for each workload.
WORKLOAD_ROWS: dict[str, Callable[[Project], Iterator[Result | Failure]]] = {
    "second-worktree": second_worktree.measure,
    "cold": cold.measure,
    "edit": edit.measure,
}

# Measured once, on a repository of their own.
STANDALONE_ROWS: dict[str, Callable[[Harness], Iterator[Result | Failure]]] = {
    "startup": startup.measure,
}

ROWS = [*WORKLOAD_ROWS, *STANDALONE_ROWS]
