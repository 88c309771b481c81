"""The pass that tests a claim that the fit goes through every point.

Residuals that vanish beside the whole dataset may still be large for a row that is small or light.
So each row is measured against its own terms, with no centring and no weights.
"""

from pente.model.layout import Record
from worker.descent.fields import Point
from worker.descent.jit import vectorised
from worker.descent.linalg.arithmetic import add, add_product, fill
from worker.descent.scaling import Scaling
from worker.descent.tiles import Tile

# Far below the rounding of a row's values, which is already a residual.
_TOLERANCE = 2.0**-64


class Misfits(Record):
    count: int  # rows that the fit misses


@vectorised
def add_tile(misfits: Misfits, scaling: Scaling, tile: Tile, uncentred: Point) -> None:
    """`uncentred` holds the coefficients on z + centre."""
    high, low, terms, count = tile.residual, tile.residual_low, tile.temporary, tile.rows
    fill(high, 0.0, count)
    fill(low, 0.0, count)
    fill(terms, 0.0, count)
    for j in range(scaling.parameters + 1):
        is_y = j == scaling.parameters
        slope, slope_low = (-1.0, 0.0) if is_y else (uncentred.high[j], uncentred.low[j])
        z, z_low, centre = tile.z[j], tile.z_low[j], scaling.centre[j]
        for i in range(count):
            value, value_low = add(z[i], z_low[i], centre, 0.0)
            high[i], low[i] = add_product(
                high[i], low[i] + slope_low * value, slope, value, value_low
            )
            terms[i] += abs(slope * value)
    for i in range(count):
        misfits.count += abs(high[i]) > _TOLERANCE * terms[i]
