"""The command line: selects rows and workloads, runs them and prints the report."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from . import chart, machine
from .harness import BenchError, Harness, progress, remove
from .project import Project
from .report import Report, figure
from .results import Failure, Result
from .rows import ROWS, STANDALONE_ROWS, WORKLOAD_ROWS
from .workloads import WORKLOADS


def parse_arguments() -> argparse.Namespace:
    usual = [name for name, workload in WORKLOADS.items() if workload.by_default]
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Measure berth against its peers.",
        epilog="The exit status is 1 if something could not be measured. A missed target shows "
               "in the table only. Builds run under $TMPDIR, or else /var/tmp.")
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"rows ({', '.join(ROWS)}; default: all) and workloads "
                             f"({', '.join(WORKLOADS)}; default: {', '.join(usual)})")
    parser.add_argument("-n", "--repetitions", type=int, default=3, metavar="N",
                        help="samples of slow work; quick work gets a multiple (default: 3)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write all samples there")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw them there, as SVG")
    parser.add_argument("--berth", default="berth", metavar="PROGRAM", help="the berth to measure")
    parser.add_argument("--sccache", default="sccache", metavar="PROGRAM",
                        help="the sccache to compare it with")
    arguments = parser.parse_intermixed_args()

    for name in arguments.names:
        if name not in ROWS and name not in WORKLOADS:
            parser.error(f"'{name}' is neither a row nor a workload; see --help")
    if arguments.repetitions < 1:
        parser.error("--repetitions must be at least 1")
    for file in arguments.json, arguments.chart:
        if file and not os.access(file.parent, os.W_OK):
            parser.error(f"cannot write '{file}'")
    if not shutil.which(arguments.berth):
        parser.error(f"cannot find '{arguments.berth}'; name the program with --berth")

    workloads = [name for name in WORKLOADS if name in arguments.names]
    rows = [name for name in ROWS if name in arguments.names]
    arguments.workloads = workloads or usual
    arguments.rows = rows or list(WORKLOAD_ROWS if workloads else ROWS)
    return arguments


def absolute(program: str) -> str:
    """Commands run in other directories, where a relative path would mean something else."""
    found = shutil.which(program)
    return os.path.abspath(found) if found else program


def collect(report: Report, workload: str, row: str, entries: Iterable[Result | Failure]) -> None:
    """Adds a row's entries to the report. A row that fails does not stop the others."""
    def fail(failure: Failure) -> None:
        progress(f"cannot measure {failure.work}: {failure.reason}")
        report.failures.append((workload, failure))

    progress(f"{workload}: {row}")
    try:
        for entry in entries:
            if isinstance(entry, Failure):
                fail(entry)
            else:
                progress(f"{entry.work}: {figure(entry)}")
                report.results.append((workload, entry))
    except (BenchError, OSError) as error:
        fail(Failure(row, str(error)))


def measure(harness: Harness, workloads: list[str], rows: list[str]) -> Report:
    report = Report(machine.hardware(harness), machine.versions(harness))
    # These come first, while no build's dirty pages are being written out.
    for row, standalone in STANDALONE_ROWS.items():
        if row in rows:
            collect(report, row, row, standalone(harness))
    for workload in workloads:
        project = Project(harness, WORKLOADS[workload])
        for row, per_workload in WORKLOAD_ROWS.items():
            if row in rows:
                collect(report, workload, row, per_workload(project))
    return report


def main() -> int:
    arguments = parse_arguments()
    # Unwinding stops the sccache server and removes the scratch directory.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # /tmp is often a tmpfs, which is not what builds run on.
    parent = os.path.abspath(os.environ.get("TMPDIR") or "/var/tmp")
    scratch = Path(tempfile.mkdtemp(prefix="berth-bench.", dir=parent))
    try:
        harness = Harness(absolute(arguments.berth), absolute(arguments.sccache), scratch,
                          arguments.repetitions)
        report = measure(harness, arguments.workloads, arguments.rows)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        remove(scratch)

    print(report.markdown(), end="")
    if arguments.json:
        arguments.json.write_text(report.json())
    if arguments.chart:
        arguments.chart.write_text(chart.draw(report))
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
