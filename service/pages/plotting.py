"""Draw a fit: the data, the residuals and the loss."""

import io
import threading
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from pente.model.layout import Floats
from pente.results import prediction
from pente.text import printable
from service.pages.fits import ShownFit

_DATA, _EXACT, _DESCENT, _EARLIER = "#64748b", "#0f766e", "#ea580c", "#fdba74"
_OTHERS = ("#2563eb", "#9333ea", "#db2777", "#65a30d", "#0891b2", "#a16207", "#475569", "#dc2626")
_EARLIER_ITERATES = 4
_LARGEST = 1e150  # Matplotlib's own arithmetic overflows not far above this
_DAYS = (-700_000, 2_900_000)  # about the years 1 to 9999
_LABEL_LENGTH = 48

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a `$` in a name is a dollar sign
        "svg.fonttype": "none",
        "svg.hashsalt": "pente",
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titley": 1.04,
        "axes.formatter.limits": (-4, 7),
        "legend.fontsize": 9,
        "legend.edgecolor": "none",
    }
)
# The browser sets the text, in whatever font has the characters.
warnings.filterwarnings("ignore", "Glyph .* missing from font")
_drawing = threading.Lock()  # Matplotlib's font caches are not safe to share


def draw(fit: ShownFit, others: dict[str, Floats]) -> bytes:
    """SVG. `others` has the histories, by name, whose loss curves join the fit's."""
    with _drawing, np.errstate(all="ignore"):
        figure = Figure(figsize=(8, 7))
        canvas = FigureCanvasSVG(figure)
        grid = figure.add_gridspec(
            2, 2, height_ratios=(3, 2), left=0.11, right=0.97, top=0.93, bottom=0.08, hspace=0.36,
            wspace=0.32,
        )  # fmt: skip
        exact = prediction.fitted(fit.model, fit.x, fit.spec, "exact")
        _draw_fit(figure.add_subplot(grid[0, :]), fit, exact)
        has_loss = fit.history is not None
        _draw_residuals(figure.add_subplot(grid[1, 0] if has_loss else grid[1, :]), fit, exact)
        if fit.history is not None:
            name = fit.title or "this fit"
            _draw_loss(figure.add_subplot(grid[1, 1]), [(name, fit.history), *others.items()])
        svg = io.BytesIO()
        canvas.print_svg(svg, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return svg.getvalue()


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LABEL_LENGTH else text[: _LABEL_LENGTH - 1] + "…"


def _drawable(values: Floats) -> Floats:
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def _points(axes: Axes, x: Floats, y: Floats, colour: str = _DATA, label: str = "") -> None:
    # A few points go over the lines, which could hide them. A crowd goes under.
    style: dict[str, Any] = {"ms": 6, "zorder": 3} if len(y) < 200 else {"ms": 3}
    axes.plot(_drawable(x), _drawable(y), "o", color=colour, mew=0, alpha=0.7, label=label, **style)


def _name_x_axis(axes: Axes, fit: ShownFit, ticks: int) -> None:
    spec = fit.spec
    name = spec.features[0] if spec.design.is_curve else None
    axes.set_xlabel(_label(name or f"fitted {spec.target}"))
    left, right = axes.get_xlim()
    if name in spec.dates and _DAYS[0] < left and right < _DAYS[1]:
        locator = dates.AutoDateLocator(minticks=2, maxticks=ticks + 1)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        axes.locator_params(axis="x", nbins=ticks)


def _draw_fit(axes: Axes, fit: ShownFit, exact: Floats) -> None:
    spec = fit.spec
    shown = f"{len(fit.y):,} of {fit.rows:,} rows" if fit.rows > len(fit.y) else "data"
    if not spec.design.is_curve:
        _points(axes, exact, fit.y, _EXACT, f"exact ({shown})")
        axes.axline((0, 0), slope=1, color=_DATA, lw=1, label="a perfect fit")
        _frame(axes, exact, fit.y)
        descent = prediction.fitted(fit.model, fit.x, spec, "descent")
        if np.isfinite(descent).any():
            axes.plot(
                _drawable(descent), _drawable(fit.y), "+", color=_DESCENT, ms=4, label="descent"
            )
    else:
        ends = np.clip([fit.model[end][0, 0] for end in ("lowest", "highest")], -_LARGEST, _LARGEST)
        x = np.linspace(ends[0], ends[1], 200)[:, None]
        best, descent = (
            prediction.fitted(fit.model, x, spec, name) for name in prediction.SOLUTIONS
        )
        _points(axes, fit.x[:, 0], fit.y, label=shown)
        _frame(axes, x[:, 0], np.concatenate([fit.y, best]), descent)
        for number, step in enumerate(_earlier_steps(fit)):
            line = _drawable(fit.iterate_at(step, x))
            axes.plot(x, line, color=_EARLIER, lw=1, label="" if number else "earlier iterates")
        axes.plot(x, _drawable(best), color=_EXACT, lw=2.5, label="exact")
        if np.isfinite(descent).any():
            axes.plot(x, _drawable(descent), "--", color=_DESCENT, lw=2, label="descent")
    axes.set_title(_label(fit.title) or "Data and fit")
    axes.set_ylabel(_label(spec.target))
    _name_x_axis(axes, fit, 8)
    axes.legend(loc="best")


def _frame(axes: Axes, x: Floats, y: Floats, wanted: Floats | None = None) -> None:
    """Fix the view on these values, and on those `wanted` unless they would dwarf them."""
    if wanted is not None and np.ptp(np.concatenate([y, wanted])) < 4 * np.ptp(y):
        y = np.concatenate([y, wanted])
    for values, set_limits in ((x, axes.set_xlim), (y, axes.set_ylim)):
        if len(values := values[np.abs(values) < _LARGEST]):
            margin = max(0.05 * np.ptp(values), 1e-12 * np.abs(values).max())
            margin = margin if np.ptp(values) else max(0.05 * abs(values[0]), 0.5)
            set_limits(values.min() - margin, values.max() + margin)


def _earlier_steps(fit: ShownFit) -> list[int]:
    """A few rows of the history between its first and last, evenly spread on a log scale."""
    if fit.history is None or len(fit.history) < 3:
        return []
    iterations = fit.history[:-1, 0]
    wanted = np.geomspace(1, iterations[-1], _EARLIER_ITERATES + 1)[:-1]
    return sorted(set(iterations.searchsorted(wanted.round()).tolist()))


def _draw_residuals(axes: Axes, fit: ShownFit, exact: Floats) -> None:
    across = fit.x[:, 0] if fit.spec.design.is_curve else exact
    _points(axes, across, fit.y - exact)
    axes.axhline(0, color=_EXACT, lw=1.5)
    axes.set_title("Residuals of the exact fit")
    axes.locator_params(axis="y", nbins=5)
    _name_x_axis(axes, fit, 4)


def _draw_loss(axes: Axes, curves: list[tuple[str, Floats]]) -> None:
    """Log axes, with iteration 0 drawn one step to the left of 1."""
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_yscale("log")
    lines, drawn = [], []
    for (_, history), colour in zip(curves, (_DESCENT, *_OTHERS), strict=False):
        loss = np.where(history[:, 1] > 1 / _LARGEST, _drawable(history[:, 1]), np.nan)
        marker = "o" if len(loss) < 30 else ""
        lines += axes.plot(history[:, 0], loss, color=colour, marker=marker, ms=3.5, scaley=False)
        drawn += loss[np.isfinite(loss)].tolist()
    low, high = (min(drawn), max(drawn)) if drawn else (1, 1)
    axes.set_ylim(low / 1.5, high * 1.5)
    axes.set_xlim(-0.1, 1.3 * max(1, *(history[:, 0].max(initial=0) for _, history in curves)))
    axes.locator_params(axis="x", numticks=5)
    axes.yaxis.set_major_locator(
        ticker.LogLocator(subs=(1, 2, 5) if high < 30 * low else (1,), numticks=7)
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(ticker.NullLocator())
    axes.set_title("Loss")
    axes.set_xlabel("iteration")
    if len(curves) > 1:
        axes.legend(lines, [_label(name)[:24] for name, _ in curves])
