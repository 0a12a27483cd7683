"""What charts are made of. Each set of marks is one SVG path, which the style sheet dresses.

Coordinates are in a plot's units, from the lower left. A dot is a stroke of no length with a round
cap, so it stays round however the plot is stretched.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rich.cells import cell_len

from bayesspec.messages import Message
from bayesspec.report.page.charts.axes import SIDE, Axis
from bayesspec.report.words.language import said

type Shape = Literal["dots", "segments", "line", "area"]

MIDDLE, FEW_LETTERS = SIDE / 2, 32
# By style, what the dots of censored rows mean.
LIMITS = {"at-least": Message("at least this"), "at-most": Message("at most this")}
# A crowd is drawn as a dot for each occupied cell, darker where a cell holds at least so many.
CELL_SIDE, CROWD_COUNTS = (4, 8), (1, 3, 9, 27)


@dataclass(frozen=True, eq=False)
class Mark:
    """`points` is (coordinate, point): x and y; x, y, x and y of segments; x, y and y of an area.

    The points of a mark with `owners` belong to many rows, and the page's script draws only those
    of the row or group that is chosen.
    """

    shape: Shape
    style: str
    points: NDArray
    meaning: str = ""  # for the legend
    owners: str | None = None  # the kind of unit that each point belongs to
    shade: float | None = None  # an area's opacity, where it is one of an ordered series

    @property
    def visible(self) -> NDArray:
        """The points, cut at the plot's edge; NaN for those that cannot be drawn."""
        if self.shape in ("line", "area"):
            return self.points.clip(0, SIDE).round()
        start, end = self.points[:2], self.points[-2:]
        is_inside = (np.maximum(start, end) >= -0.5) & (np.minimum(start, end) <= SIDE + 0.5)
        return np.where(is_inside.all(axis=0), self.points.clip(0, SIDE).round(), np.nan)

    @property
    def cuts(self) -> list[tuple[int, int]]:
        """The places at which dots or level segments lie beyond the plot's sides."""
        if self.shape not in ("dots", "segments") or self.style == "hole":
            return []
        ends = np.vstack([self.points[:2], self.points[-2:]]).T.tolist()
        lines = [(a, b, round(y)) for a, y, b, other in ends if y == other]
        left = [(0, y) for a, b, y in lines if min(a, b) < -0.5]
        return left + [(SIDE, y) for a, b, y in lines if max(a, b) > SIDE + 0.5]

    @property
    def path(self) -> str:
        visible = self.visible
        points = visible[:, np.isfinite(visible).all(axis=0)].astype(int).T.tolist()
        if self.shape == "dots":
            return "".join(f"M{x} {y}h.01" for x, y in points)
        if self.shape == "segments":
            return "".join("M{} {} {} {}".format(*point) for point in points)
        corners = [f"{point[0]} {point[1]}" for point in points]
        if self.shape == "area":
            corners += [f"{x} {y}" for x, _, y in reversed(points)]
        return f"M{' '.join(corners)}" if corners else ""

    @property
    def key(self) -> str:
        """Its path in a legend."""
        is_upright = self.style in ("rule", "reference") and np.array_equal(
            self.points[0], self.points[-2]
        )
        flat = "M11 0 11 12" if is_upright else "M1 6 21 6"
        return {"dots": "M11 6h.01", "area": "M0 0 22 0 22 12 0 12"}.get(self.shape, flat)


def legend_of(marks: Iterable[Mark]) -> dict[str, list[Mark]]:
    """By meaning, one mark of each look."""
    found: dict[str, dict[tuple[str, str], Mark]] = {}
    for each in marks:
        if each.meaning and np.isfinite(each.visible).all(axis=0).any():
            found.setdefault(said(each.meaning), {}).setdefault((each.shape, each.style), each)
    return {meaning: list(looks.values()) for meaning, looks in found.items()}


@dataclass(frozen=True, eq=False)
class Plot:
    """Marks on two axes. A plot for any one of many groups has `frames`: each group's axes."""

    kind: ClassVar[str] = "plot"
    title: str
    x: Axis
    y: Axis | None
    marks: Sequence[Mark]
    x_title: str = ""
    y_title: str = ""
    note: str = ""
    height: Literal["low", "short", "tall"] = "short"
    frames: Sequence[tuple[Axis, Axis]] = ()
    targets: Mark | None = None  # the dots that open their rows' own views

    @property
    def legend(self) -> dict[str, list[Mark]]:
        return legend_of(self.marks)

    @property
    def widest(self) -> int:
        """The letters in the longest label of any upright axis."""
        axes = {id(axis): axis for axis in (self.y, *(y for _, y in self.frames)) if axis}
        return max((cell_len(t.label) for axis in axes.values() for t in axis.ticks), default=0)


@dataclass(frozen=True, eq=False)
class Strip:
    name: str
    text: str
    marks: Sequence[Mark]
    is_summary: bool = False
    follows_gap: bool = False
    unit: tuple[str, int] | None = None  # the kind and position of the row or group that it shows


@dataclass(frozen=True, eq=False)
class Forest:
    """One named line for each row, on one axis. `rules` cross every line.

    The style "rule" is the dark line of no difference. Any other level is a "reference".
    """

    kind: ClassVar[str] = "forest"
    title: str
    x: Axis
    strips: Sequence[Strip]
    rules: Sequence[Mark] = field(default_factory=list)
    x_title: str = ""
    note: str = ""

    @property
    def legend(self) -> dict[str, list[Mark]]:
        return legend_of([*(mark for strip in self.strips for mark in strip.marks), *self.rules])

    @property
    def is_wordy(self) -> bool:
        """Whether its text leaves the marks too little room in half of the page."""
        return max(cell_len(strip.name + strip.text) for strip in self.strips) > FEW_LETTERS

    @property
    def has_long_names(self) -> bool:
        return max(cell_len(strip.name) for strip in self.strips) > FEW_LETTERS

    @property
    def has_cuts(self) -> bool:
        return any(each.cuts for strip in self.strips for each in strip.marks)

    @property
    def grid(self) -> Mark:
        return upright("grid", [tick.at for tick in self.x.ticks])


def mark(shape: Shape, style: str, *coordinates: ArrayLike, meaning: str = "") -> Mark:
    points = np.array(np.broadcast_arrays(*map(np.atleast_1d, coordinates)), float)
    return Mark(shape, style, points, meaning)


def rings(x: ArrayLike, y: ArrayLike, meaning: str = "") -> list[Mark]:
    """Hollow dots, which stand for what was observed."""
    return [mark("dots", style, x, y, meaning=meaning) for style in ("observed", "hole")]


def owned(kind: str | None, *marks: Mark) -> list[Mark]:
    return [replace(each, owners=kind) for each in marks]


def upright(style: str, x: ArrayLike, meaning: str = "") -> Mark:
    return mark("segments", style, x, 0, x, SIDE, meaning=meaning)


def level(style: str, y: ArrayLike, meaning: str = "") -> Mark:
    return mark("segments", style, 0, y, SIDE, y, meaning=meaning)


def bars(style: str, edges: NDArray, heights: NDArray, gap: float = 0, meaning: str = "") -> Mark:
    inset = gap * np.diff(edges) / 2
    x = np.repeat(np.column_stack([edges[:-1] + inset, edges[1:] - inset]), 2)
    return mark("area", style, x, np.outer(heights, [0, 1, 1, 0]).ravel(), 0, meaning=meaning)


def crowd(style: str, x: NDArray, y: NDArray, meaning: str) -> Iterator[Mark]:
    """Thousands of dots, in a size that does not grow with their number."""
    is_inside = (x >= 0) & (x <= SIDE) & (y >= 0) & (y <= SIDE)
    across, up = ((v[is_inside] / side).round() for v, side in zip((x, y), CELL_SIDE, strict=True))
    cells, counts = np.unique(across * SIDE + up, return_counts=True)
    for least in CROWD_COUNTS:
        column, row = np.divmod(cells[counts >= least], SIDE)
        yield mark("dots", style, column * CELL_SIDE[0], row * CELL_SIDE[1], meaning=meaning)
