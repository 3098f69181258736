"""Draws each time of berth's against its peer's, as SVG."""

import math
from statistics import median
from xml.sax.saxutils import escape

from .report import Report, quantity
from .results import Result, Unit

LABEL_WIDTH, DECADE, ROW, MARGIN = 470, 110, 20, 44
DECADES = range(-2, 2)  # of berth's time over the peer's
COLOURS = {True: "#2a7f62", False: "#c0392b", None: "#7f8c8d"}
LEGEND = "berth's time over its peer's. Green meets its target, red misses it, grey has none."


def draw(report: Report) -> str:
    rows = [(name, result) for name, result in report.results if result.unit is Unit.SECONDS]
    width, bottom = round(_x(10 ** DECADES[-1])) + 150, MARGIN + ROW * len(rows)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + MARGIN}" '
             'font-family="sans-serif" font-size="11">',
             '<rect width="100%" height="100%" fill="white"/>',
             _text(10, 20, LEGEND)]
    for power in DECADES:
        x = _x(10 ** power)
        colour = "#ccc" if power else "#000"
        parts += [f'<path d="M{x:.0f} {MARGIN - 6}V{bottom}" stroke="{colour}"/>',
                  _text(x, bottom + 16, f"{10 ** power:g}x", "middle")]
    for index, (name, result) in enumerate(rows):
        parts += _row(MARGIN + ROW * index, name, result)
    return "\n".join([*parts, "</svg>"]) + "\n"


def _row(y: int, workload: str, result: Result) -> list[str]:
    mine, theirs = median(result.berth), median(result.peer)
    start, end = sorted((_x(1), _x(mine / theirs)))
    label = f"{workload}: {result.work} / {result.peer_name}".replace("`", "")
    return [_text(LABEL_WIDTH - 10, y + 11, label, "end"),
            f'<rect x="{start:.0f}" y="{y}" width="{max(end - start, 2):.0f}" height="{ROW - 6}" '
            f'fill="{COLOURS[result.met]}"/>',
            _text(end + 6, y + 11,
                  f"{quantity(mine, Unit.SECONDS)} / {quantity(theirs, Unit.SECONDS)}")]


def _x(ratio: float) -> float:
    return LABEL_WIDTH + DECADE * max(math.log10(max(ratio, 1e-9)) - DECADES[0], 0)


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'
