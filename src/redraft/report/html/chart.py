"""Where things go on a chart. Places are percentages, so a chart stretches while its text keeps its size."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from redraft.core.records.attempt import Attempt

_TICKS = 4
_MOST_LABELS = 10


class Axis(NamedTuple):
    low: float
    high: float
    step: float

    def across(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 2)

    def ticks(self) -> list[float]:
        return [round(self.low + n * self.step, 12) for n in range(round((self.high - self.low) / self.step) + 1)]


class Score(NamedTuple):
    x: float
    y: float
    attempt: Attempt
    scored: bool
    labelled: bool


class Point(NamedTuple):
    x: float
    y: float
    top: float
    bottom: float
    figures: Mapping[str, Any]


class Curves(NamedTuple):
    measure: str
    """cost, tokens, or attempts where nothing else was counted."""
    x: Axis
    y: Axis
    label: Callable[[float], str]
    points: Mapping[str, Sequence[Point]]


def axis(low: float, high: float, least_step: float = 0.0) -> Axis:
    """The nearest round numbers around a range."""
    rough = max((high - low) / _TICKS, least_step) or 1.0
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.75)
    start = math.floor(round(low / step, 9))
    return Axis(start * step, max(math.ceil(round(high / step, 9)), start + 1) * step, step)


def scores(attempts: Sequence[Attempt]) -> list[Score]:
    every = math.ceil(len(attempts) / _MOST_LABELS)
    found = []
    for place, attempt in enumerate(attempts):
        scored = attempt.checked and not attempt.error
        x, y = 100 * (place + 0.5) / len(attempts), 100 - 100 * attempt.score * scored
        found.append(Score(round(x, 2), round(y, 2), attempt, scored, place % every == 0))
    return found


def curves(data: Mapping[str, Any]) -> Curves:
    limits = {name: strategy["by_attempts"] for name, strategy in data["strategies"].items()}
    every = [figures for each in limits.values() for figures in each]
    usable = (m for m in ("cost", "tokens") if any(f[m] for f in every) and all(f[m] is not None for f in every))
    measure = next(usable, "attempts")
    x = axis(0, max(figures[measure] for figures in every), least_step=0 if measure == "cost" else 1)
    y = axis(min(f["interval"][0] for f in every), max(f["interval"][1] for f in every), least_step=0.01)

    def point(figures: Mapping[str, Any]) -> Point:
        low, high = figures["interval"]
        share = figures["solved"] / (data["tasks"] or 1)
        return Point(x.across(figures[measure]), y.down(share), y.down(high), y.down(low), figures)

    def label(value: float) -> str:
        if measure != "cost":
            return _short(value)
        return f"${value:,.{0 if x.step >= 1 or not value else max(2, -math.floor(math.log10(x.step) + 1e-9))}f}"

    return Curves(measure, x, y, label, {name: list(map(point, each)) for name, each in limits.items()})


def differences(data: Mapping[str, Any]) -> Axis:
    """One scale for every paired difference, which always shows zero."""
    ends = [end for each in data["strategies"].values() for pair in each["versus"].values() for end in pair["interval"]]
    return axis(min([0, *ends]), max([0, *ends]), least_step=0.01)


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.{1 if value >= 1 else 2}f}"


def _short(value: float) -> str:
    unit, letter = next(pair for pair in ((1e6, "M"), (1e3, "k"), (1, "")) if value >= pair[0] or pair[0] == 1)
    return f"{value / unit:g}{letter}"
