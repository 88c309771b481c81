"""A model's columns as products of its inputs. The kernels and the predictions expand these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

# The most parts of all columns together, and the most levels of all categories.
MAX_PARTS, MAX_LEVELS = 4096, 1024
# What may have been done to y before it was fitted.
Y_TRANSFORMS = (None, "log", "log10", "log1p", "sqrt")


@dataclass(frozen=True, slots=True)
class Part:
    """A power of an input or, with a `level`, whether the input is that level's code."""

    source: int  # the input's place
    power: int = 1
    level: int | None = None
    # A dataset whose baseline is this level has no such column.
    is_contrast: bool = False


@dataclass(frozen=True, slots=True)
class Category:
    """An input that holds codes from 0, in the order that the levels sort."""

    source: int
    levels: int
    # A dataset's baseline is this level if it holds it (-1 is none), and else the first that it
    # holds: by `ranks` if each of those has one, or else by code.
    baseline: int = 0
    ranks: Sequence[int] = ()  # each level's place by value, or -1 if it is no number


@dataclass(frozen=True, eq=False)
class Terms:
    """A dataset has those of the columns whose levels it holds."""

    features: int  # how many inputs come before y
    columns: Sequence[Sequence[Part]]
    categories: Sequence[Category] = ()
    y_transform: str | None = None

    @cached_property
    def lower_powers(self) -> list[int | None]:
        """For a plain power of an input whose lower powers are all there: the next lower's column.

        That is -1 for a first power, and None for any other kind of column. Only such a complete
        polynomial can be fitted about another origin than zero.
        """
        plain = {
            (parts[0].source, parts[0].power): column
            for column, parts in enumerate(self.columns)
            if len(parts) == 1 and parts[0].level is None
        }
        lower: list[int | None] = [None] * len(self.columns)
        for source in range(self.features):
            power, below = 1, -1
            while (column := plain.get((source, power))) is not None:
                lower[column], below, power = below, column, power + 1
        return lower


@lru_cache(maxsize=64)
def powers(features: int, degree: int) -> Terms:
    """Powers 1 to `degree` of each feature in turn."""
    exponents = range(1, degree + 1)
    return Terms(features, [[Part(j, power)] for j in range(features) for power in exponents])
