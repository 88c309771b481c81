"""Draw how cross-validation chose a penalty: the held-out error, and the coefficients' path."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from pente.model.layout import Floats
from pente.model.records import HISTORY_HEAD, history_width
from service.pages import drawing
from service.pages.drawing import CONTOUR, DATA, EXACT, SERIES, drawable, label
from service.pages.fits import ShownFit

_NAMED = 6  # how many coefficients get a colour and a name


def panels(fit: ShownFit) -> list[drawing.Panel]:
    """Empty unless a penalty was chosen among several."""
    if not fit.spec.has_path:
        return []
    path = drawable(fit.model["path"][0, :, : history_width(fit.spec.columns)])
    path = path[path[:, 0] > 0]
    if len(np.unique(path[:, 0])) < 2:
        return []
    return [partial(draw, fit, path) for draw in (_draw_error, _draw_coefficients)]


def _mark_penalty(fit: ShownFit, axes: Axes) -> None:
    name = fit.spec.options.searched_penalty
    chosen = fit.result["penalty"][name]
    axes.axvline(chosen, color=DATA, lw=1, ls="--")
    axes.set(xscale="log", xlabel=f"{name} (dashed: {chosen:.3g}, chosen)")
    drawing.mark_powers(axes.xaxis, 4)


def _draw_error(fit: ShownFit, path: Floats, axes: Axes) -> None:
    penalty, error, spread = path[:, :HISTORY_HEAD].T
    axes.fill_between(penalty, error - spread, error + spread, color=EXACT, alpha=0.15, lw=0)
    axes.plot(penalty, error, color=EXACT)
    axes.set(title="Cross-validation", ylabel="held-out error ± 1 std. error")
    _mark_penalty(fit, axes)


def _draw_coefficients(fit: ShownFit, path: Floats, axes: Axes) -> None:
    """Each is scaled by its column's spread, or those in small units would hide the rest."""
    sizes = drawable(path[:, HISTORY_HEAD:-1] * np.sqrt(fit.variances))
    named = np.argsort(-np.abs(fit.exact[:-1]) * np.sqrt(fit.variances), kind="stable")[:_NAMED]
    lines = axes.plot(path[:, 0], sizes, color=CONTOUR, lw=1)
    for place, colour in zip(named, SERIES, strict=False):
        lines[place].set(color=colour, lw=1.5, zorder=3)
    axes.set(title="Coefficient path", ylabel="coefficient × its feature's SD")
    _mark_penalty(fit, axes)
    names = [label(fit.spec.column_names[place], 16) for place in named]
    drawing.legend_below(axes, [lines[place] for place in named], names, columns=2)
