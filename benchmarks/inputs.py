"""Seeded data with known slopes, in each form that Pente takes."""

import io
from dataclasses import dataclass

import numpy as np
import orjson
import polars as pl

# DuckDB's fit of `groups`, from a table or a file.
SLOPES_BY_GROUP = """
    SELECT g, regr_slope(y, x0), regr_intercept(y, x0), regr_r2(y, x0), regr_count(y, x0)
    FROM {} GROUP BY g
"""


@dataclass(frozen=True)
class Data:
    """Datasets that share their true slopes. `x` has a row for each feature."""

    x: np.ndarray
    y: np.ndarray
    offsets: np.ndarray
    slopes: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def frame(self) -> pl.DataFrame:
        frame = pl.DataFrame({f"x{j}": column for j, column in enumerate(self.x)} | {"y": self.y})
        if len(self) == 1:
            return frame
        groups = pl.Series(np.repeat(np.arange(len(self)), np.diff(self.offsets)))
        return frame.insert_column(0, ("item-" + groups.cast(pl.String)).alias("g"))

    def csv(self) -> bytes:
        return written(self.frame().write_csv)

    def parquet(self) -> bytes:
        return written(self.frame().write_parquet)

    def datasets(self) -> list[dict[str, np.ndarray]]:
        x = self.x[0] if len(self.x) == 1 else np.ascontiguousarray(self.x.T)
        spans = zip(self.offsets, self.offsets[1:], strict=False)
        return [{"x": x[start:end], "y": self.y[start:end]} for start, end in spans]

    def json(self, **options: object) -> bytes:
        body = self.datasets()[0] if len(self) == 1 else {"datasets": self.datasets()}
        return orjson.dumps(body | options, option=orjson.OPT_SERIALIZE_NUMPY)

    def least_squares(self, number: int = -1) -> np.ndarray:
        """One dataset's slopes, by NumPy."""
        number %= len(self)
        rows = slice(self.offsets[number], self.offsets[number + 1])
        x, y = self.x[:, rows].T, self.y[rows]
        return np.linalg.lstsq(x - x.mean(axis=0), y - y.mean())[0]


def written(write, **options) -> bytes:
    body = io.BytesIO()
    write(body, **options)
    return body.getvalue()


def make(lengths, features: int = 1, seed: int = 0) -> Data:
    """Every value has full precision, which is the hardest case for parsing and compression."""
    random, offsets = np.random.default_rng(seed), np.cumsum([0, *np.atleast_1d(lengths)])
    x, slopes = random.normal(size=(features, offsets[-1])), random.normal(size=features)
    return Data(x, slopes @ x + 3 + random.normal(size=offsets[-1]), offsets, slopes)


def groups(count: int, features: int = 1) -> Data:
    """Datasets of about 100 rows."""
    return make(np.random.default_rng(count).integers(80, 121, count), features)
