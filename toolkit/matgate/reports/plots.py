"""The numbers behind the page's plots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matgate.records.history import History, Point


@dataclass(frozen=True)
class Dot:
    x: float  # From 0 to 100.
    y: float  # Likewise, from the top. The bottom is zero.
    label: str


@dataclass(frozen=True)
class Line:
    dots: list[Dot]
    highest: float
    caption: str  # Its first and last values, and its range.


def outcome_trends(history: History) -> dict[str, dict[str, Line]]:
    """By runner and outcome, for the outcomes that ever occurred."""
    trends = {}
    for runner in history.points[-1].counts if history.points else ():
        points = [point for point in history.points if runner in point.counts]
        lines = {}
        for outcome in ("pass", "compiled", "xfail", "fail"):
            counts = [(point, point.counts[runner].get(outcome, 0)) for point in points]
            line = line_of([(count, point_name(point)) for point, count in counts], "{:,}".format)
            if line and line.highest:
                lines[outcome] = line
        if lines:
            trends[runner] = lines
    return trends


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.4g} {unit}"


def point_name(point: Point) -> str:
    return f"{point.started[:10]}, IREE {point.iree}{'' if point.whole else ' (incomplete)'}"


def line_of(values: Sequence[tuple[float, str]], spelt: Callable[[float], str]) -> Line | None:
    """Each value comes with the name of its run."""
    if len(values) < 2:
        return None
    numbers = [value for value, _ in values]
    highest = max(numbers)
    dots = []
    for index, (value, name) in enumerate(values):
        x, y = 100 * index / (len(values) - 1), 100 - 100 * value / (highest or 1)
        dots.append(Dot(round(x, 1), round(y, 1), f"{name}: {spelt(value)}"))
    return Line(dots, highest, f"from {spelt(numbers[0])} to {spelt(numbers[-1])}, at most {spelt(highest)}")
