"""Draw a fit: the data, the residuals, the loss, and how any penalty was chosen."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pente.model.layout import Floats
from pente.model.records import HISTORY_HEAD
from service.pages import descents, drawing, penalties
from service.pages.drawing import DATA, DESCENT, EARLIER, EXACT, LARGEST, drawable, label, limits
from service.pages.fits import ShownFit

_EARLIER_ITERATES = 4
_MOST_STRETCH = 6  # how many times the data's range a frame may span, to take in the descent


def draw(fit: ShownFit, runs: list[descents.Run], is_narrow: bool) -> bytes:
    """SVG. `runs` are those whose loss to draw, this fit's first."""
    exact = fit.fitted(fit.x)
    below: list[drawing.Panel] = [partial(_draw_residuals, fit, exact)]
    if runs:
        below.append(partial(descents.draw_loss, runs))
    above: list[drawing.Panel] = [partial(_draw_fit, fit, exact)]
    rows = [above, below, penalties.panels(fit)]
    return drawing.render([row for row in rows if row], is_narrow)


def _points(axes: Axes, fit: ShownFit, x: Floats, y: Floats, colour: str, name: str = "") -> None:
    # A few points go over the lines, which could hide them. A crowd goes under.
    size, layer = (6, 3) if len(y) < 200 else (3, 1)
    x, y = drawable(x), drawable(y)
    if fit.spec.weighted:
        areas = size**2 * np.clip(fit.shares * len(y), 0.15, 8)
        axes.scatter(x, y, areas, colour, linewidths=0, alpha=0.7, label=name, zorder=layer)
    else:
        axes.plot(x, y, "o", color=colour, ms=size, mew=0, alpha=0.7, label=name, zorder=layer)


def _mark_x(axes: Axes, fit: ShownFit) -> None:
    design = fit.spec.design
    across = design.inputs[0] if design.is_curve else design.target
    name = across.name if design.is_curve else f"fitted {across.name}"
    drawing.mark(axes.xaxis, name, fit.is_date(across), 8 if drawing.is_wide(axes) else 4)


def _draw_fit(fit: ShownFit, exact: Floats, axes: Axes) -> None:
    design, rows = fit.spec.design, fit.result["rows"]
    shown = f"{len(fit.y):,} of {rows:,} rows" if rows > len(fit.y) else "data"
    shown += ", sized by weight" * fit.spec.weighted
    if design.is_curve:
        _draw_curve(axes, fit, shown)
    else:
        _draw_against_fitted(axes, fit, exact, shown)
    if fit.result["stop_reason"] == "diverged":
        axes.plot([], [], "x", color=DESCENT, label="the descent diverged")
    axes.set_title(label(fit.title.strip(), 64 if drawing.is_wide(axes) else 30) or "Data and fit")
    drawing.mark(axes.yaxis, design.target.name, fit.is_date(design.target), 7)
    _mark_x(axes, fit)
    axes.legend(loc="best")


def _draw_curve(axes: Axes, fit: ShownFit, shown: str) -> None:
    low, high = np.clip([fit.model[end][0, 0] for end in ("lowest", "highest")], -LARGEST, LARGEST)
    # Rows that share one x would leave no line to see.
    left, right = (low, high) if low < high else limits(fit.x[:, 0])
    x = np.linspace(left, right, 200)[:, None]
    best, descent = fit.fitted(x), fit.fitted(x, "descent")
    _points(axes, fit, fit.x[:, 0], fit.y, DATA, shown)
    bottom, top = _framing(np.concatenate([fit.y, best]), descent)
    axes.set(xlim=limits(x[:, 0]), ylim=(bottom, top))
    for number, iterate in enumerate(_earlier_iterates(fit)):
        line = drawable(fit.columns(x) @ iterate)
        axes.plot(x, line, color=EARLIER, lw=1, label="" if number else "earlier iterates")
    axes.plot(x, drawable(best), color=EXACT, lw=2.5, label="exact")
    if np.isfinite(descent).any():
        is_seen = ((bottom < descent) & (descent < top)).any()
        name = "descent" if is_seen else "descent, outside the frame"
        axes.plot(x, drawable(descent), "--", color=DESCENT, lw=2, label=name)


def _draw_against_fitted(axes: Axes, fit: ShownFit, exact: Floats, shown: str) -> None:
    descent, y = fit.fitted(fit.x, "descent"), drawable(fit.y)
    agrees = fit.result["comparison"]["agrees"]
    _points(axes, fit, exact, y, EXACT, f"exact{' and descent' * agrees} ({shown})")
    left, right = _framing(exact, descent)
    axes.set(xlim=(left, right), ylim=limits(y))
    axes.plot([left, right], [left, right], color=DATA, lw=1, label="a perfect fit")
    for marker, where, name in (
        ("+", (left <= descent) & (descent <= right), "descent"),
        ("<", descent < left, "descent, off to the left"),
        (">", descent > right, "descent, off to the right"),
    ):
        if where.any() and not agrees:
            across = descent[where].clip(left, right)
            axes.plot(across, y[where], marker, color=DESCENT, ms=5, label=name, clip_on=False)


def _framing(values: Floats, wanted: Floats) -> tuple[float, float]:
    """Limits that hold these values, and those `wanted` unless they would dwarf them."""
    both = np.concatenate([values, wanted])
    return limits(both if np.ptp(both) < _MOST_STRETCH * np.ptp(values) else values)


def _earlier_iterates(fit: ShownFit) -> list[Floats]:
    """A few of the history's, between its first and last, evenly spread on a log scale."""
    if fit.history is None or len(fit.history) < 3:
        return []
    iterations = fit.history[:-1, 0]
    wanted = np.geomspace(1, iterations[-1], _EARLIER_ITERATES + 1)[:-1]
    return list(fit.history[np.unique(iterations.searchsorted(wanted.round())), HISTORY_HEAD:])


def _draw_residuals(fit: ShownFit, exact: Floats, axes: Axes) -> None:
    design = fit.spec.design
    across = fit.x[:, 0] if design.is_curve else exact
    _points(axes, fit, across, fit.y - exact, DATA)
    axes.axhline(0, color=EXACT, lw=1.5)
    axes.set(title="Residuals of the exact fit", xlim=limits(across))
    drawing.mark(axes.yaxis, "days" * fit.is_date(design.target), False, 5)
    _mark_x(axes, fit)
