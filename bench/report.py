"""Results as Markdown and as JSON."""

import json
from dataclasses import asdict, dataclass, field
from statistics import median

from .results import Failure, Result, Scale, Unit

COLUMNS = ("Workload", "Work", "berth", "Peer", "Peer's value", "Ratio", "Target", "Result",
           "Samples", "Note")
FIGURES = {
    Scale.RATIO: "{:.2f}x",
    Scale.SPEEDUP: "{:.1f}x faster",
    Scale.PERCENT: "{:.2f}%",
    Scale.WORST: "{:.0f} at worst",
}
TARGETS = {
    Scale.RATIO: "at most {:g}x",
    Scale.SPEEDUP: "{:g}x faster",
    Scale.PERCENT: "at most {:g}%",
    Scale.WORST: "{:g}",
}
VERDICTS = {True: "met", False: "**missed**", None: ""}


@dataclass
class Report:
    hardware: dict[str, str]
    versions: dict[str, str]
    # Each entry comes with the name of its workload.
    results: list[tuple[str, Result]] = field(default_factory=list)
    failures: list[tuple[str, Failure]] = field(default_factory=list)

    def markdown(self) -> str:
        table = [COLUMNS, ("---",) * len(COLUMNS), *(_cells(*entry) for entry in self.results)]
        lines = [f"| {' | '.join(cells)} |" for cells in table]
        lines += ["", "Values are medians. Samples are berth's, then the peer's."]
        sections = {
            "Not measured": [(f"{workload}, {failure.work}", failure.reason.partition("\n")[0])
                             for workload, failure in self.failures],
            "Machine": list(self.hardware.items()),
            "Tools": list(self.versions.items()),
        }
        for title, items in sections.items():
            if items:
                lines += ["", f"{title}:", "", *(f"- {name}: {text}" for name, text in items)]
        return "\n".join(lines) + "\n"

    def json(self) -> str:
        document = {
            "hardware": self.hardware,
            "versions": self.versions,
            "results": [_fields(*entry) for entry in self.results],
            "failures": [{"workload": name, **asdict(failure)} for name, failure in self.failures],
        }
        return json.dumps(document, indent=2) + "\n"


def _fields(workload: str, result: Result) -> dict[str, object]:
    return {
        "workload": workload,
        "work": result.work,
        "unit": result.unit.value,
        "berth": {"median": median(result.berth), "samples": result.berth},
        "peer": {"name": result.peer_name, "median": median(result.peer), "samples": result.peer},
        "scale": result.scale.value,
        "figure": result.figure,
        "target": result.target,
        "met": result.met,
        "note": result.note,
    }


def _cells(workload: str, result: Result) -> tuple[str, ...]:
    return (
        workload,
        result.work,
        quantity(median(result.berth), result.unit),
        result.peer_name,
        quantity(median(result.peer), result.unit),
        figure(result),
        "" if result.target is None else TARGETS[result.scale].format(result.target),
        VERDICTS[result.met],
        f"{len(result.berth)}, {len(result.peer)}",
        result.note,
    )


def figure(result: Result) -> str:
    return FIGURES[result.scale].format(result.figure)


def quantity(value: float, unit: Unit) -> str:
    if unit is Unit.SECONDS:
        return f"{value:.2f} s" if value >= 1 else f"{value * 1e3:.1f} ms"
    if unit is Unit.BYTES:
        return f"{value / 1e6:.1f} MB" if value >= 1e6 else f"{value / 1e3:.0f} kB"
    return f"{value:g}"
