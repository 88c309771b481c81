"""Draw descents side by side: how the loss fell, and the paths over its contours."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from pente.model.layout import Floats
from pente.model.records import HISTORY_HEAD
from service.pages import drawing
from service.pages.drawing import CONTOUR, EXACT, SERIES, drawable, label, limits
from service.pages.fits import ShownFit

_ROUNDING = 4 * np.finfo(float).eps  # a loss this near the exact one, relatively, is that one
_RINGS = 12
_MOST_RISE = 3  # a path is framed while its loss is within this factor of its first
_FEW_STEPS = 20


@dataclass(frozen=True, slots=True)
class Run:
    name: str
    history: Floats
    exact_loss: float | None  # None until the fit has succeeded


def draw(runs: list[Run], fits: list[ShownFit], is_narrow: bool) -> bytes:
    """SVG. `fits` are the runs' own."""
    rows: list[list[drawing.Panel]] = [[partial(draw_loss, runs)]]
    if why_no_contours(fits) is None:
        rows.append([partial(_draw_paths, runs, fits[0])])
    return drawing.render(rows, is_narrow)


def why_no_contours(fits: list[ShownFit]) -> str | None:
    first = fits[0]
    if not all(_have_one_loss(first, other) for other in fits[1:]):
        return "the runs differ in their data, terms or penalty, so each has a loss of its own"
    if first.ridge is None:
        return "a lasso, bounds or Huber's objective make the loss other than a quadratic"
    if first.spec.parameters < 2:
        return "there is only one coefficient"
    if not first.result["exact"]["unique"] or _ring(first) is None:
        return "the loss is flat, or all but flat, in some direction"
    return None


def _have_one_loss(one: ShownFit, other: ShownFit) -> bool:
    return (
        one.spec.terms.columns == other.spec.terms.columns
        and one.spec.parameters == other.spec.parameters
        and one.result["penalty"] == other.result["penalty"]
        and (one.ridge is None) == (other.ridge is None)
        and np.array_equal(one.x, other.x)
        and np.array_equal(one.y, other.y)
        and np.array_equal(one.shares, other.shares)
        and np.allclose(one.exact, other.exact, rtol=1e-9, atol=0)
    )


def draw_loss(runs: list[Run], axes: Axes) -> None:
    """Both axes are logarithmic, but for a place at the left and one at the foot for zero."""
    is_relative = all(run.exact_loss is not None for run in runs)
    powers = [_powers_of_ten(run, run.exact_loss if is_relative else 0) for run in runs]
    every = np.concatenate(powers)
    finite = every[np.isfinite(every)] if np.isfinite(every).any() else np.zeros(1)
    low, high = math.floor(finite.min()), math.floor(finite.max()) + 1
    step = math.ceil((high - low) / 6)
    ticks = {power: drawing.power_of_ten(power) for power in _multiples_covering(low, high, step)}
    if np.isneginf(every).any():
        ticks[min(ticks) - step] = "0"
    lines = []
    for run, heights, colour in zip(runs, powers, SERIES, strict=False):
        style = "o-" if len(heights) < 30 else "-"
        lines += axes.plot(run.history[:, 0], heights.clip(min(ticks)), style, color=colour, ms=3.5)
    _mark_steps(axes, max(1, *(run.history[:, 0].max(initial=0) for run in runs)))
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.set(title="Loss", xlabel="iteration", ylabel="above the exact loss" * is_relative)
    if len(runs) > 1:
        names = [label(run.name, 40) for run in runs]
        drawing.legend_below(axes, lines, names, columns=2 if drawing.is_wide(axes) else 1)


def _mark_steps(axes: Axes, last: float) -> None:
    if last <= _FEW_STEPS:
        axes.set_xlim(-0.03 * last, 1.03 * last)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
        return
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xlim(-0.1, 1.3 * last)
    drawing.mark_powers(axes.xaxis, 8 if drawing.is_wide(axes) else 4)


def _multiples_covering(low: int, high: int, step: int) -> range:
    return range(low // step * step, high + step, step)


def _powers_of_ten(run: Run, least: float | None) -> Floats:
    """Of the loss above `least`: minus infinity where none is left, and NaN where it overflowed."""
    excess = drawable(run.history[:, 1] - (least or 0))
    return np.log10(np.where(excess <= _ROUNDING * (least or 0), 0, excess))


@np.errstate(all="ignore")
def _ring(fit: ShownFit) -> Floats | None:
    """Moves of the first two parameters that raise the loss by 1, with the others at their best.

    The loss rises by |A m|² for a move m, where A is the weighted columns above the ridge's rows.
    With those two columns last, the corner R of A's triangular factor gives that least rise.
    """
    assert fit.ridge is not None
    weighted = fit.columns(fit.x) * np.sqrt(fit.shares)[:, None]
    stacked = np.vstack([weighted, np.diag(np.sqrt([*fit.ridge, 0]))])[:, : fit.spec.parameters]
    lengths = np.linalg.norm(stacked := np.roll(stacked, -2, axis=1), axis=0)
    if not (np.isfinite(lengths).all() and lengths.all()):
        return None
    factor = np.asarray(np.linalg.qr(stacked, mode="r"))
    if (np.abs(factor.diagonal()) < 1e-12 * lengths).any():
        return None
    angles = np.linspace(0, 2 * np.pi, 721)
    return np.linalg.solve(factor[-2:, -2:], [np.cos(angles), np.sin(angles)]).T


def _draw_paths(runs: list[Run], fit: ShownFit, axes: Axes) -> None:
    exact, ring, framed = fit.exact[:2], _ring(fit), [fit.exact[None, :2]]
    assert ring is not None
    for run, colour in zip(runs, SERIES, strict=False):
        path, loss = drawable(run.history[:, HISTORY_HEAD : HISTORY_HEAD + 2]), run.history[:, 1]
        # A diverging path leaves the picture, rather than shrinking the rest to a dot.
        is_near = loss <= _MOST_RISE * loss[:1]
        framed.append(path[is_near])
        path = path[: np.flatnonzero(is_near).max(initial=0) + 2]
        # A path that zigzags goes under the others, which it would hide.
        is_direct = (np.diff(path, axis=0)[1:] * np.diff(path, axis=0)[:-1]).sum() >= 0
        width, layer = (1.4, 2) if is_direct else (0.6, 1)
        axes.plot(*path.T, ".-", color=colour, lw=width, ms=3.5, zorder=layer)
    across, up = (limits(values, 0.15) for values in np.vstack(framed).T)
    corners = np.array([(x, y) for x in across for y in up]) - exact
    # The ring's points at 0 and 90 degrees are a basis in which it is the unit circle.
    reach = np.linalg.norm(np.linalg.solve(ring[[0, 180]].T, corners.T), axis=0).max()
    for radius in reach * np.linspace(0, 1, _RINGS + 1)[1:] ** 1.5:
        axes.plot(*drawable(exact + radius * ring).T, color=CONTOUR, lw=0.8, zorder=0)
    axes.plot(*drawable(exact), "*", color=EXACT, ms=13)
    axes.annotate("exact", (exact[0], exact[1]), (9, 4), textcoords="offset points", color=EXACT)
    axes.set(xlim=across, ylim=up, title="Paths over the contours")
    names = [*(f"coefficient of {name}" for name in fit.spec.column_names[:2]), "intercept"]
    drawing.mark(axes.xaxis, names[0], False, 8 if drawing.is_wide(axes) else 4)
    drawing.mark(axes.yaxis, names[1], False, 6)
