"""How a table becomes a model's columns: its inputs, their transforms and levels, and the terms.

A design is stored with its job, and serves fitting, predicting and plotting alike.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import msgspec
import orjson

from pente.model.terms import Y_TRANSFORMS, Category, Part, Terms

NUMBER_STEPS = tuple(step for step in Y_TRANSFORMS if step)
CALENDAR_STEPS = ("year", "quarter", "month", "weekday", "hour")
# What is missing in a category, beside an empty cell, unless the caller says otherwise.
USUAL_GAPS = ("NA",)


@dataclass(frozen=True, slots=True)
class Wave:
    """One sine or cosine of a season."""

    function: str  # "sin" or "cos"
    period: float
    harmonic: int


@dataclass(frozen=True, slots=True)
class Input:
    """One value of each stored row, made from one column of the table."""

    column: str
    steps: tuple[str, ...] = ()  # the functions applied to it, innermost first
    wave: Wave | None = None  # applied after those
    # A category's levels, in order: a row holds its level's place. Empty until they are surveyed.
    levels: tuple[str, ...] | None = None
    baseline: str | None = None  # the level that the formula names, if any
    # Only if levels that are all numbers sort otherwise than they do among the rest: for each
    # level, its place by value, or -1 if it is no number. That is for a batch's datasets.
    ranks: tuple[int, ...] = ()

    @property
    def is_category(self) -> bool:
        return self.levels is not None

    @property
    def is_text(self) -> bool:
        """Whether the column's cells are read as they are spelt, and not as values."""
        return self.is_category and not self.steps

    @property
    def transformed(self) -> str:
        """The column inside its functions, such as `log(price)`."""
        opened = "".join(f"{step}(" for step in reversed(self.steps))
        return f"{opened}{self.column}{')' * len(self.steps)}"

    @property
    def name(self) -> str:
        if (wave := self.wave) is None:
            return self.transformed
        return f"season({self.transformed}, {wave.period:.15g})[{wave.function}{wave.harmonic}]"

    @property
    def baseline_code(self) -> int:
        """The level that has no column, or -1 if each is some dataset's to have."""
        if self.levels and self.baseline in self.levels:
            return self.levels.index(self.baseline)
        return -1 if self.ranks else 0


@dataclass(frozen=True, slots=True)
class Factor:
    """A power of an input, or a category: a column for each level, or each but the baseline."""

    source: int  # the input's place
    power: int = 1
    is_contrast: bool = False


Product = tuple[Factor, ...]


@dataclass(frozen=True)
class Design:
    """Each product gives a column for every combination of its categories' levels."""

    inputs: tuple[Input, ...]
    target: Input
    products: tuple[Product, ...]
    gaps: tuple[str, ...] = USUAL_GAPS

    @property
    def terms(self) -> Terms:
        return self._terms

    @property
    def column_names(self) -> list[str]:
        return list(self._names)

    @property
    def sources(self) -> list[str]:
        """The table's columns that the inputs are made from."""
        return list(dict.fromkeys(entry.column for entry in self.inputs))

    @property
    def is_curve(self) -> bool:
        """Whether the columns are just the powers of one number, in order from the first."""
        powers = tuple((Factor(0, n + 1),) for n in range(len(self.products)))
        return len(self.inputs) == 1 and not self.inputs[0].is_category and self.products == powers

    @property
    def calendar_only(self) -> set[str]:
        """The columns of dates of which only a part is used, such as the month, and not the day."""
        parted = {entry for entry in self.inputs if set(entry.steps[:1]) & set(CALENDAR_STEPS)}
        whole = {entry.column for entry in self.inputs if entry not in parted}
        return {entry.column for entry in parted} - whole

    @property
    def contrasted(self) -> dict[str, tuple[int, tuple[str, ...]]]:
        """Each category that has a baseline: its place among the categories, and its levels."""
        sources = {f.source for factors in self.products for f in factors if f.is_contrast}
        categories = (category.source for category in self.terms.categories)
        return {
            self.inputs[source].name: (place, self.inputs[source].levels or ())
            for place, source in enumerate(categories)
            if source in sources
        }

    def width(self, factors: Product) -> int:
        """How many columns a product gives, found without making them."""
        categories = ((self.inputs[f.source], f.is_contrast) for f in factors)
        return math.prod(
            max(len(entry.levels) - (is_contrast and entry.baseline_code >= 0), 0)
            for entry, is_contrast in categories
            if entry.levels is not None
        )

    def in_own_order(self, held: list[int], baselines: list[float]) -> list[int]:
        """The columns that a dataset holds, with its levels by value if it has only numbers."""
        if not any(entry.ranks for entry in self.inputs):
            return held
        columns, categories = self.terms.columns, self.terms.categories
        met = {(part.source, part.level) for column in held for part in columns[column]}
        met |= {(c.source, int(code)) for c, code in zip(categories, baselines, strict=True)}
        ranks = {source: entry.ranks for source, entry in enumerate(self.inputs) if entry.ranks}
        for source, level in met:
            if level is not None and source in ranks and ranks[source][level] < 0:
                del ranks[source]
        products = [
            n for n, factors in enumerate(self.products) for _ in range(self.width(factors))
        ]

        def order(column: int) -> list[int]:
            parts = ((p.source, p.level) for p in reversed(columns[column]) if p.level is not None)
            return [products[column], *(ranks[s][n] if s in ranks else n for s, n in parts)]

        return sorted(held, key=order)

    def to_json(self) -> str:
        return orjson.dumps(self).decode()  # which leaves out what starts with an underscore

    @cached_property
    def _terms(self) -> Terms:
        columns = [parts for factors in self.products for parts in self._columns(factors)]
        categories = [
            Category(source, len(entry.levels), entry.baseline_code, entry.ranks)
            for source, entry in enumerate(self.inputs)
            if entry.levels is not None
        ]
        return Terms(len(self.inputs), columns, categories, next(iter(self.target.steps), None))

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(":".join(map(self._name, parts)) for parts in self.terms.columns)

    def _columns(self, factors: Product) -> Iterator[tuple[Part, ...]]:
        """The first category's level changes fastest, as in R."""
        if self.width(factors):
            yield from (parts[::-1] for parts in product(*map(self._parts, reversed(factors))))

    def _parts(self, factor: Factor) -> list[Part]:
        entry = self.inputs[factor.source]
        if entry.levels is None:
            return [Part(factor.source, factor.power)]
        left_out = entry.baseline_code if factor.is_contrast else None
        codes = (code for code in range(len(entry.levels)) if code != left_out)
        return [Part(factor.source, level=code, is_contrast=factor.is_contrast) for code in codes]

    def _name(self, part: Part) -> str:
        entry = self.inputs[part.source]
        if entry.levels is not None and part.level is not None:
            return f"{entry.name}[{entry.levels[part.level]}]"
        return entry.name if part.power == 1 else f"{entry.name}^{part.power}"


@lru_cache(maxsize=64)
def from_json(stored: str) -> Design:
    return msgspec.json.decode(stored, type=Design)


@lru_cache(maxsize=64)
def polynomial(features: tuple[str, ...], target: str, degree: int) -> Design:
    """The design of a job with no formula: powers 1 to `degree` of each feature in turn."""
    powers = range(1, degree + 1)
    products = tuple((Factor(j, power),) for j in range(len(features)) for power in powers)
    return Design(tuple(map(Input, features)), Input(target), products)
