"""Every option, declared once. The request schemas and the command's flags are made from these.

An option is a field of one of the dataclasses below. Its annotation says what it takes: `bool`,
`int`, `float`, `str`, a list of one of them, or `float | str` (a number, or else a word among its
`choices`, or else any text such as a column's name). With `| None`, JSON may send null for it.
"""

from dataclasses import dataclass, field, fields
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

METHODS = ("gradient_descent", "sequential", "momentum", "line_search", "conjugate_gradient")
FIXED_STEP_METHODS = METHODS[:3]
STANDARD_ERRORS = ("classical", "hc0", "hc1", "hc2", "hc3", "hac", "cluster")
OBJECTIVES = ("squared", "huber")
PENALTY_UNITS = ("data", "sd")
MAX_COLUMNS = 500
MAX_ITERATIONS = 10**12
# Each fold has a square of sums, whose side is the coefficients, the intercept and y.
MAX_FOLDS, MAX_FOLDS_BY_COLUMNS = 1000, 10_080
MAX_HISTORY = 1000


@dataclass(frozen=True, slots=True)
class Option:
    """One option, as the schemas and the flags need it."""

    name: str
    kinds: frozenset[type]  # of its value, or of each item if it is a list
    is_list: bool
    is_nullable: bool
    description: str
    choices: tuple[str, ...] = ()
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None
    is_column: bool = False  # whether its text names a column
    longest: int | None = None  # how many characters its text may have, if more than is usual
    placeholder: str | None = None  # what stands for the value in the command's help


def option[Default](default: Default, description: str, **rules: Any) -> Default:
    """A dataclass field that is an option. `rules` are the fields of `Option` with a default.

    The description is a format string, which may show the `{default}`.
    """
    description = description.format(default=default)
    return field(default=default, metadata={"description": description, **rules})


def declared(*groups: type) -> list[Option]:
    """The options of these dataclasses, in order."""
    found = []
    for entry in (entry for group in groups for entry in fields(group)):
        allowed = set(get_args(entry.type) if isinstance(entry.type, UnionType) else [entry.type])
        kinds: set[Any] = allowed - {NoneType}
        items = {get_args(kind)[0] for kind in kinds if get_origin(kind) is list}
        is_list, is_nullable = bool(items), NoneType in allowed
        found.append(
            Option(entry.name, frozenset(items or kinds), is_list, is_nullable, **entry.metadata)
        )
    return found


@dataclass(frozen=True, slots=True)
class Options:
    """The hyperparameters of a job. `None` leaves the choice to the descent."""

    method: str = option(
        "conjugate_gradient",
        "By default `gradient_descent` with a `learning_rate`, else `conjugate_gradient`.",
        choices=METHODS,
    )
    learning_rate: float | None = option(
        None, "For fixed-step methods. By default chosen from the Hessian's spectrum.", above=0
    )
    momentum: float | None = option(
        None, "For the momentum method. By default chosen from the spectrum.", at_least=0, below=1
    )
    standardize: bool = option(
        True, "Descend on centred, scaled features. True unless `learning_rate` is given."
    )
    max_iterations: int = option(
        100_000,
        "The most steps to take; {default:,} by default.",
        at_least=0,
        at_most=MAX_ITERATIONS,
    )
    tolerance: float | None = option(
        None, "Stop at this gradient norm. By default the rule is free of scale.", at_least=0
    )
    time_limit: float = option(
        600.0,
        "Seconds of descent for each dataset; {default:g} by default.",
        above=0,
        placeholder="SECONDS",
    )
    initial_coefficients: list[float] | None = option(
        None, "Where to start, in your units; else zeros."
    )
    initial_intercept: float = option(0.0, "Where to start, in your units; else zero.")
    fit_intercept: bool = option(True, "False holds the intercept at 0.")
    l1: float | str = option(
        0.0, "The lasso penalty, or `auto` to cross-validate it.", at_least=0, choices=("auto",)
    )
    l2: float | str = option(
        0.0, "The ridge penalty, or `auto` to cross-validate it.", at_least=0, choices=("auto",)
    )
    folds: int = option(
        5, "For a penalty that is `auto`; {default} by default.", at_least=2, at_most=MAX_FOLDS
    )
    penalty_units: str = option(
        "data",
        "`sd` penalises each coefficient times its feature's standard deviation. By default "
        "`data`, or `sd` with `auto`.",
        choices=PENALTY_UNITS,
    )
    bounds: list[str] | None = option(
        None,
        "Limits on coefficients, such as `price <= 0`. `*` is all but the intercept.",
        placeholder="BOUND",
    )
    objective: str = option(
        "squared", "`huber` resists outliers in y; else `{default}`.", choices=OBJECTIVES
    )
    huber_threshold: float = option(
        1.35,
        "The residual, over the scale, at which `huber` turns linear; {default} by default.",
        above=1,
        at_most=1e6,
    )
    degree: int = option(
        1, "Fit powers 1 to this of each feature.", at_least=1, at_most=MAX_COLUMNS
    )
    missing: str = option(
        "drop",
        "What to do with a row that lacks a value; else `{default}`.",
        choices=("drop", "reject"),
    )
    confidence: float = option(
        0.95, "The level of intervals; {default} by default.", above=0, below=1
    )
    standard_errors: str = option(
        "classical",
        "How to estimate them. By default `classical`, `hc3` for `huber`, or `cluster` given a "
        "cluster column.",
        choices=STANDARD_ERRORS,
    )
    hac_lags: int | None = option(
        None, "For `hac` errors. By default 4 (rows / 100)^(2/9).", at_least=0, at_most=2000
    )
    holdout: float | str | None = option(
        None,
        "Rows to test the fit on instead: a fraction from the end, or a boolean column.",
        above=0,
        below=1,
        is_column=True,
    )

    @property
    def searched_penalty(self) -> str | None:
        """The name of the penalty that is to be chosen by cross-validation, if one is."""
        return "l1" if self.l1 == "auto" else "l2" if self.l2 == "auto" else None

    @property
    def searches(self) -> bool:
        return self.searched_penalty is not None


@dataclass(frozen=True)
class JobOptions:
    """What concerns the job, and has no bearing on the fit."""

    webhook_url: str | None = option(
        None, "Gets the ended job as a Standard Webhooks event.", placeholder="URL"
    )
    label: str | None = option(None, "Your own text, echoed in the job.")
    ttl: int | None = option(
        None,
        "Seconds to keep the job after it ends; 0 keeps it until it is deleted.",
        at_least=0,
        at_most=2**32,
        placeholder="SECONDS",
    )


@dataclass(frozen=True)
class ColumnOptions:
    """Which columns of a table to use."""

    formula: str | None = option(
        None,
        "The model, such as `log(units) ~ log(price) + C(store)`, in place of `y` and `x`.",
        longest=20_000,
        placeholder="FORMULA",
    )
    x: list[str] | None = option(
        None,
        "Feature columns; `*` is every other column. Optional if there is just one.",
        is_column=True,
    )
    y: str | None = option(
        None, "The column to predict, unless there is a formula.", is_column=True
    )
    weights: str | None = option(None, "A column of weights.", is_column=True)
    cluster: str | None = option(
        None, "A column whose cells group the rows, for clustered standard errors.", is_column=True
    )
    group_by: list[str] | None = option(
        None, "The columns whose cells tell a batch's datasets apart.", is_column=True
    )


@dataclass(frozen=True)
class ReadingOptions:
    """What settles a file that could be read in two ways."""

    delimiter: str | None = option(
        None, "The character between cells, or `tab` or `space`. By default detected."
    )
    decimal: str | None = option(None, "The decimal mark. By default detected.", choices=(".", ","))
    thousands: str | None = option(
        None, "The mark between thousands. By default detected.", choices=(",", ".", " ", "'", "")
    )
    date_format: str | None = option(
        None, "A strftime pattern such as `%d/%m/%Y`. By default detected."
    )
    skip_rows: int = option(0, "Lines to pass over at the top.", at_least=0, at_most=10**9)
    max_rows: int | None = option(
        None, "How many rows of data the table has.", at_least=1, at_most=10**12
    )
    sheet: str | None = option(None, "A workbook's sheet, by name or by number from 1.")
    missing_values: list[str] | None = option(
        None, "More spellings of a missing value. In a category they replace `NA`."
    )
    header: bool | None = option(None, "False if no row names the columns, which are then 1, 2, …")


def default_names(count: int) -> list[str]:
    """What features that have no names are called."""
    return ["x"] if count == 1 else [f"x{place + 1}" for place in range(count)]


def column_names(features: list[str], degree: int) -> list[str]:
    """Name the powers 1 to `degree` of each feature, feature by feature."""
    powers = range(1, degree + 1)
    return [name if power == 1 else f"{name}^{power}" for name in features for power in powers]
