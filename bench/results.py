"""What rows yield: samples, what they are compared with, and the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from statistics import median

MEGABYTE = 1_000_000


class Unit(Enum):
    SECONDS = "seconds"
    BYTES = "bytes"
    STEPS = "steps"


class Scale(Enum):
    """How berth's samples and the peer's become the one figure that is judged."""

    RATIO = "ratio"  # berth's median over the peer's; the target is a ceiling
    SPEEDUP = "speedup"  # the peer's median over berth's; the target is a floor
    PERCENT = "percent"  # berth's median as a share of the peer's; the target is a ceiling
    WORST = "worst"  # berth's largest sample; the target is a ceiling


@dataclass(frozen=True)
class Result:
    work: str
    berth: Sequence[float]
    peer_name: str
    peer: Sequence[float]
    scale: Scale = Scale.RATIO
    target: float | None = None
    unit: Unit = Unit.SECONDS
    note: str = ""

    @property
    def figure(self) -> float:
        if self.scale is Scale.WORST:
            return max(self.berth)
        if self.scale is Scale.SPEEDUP:
            return median(self.peer) / median(self.berth)
        ratio = median(self.berth) / median(self.peer)
        return 100 * ratio if self.scale is Scale.PERCENT else ratio

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        if self.scale is Scale.SPEEDUP:
            return self.figure >= self.target
        return self.figure <= self.target


@dataclass(frozen=True)
class Failure:
    """Something that was asked for and could not be measured."""

    work: str
    reason: str
