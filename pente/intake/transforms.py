"""A formula's functions, on columns with NaN for a missing value and an infinity for a bad one."""

from collections.abc import Callable

import numpy as np
from scipy import special

from pente.model.design import Wave
from pente.model.layout import Flags, Floats, Integers

_MILLISECONDS_A_DAY = 86_400_000
_LAST_DAY = 1e8  # far past any date, and its milliseconds are still whole in float64


def _months(days: Integers) -> Integers:
    return days.astype("M8[D]").astype("M8[M]").astype(np.int64)


_OF_DAY: dict[str, Callable[[Integers], Integers]] = {
    "year": lambda days: _months(days) // 12 + 1970,
    "quarter": lambda days: _months(days) % 12 // 3 + 1,
    "month": lambda days: _months(days) % 12 + 1,
    "weekday": lambda days: (days + 3) % 7 + 1,  # 1970-01-01 was a Thursday
}


@np.errstate(all="ignore")
def apply(step: str, values: Floats) -> tuple[Floats, Flags | None]:
    """The function's values and, if there are any, the rows where it alone is undefined."""
    is_calendar = step == "hour" or step in _OF_DAY
    found = _of_dates(step, values) if is_calendar else getattr(np, step)(values)
    is_lost = ~np.isfinite(found)
    if not is_lost.any():
        return found, None
    found[is_lost] = np.nan
    found[np.isinf(values)] = np.inf
    undefined = is_lost & np.isfinite(values)
    return found, undefined if undefined.any() else None


def _of_dates(step: str, moments: Floats) -> Floats:
    is_known = np.abs(moments) < _LAST_DAY
    if not (len(moments) and is_known.all()):
        found = np.full(len(moments), np.nan)
        if is_known.any():
            found[is_known] = _of_dates(step, moments[is_known])
        return found
    if step == "hour":
        # A time is a fraction of a day, and that of 07:00 may have been rounded down.
        return np.rint(moments * _MILLISECONDS_A_DAY) // 3_600_000 % 24
    days = np.floor(moments).astype(np.int64)
    first, last = days.min(), days.max()
    if last - first >= len(days):
        return _OF_DAY[step](days).astype(float)
    days -= first
    return _OF_DAY[step](np.arange(first, last + 1)).astype(float)[days]


@np.errstate(all="ignore")
def wave_of(wave: Wave, values: Floats) -> Floats:
    """Angles are in degrees, so that half a turn gives 0, and not noise that would be fitted."""
    turned = np.fmod(np.fmod(values, wave.period) * wave.harmonic, wave.period) / wave.period
    found = (special.sindg if wave.function == "sin" else special.cosdg)(360 * turned)
    return np.where(np.isfinite(values), found + 0.0, values)
