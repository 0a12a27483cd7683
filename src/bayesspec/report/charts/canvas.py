"""Axes to draw on, and their SVG. One unit is one CSS pixel, and text stays text.

Margins are worked out from the labels' lengths: matplotlib's layout engines draw everything twice,
and would measure with fonts that the reader's browser does not use.
"""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from threading import Lock
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from rich.cells import cell_len, set_cell_size

from bayesspec.errors import printable
from bayesspec.report.blocks import Chart

INK, GREY, FAINT, BLUE, PALE_BLUE, RED = (
    "#1c2430",
    "#6b7482",
    "#e4e7ec",
    "#1f5fa8",
    "#c9dcf2",
    "#b93a1e",
)
NARROW, WIDE = 350, 860
LETTER_WIDTH, POINTS_AN_INCH, RASTER_DPI = 7.2, 72, 120

STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 12.5,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.facecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "figure.facecolor": "none",
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "ytick.major.size": 0,
    "ytick.major.pad": 6,
}
_SETTINGS_IN_USE = Lock()
_UNWANTED = re.compile(r'<style .*?</style>|(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', re.DOTALL)
_FONT_FAMILY = re.compile(r"(<text [^>]*?); font-family: [^;\"]*")


@contextmanager
def drawing() -> Iterator[None]:
    """The report's style, whatever the user's own matplotlib settings, which are put back."""
    defaults: dict = {
        key: v for key, v in dict.items(matplotlib.rcParamsDefault) if key != "backend"
    }
    with _SETTINGS_IN_USE, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcParams.update(defaults | STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does")
        yield


def clipped(text: str, cells: int) -> str:
    text = printable(text[: 4 * cells])
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1).rstrip() + "…"


def new_axes(x_label: str, y_label: str = "", has_y_scale: bool = True) -> Axes:
    figure = Figure(dpi=POINTS_AN_INCH)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if has_y_scale:
        axes.grid(axis="y")
    else:
        axes.set_yticks([])
    # Placed by hand, since matplotlib would measure every tick label to find room for them.
    axes.set_title("", y=1)
    axes.xaxis.set_label_coords(0, 0)
    axes.yaxis.set_label_coords(0, 0)
    if x_label:
        _caption(axes, clipped(x_label, 44), (0.5, 0), (0, -36), "center")
    if y_label:
        _caption(axes, clipped(y_label, 44), (0, 1), (0, 9), "left")
    return axes


def _caption(axes: Axes, text: str, at: tuple, offset: tuple, align: str) -> None:
    axes.annotate(text, at, offset, xycoords="axes fraction", textcoords="offset points", ha=align)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """One line for each name, the first on top."""
    axes.set_yticks(range(len(names)), [clipped(name, 22) for name in names], color=INK)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x")


def use_log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    steps = (1.0,) if high > 100 * low else (1.0, 2.0, 5.0)
    is_narrow = high < 10 * low
    axes.xaxis.set_major_locator(
        MaxNLocator(4) if is_narrow else LogLocator(subs=steps, numticks=6)
    )
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))


def mark_x(axes: Axes, value: float) -> None:
    axes.axvline(value, color=RED, linewidth=1.4, dashes=(4, 2.5))


def chart(
    axes: Axes,
    title: str,
    legend: Mapping[str, str],
    note: str = "",
    height: int = 220,
    wide_height: int | None = None,
) -> Chart:
    wide = _svg(axes, title, WIDE, wide_height) if wide_height else ""
    return Chart(title, _svg(axes, title, NARROW, height), wide, legend, note)


def _svg(axes: Axes, title: str, width: int, height: int) -> str:
    figure, file = axes.get_figure(root=True), io.StringIO()
    assert figure is not None
    labels = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_majorticklocs()))
    left = max(LETTER_WIDTH * max(map(cell_len, labels), default=0) + 12, 20)
    right, top, bottom = 20, 24, 42
    figure.set_size_inches(width / POINTS_AN_INCH, height / POINTS_AN_INCH)
    inner = (1 - (left + right) / width, 1 - (top + bottom) / height)
    axes.set_position((left / width, bottom / height, *inner))
    # Ids must repeat from run to run, and differ between the figures of one page.
    content = f"{title} {width} {axes.viewLim.bounds}".encode(errors="replace")
    matplotlib.rcParams["svg.hashsalt"] = blake2b(content).hexdigest()
    figure.dpi = RASTER_DPI
    FigureCanvasSVG(figure).print_svg(file, metadata={"Date": None})
    drawn = file.getvalue().partition("</metadata>")[2]
    body = _FONT_FAMILY.sub(r"\1", _UNWANTED.sub("", drawn)).strip()
    return f'<svg viewBox="0 0 {width} {height}" aria-hidden="true">{body}'
