"""Everything that the kernels know about the dataset in hand."""

from pente.model.layout import Record
from worker.descent.crossvalidation import Search
from worker.descent.factor import Factor
from worker.descent.fields import Point
from worker.descent.outliers import Outlier
from worker.descent.passes.clipping import Clipped
from worker.descent.passes.crowds import Crowds
from worker.descent.passes.diagnostics import Diagnostics
from worker.descent.passes.folds import Folds
from worker.descent.passes.holdout import Holdout, Intervals
from worker.descent.passes.misfits import Misfits
from worker.descent.passes.ranges import Ranges
from worker.descent.passes.reduction import Reduction
from worker.descent.passes.residuals import Residuals
from worker.descent.passes.scores import Scores
from worker.descent.passes.spreads import Spreads
from worker.descent.penalty import Penalty
from worker.descent.request import Request
from worker.descent.sandwich import Sandwich
from worker.descent.scaling import Scaling
from worker.descent.scratch import Scratch
from worker.descent.solvers.active_set import ActiveSet
from worker.descent.solvers.driver import Descent
from worker.descent.solvers.exact import Exact
from worker.descent.solvers.huber import Newton
from worker.descent.tiles import Tile
from worker.descent.yardsticks import Yardsticks

# A dataset's stages, in the order that they can come. All are passes over its rows but for
# `START`, `SEARCH`, `DESCEND` and `REPORT`.
(
    START, RANGES, GRAM, TRIANGLE, SEARCH, REFINE, VERIFY, HUBER_EXACT,
    DESCEND, REANCHOR, HUBER_DESCENT, HUBER_FINAL, SCORES, HOLDOUT, REPORT,
) = range(15)  # fmt: skip
HUBER_STAGES = (HUBER_EXACT, HUBER_DESCENT, HUBER_FINAL)


# What a call of the kernels is to do about a pass of several segments.
READ_ALL, SHARE_OUT, READ_ONE, MERGE_ONE = range(4)


class Progress(Record):
    dataset: int  # its number in the chunk
    stage: int
    rows: int  # that are fitted
    held_out: int  # rows that follow those
    cursor: int  # the next row that the current pass will read
    first_row: int  # of the current pass
    end_row: int
    segment_rows: int
    passes_done: int
    estimated_iterations: float
    best_rate: float  # as in the summary
    best_iterations: float


class Sums(Record):
    """What the passes add up."""

    ranges: Ranges
    reduction: Reduction
    folds: Folds
    spreads: Spreads
    residuals: Residuals
    clipped: Clipped
    diagnostics: Diagnostics
    crowds: Crowds
    misfits: Misfits
    scores: Scores
    holdout: Holdout


class State(Record):
    """Only the code that runs the stages and reports sees this. It hands each kernel its parts."""

    request: Request
    role: int
    progress: Progress
    total: Sums  # over the segments read so far
    segment: Sums  # over the one being read, unless that is the first
    probe: Point  # the coefficients that the current pass tries on the rows
    scaling: Scaling
    penalty: Penalty
    factor: Factor
    yardsticks: Yardsticks
    search: Search
    active: ActiveSet
    exact: Exact
    newton: Newton
    outlier: Outlier
    has_sandwich: bool
    sandwich: Sandwich
    intervals: Intervals
    descent: Descent
    tile: Tile
    is_tile_whole: bool  # whether `tile` holds all the dataset's rows, ready for another pass
    scratch: Scratch
