"""Robust covariances: inverse · meat · inverse, where the meat sums the products of the scores."""

import math

from pente.model.layout import Record
from worker.descent.factor import Factor
from worker.descent.fields import TABLE_SIZE, Matrix, Point
from worker.descent.jit import kernel
from worker.descent.linalg.arithmetic import add_multiple, assign, clear_square, combine, dot
from worker.descent.passes.scores import Scores, Sweep
from worker.descent.request import CLUSTER, HAC, HC1, Request
from worker.descent.scratch import Scratch


class Sandwich(Record):
    sweep: Sweep
    highest_cluster: int
    clusters: int  # that have rows
    meat: Matrix  # its upper half, of the sweeps so far
    unit: float  # a power of two that the residuals are measured in, so that no square underflows
    root: Matrix  # `rank` working moves in that unit, whose products sum to the covariance
    f_statistic: float  # Wald's, that every slope is zero


@kernel
def begin(sandwich: Sandwich, request: Request, factor: Factor, rows: int, highest: int) -> None:
    """`highest` is the highest code of any cluster."""
    sweep, lags = sandwich.sweep, request.hac_lags
    sweep.kind, sweep.first_cluster, sweep.clusters = request.standard_errors, 0, 0
    sweep.lags = int(4 * (rows / 100) ** (2 / 9) if math.isnan(lags) else lags)
    sandwich.highest_cluster, sandwich.clusters = highest, 0
    clear_square(sandwich.meat, factor.rank)
    _next_clusters(sandwich, factor.parameters)


@kernel
def _next_clusters(sandwich: Sandwich, parameters: int) -> bool:
    sweep = sandwich.sweep
    sweep.first_cluster += sweep.clusters
    left = sandwich.highest_cluster + 1 - sweep.first_cluster
    sweep.clusters = min(left, TABLE_SIZE // (parameters + 1)) if sweep.kind == CLUSTER else 0
    return sweep.clusters > 0


@kernel
def add_sweep(sandwich: Sandwich, scores: Scores, clusters: int, factor: Factor) -> bool:
    """Take in a finished pass. True asks for another."""
    for k in range(factor.rank):
        add_multiple(sandwich.meat[k], 1.0, scores.products[k], factor.rank)
    sandwich.clusters += clusters
    return _next_clusters(sandwich, factor.parameters)


@kernel
def finish(
    sandwich: Sandwich,
    factor: Factor,
    first_slope: int,
    solution: Point,
    rows: int,
    scratch: Scratch,
) -> None:
    """Factor the meat as L'L, from the last row up, so that the slopes' part is a corner of L."""
    rank, count, lower = factor.rank, factor.parameters, scratch.matrix
    size = _correction(sandwich, rows, rank) / factor.total_weight**2
    clear_square(lower, rank)
    largest = 0.0
    for k in range(rank):
        largest = max(largest, sandwich.meat[k, k] * size)
    fit, wald = scratch.vector, 0.0  # the whitened solution, then that over the corner of L
    for k in range(rank - 1, -1, -1):
        row, fit[k] = lower[k], dot(factor.r[k], solution.high, count) / sandwich.unit
        for j in range(k + 1):
            row[j] = sandwich.meat[j, k] * size
        diagonal = row[k]
        for later in range(k + 1, rank):
            add_multiple(row, -lower[later, k], lower[later], k + 1)
            fit[k] -= lower[later, k] * fit[later]
        # With fewer clusters than coefficients, or a level of one row, the meat is singular.
        is_singular = row[k] <= 1e-12 * diagonal or row[k] <= 1e-24 * largest
        pivot = math.sqrt(row[k])
        assign(row, 0.0 if is_singular else 1 / pivot, row, k + 1)
        fit[k] = math.nan if is_singular else fit[k] / pivot
        wald += fit[k] ** 2 if k >= first_slope else 0.0
        combine(sandwich.root[k], factor.inverse, row, k + 1, count)
    sandwich.f_statistic = wald / (rank - first_slope)


@kernel
def _correction(sandwich: Sandwich, rows: int, rank: int) -> float:
    """Each kind's factor for small samples."""
    kind, clusters = sandwich.sweep.kind, sandwich.clusters
    if kind == CLUSTER:
        return clusters / (clusters - 1) * (rows - 1) / (rows - rank) if clusters > 1 else math.nan
    if kind == HAC:
        return rows / (rows - rank) / (sandwich.sweep.lags + 1)
    return rows / (rows - rank) if kind == HC1 else 1.0
