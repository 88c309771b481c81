"""What all plots share: the colours, the labels, and panels laid out as one SVG."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Sequence

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from pente.model.layout import Floats
from pente.text import printable

Panel = Callable[[Axes], None]

DATA, EXACT, DESCENT, EARLIER, CONTOUR = "#64748b", "#0f766e", "#ea580c", "#fdba74", "#cbd5e1"
SERIES = (
    *(DESCENT, "#2563eb", "#9333ea", "#65a30d", "#db2777"),
    *("#0891b2", "#a16207", "#475569", "#dc2626"),
)
LARGEST = 1e150  # Matplotlib's own arithmetic overflows not far above this
_DAYS = (-700_000, 2_900_000)  # about the years 1 to 9999
_WIDE_INCHES, _NARROW_INCHES = 8, 3.8

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a `$` in a name is a dollar sign
        "svg.fonttype": "none",
        "svg.hashsalt": "pente",
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "axes.titley": 1.04,
        "axes.formatter.limits": (-4, 7),
        "legend.fontsize": 9,
        "legend.edgecolor": "none",
    }
)
# The browser sets the text, in whatever font has the characters.
warnings.filterwarnings("ignore", "Glyph .* missing from font")
_drawing = threading.Lock()  # Matplotlib's font caches are not safe to share


def render(rows: Sequence[Sequence[Panel]], is_narrow: bool) -> bytes:
    """Rows of one or two panels. A narrow picture has one to a row, so that its text stays big."""
    if is_narrow:
        rows = [[panel] for row in rows for panel in row]
    heights = [3.1 if is_narrow or len(row) > 1 else 3.9 for row in rows]
    with _drawing, np.errstate(all="ignore"):
        size = (_NARROW_INCHES if is_narrow else _WIDE_INCHES, sum(heights))
        figure = Figure(figsize=size, layout="constrained")
        canvas = FigureCanvasSVG(figure)
        grid = figure.add_gridspec(len(rows), 2, height_ratios=heights, hspace=0.05, wspace=0.05)
        for number, row in enumerate(rows):
            for side, panel in enumerate(row):
                panel(figure.add_subplot(grid[number, side if len(row) > 1 else slice(None)]))
        svg = io.BytesIO()
        canvas.print_svg(svg, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return svg.getvalue()


def legend_below(axes: Axes, lines: Sequence[Artist], names: Sequence[str], columns: int) -> None:
    """For lines that may fill the panel. The picture grows to make room."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    axes.legend(lines, names, loc="upper center", bbox_to_anchor=(0.45, -0.2), ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.22 * len(names) / columns)


def is_wide(axes: Axes) -> bool:
    return axes.bbox.width / axes.figure.dpi > _WIDE_INCHES / 2


def label(text: str, longest: int = 32) -> str:
    """A long name loses its middle, since names often differ only at the end."""
    text, half = printable(text), longest // 2
    return text if len(text) <= longest else f"{text[: half - 1]}…{text[-half:]}"


def drawable(values: Floats) -> Floats:
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def limits(values: Floats, margin: float = 0.05) -> tuple[float, float]:
    """A range that holds these values, with room to spare."""
    if not len(values := values[np.abs(values) < LARGEST]):
        return -1, 1
    room = max(margin * np.ptp(values), 1e-12 * np.abs(values).max())
    room = room if np.ptp(values) else max(margin * abs(values[0]), 0.5)
    return values.min() - room, values.max() + room


def power_of_ten(power: int) -> str:
    return f"{10.0**power:g}" if -2 <= power <= 3 else f"1e{power}"


def mark_powers(axis: Axis, ticks: int) -> None:
    """Give a logarithmic axis at most this many ticks, from 1 up if it also has a place for 0."""
    low, high = axis.get_view_interval()
    first, last = math.ceil(math.log10(low)) if low > 0 else 0, math.floor(math.log10(high))
    powers = range(first, last + 1, max(math.ceil((last + 1 - first) / ticks), 1))
    marks = {0.0: "0"} if low <= 0 else {}
    marks |= {10.0**power: power_of_ten(power) for power in powers}
    axis.set_ticks(list(marks), list(marks.values()))
    axis.set_minor_locator(ticker.NullLocator())


def mark(axis: Axis, name: str, is_date: bool, ticks: int) -> None:
    """Name an axis whose limits are set, and give it about this many ticks."""
    axis.set_label_text(label(name))
    low, high = axis.get_view_interval()
    if is_date and _DAYS[0] < low and high < _DAYS[1]:
        locator = dates.AutoDateLocator(minticks=2, maxticks=ticks + 1)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        axis.set_major_locator(ticker.MaxNLocator(ticks, steps=(1, 2, 2.5, 5, 10)))
