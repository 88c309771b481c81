"""Run the kernels on a chunk of datasets, a slice of time at a time."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pente.model.records import Floats, Integers, Slice, history_width, model_shape, result_dtype
from pente.options import MAX_HISTORY, METHODS, Options
from worker.descent import stages, workspace
from worker.descent.workspace import DESCEND, LAYOUT, REANCHOR, REFINE, START, SURVEY

# Given a row's number, returns the block that holds it (an input column to a row: the features,
# y, then any weights) and the number of that block's first row. A dataset that spans blocks must
# be cut at multiples of `records.TILE` rows.
BlockReader = Callable[[int], tuple[Floats, int]]

_BUDGET = 2_000_000  # nanoseconds of work between looks at the clock
_NO_BLOCK = np.frombuffer(b"").reshape(0, 0)


class _Memory(threading.local):
    def __init__(self) -> None:
        self.array = np.zeros(1, LAYOUT)


_memory = _Memory()


@dataclass(frozen=True, slots=True)
class Problem:
    """A chunk's datasets: number i is rows `offsets[i]` to `offsets[i + 1]`, all finite."""

    options: Options
    features: int
    weighted: bool
    offsets: Integers
    read_block: BlockReader
    keep_history: bool = False


def run_slice(problem: Problem, checkpoint: bytes = b"", seconds: float = math.inf) -> Slice:
    """Work on from `checkpoint` until the chunk is finished or about `seconds` have passed."""
    options, memory = problem.options, _memory.array
    w = memory[0]
    columns = problem.features * options.degree
    parts = workspace.lasting_parts(memory, columns + options.fit_intercept)
    if checkpoint:
        words = np.frombuffer(checkpoint)
        for part in parts:
            part[...], words = words[: part.size].reshape(part.shape), words[part.size :]
    else:
        _configure(w, problem)
    w["recorded"] = w["tile_ready"] = 0

    datasets, first = len(problem.offsets) - 1, int(w["dataset"])
    results = np.zeros(datasets, result_dtype(columns))
    models = np.zeros((datasets, *model_shape(columns, options.fit_intercept)))
    history = np.empty((MAX_HISTORY * problem.keep_history, history_width(columns)))
    outputs = (results["summary"], results["estimates"], models, history)
    block, first_row = _NO_BLOCK, 0
    now = time.perf_counter()
    deadline = now + seconds
    while True:
        descending = w["dataset"] if w["stage"] in (DESCEND, REANCHOR) else -1
        outcome = stages.advance(memory, block, first_row, problem.offsets, *outputs, _BUDGET)
        if outcome == stages.FINISHED:
            break
        before, now = now, time.perf_counter()
        if w["dataset"] == descending:
            w["seconds"] += now - before
        # A slice that has read no block yet must not end for want of one, or it would never start.
        if now >= deadline and (outcome == stages.PAUSED or block.size):
            break
        if outcome != stages.PAUSED:
            block, first_row = problem.read_block(outcome)

    done, finished = slice(first, int(w["dataset"])), outcome == stages.FINISHED
    return Slice(
        results[done],
        models[done],
        history[: w["recorded"]],
        b"" if finished else b"".join(part.tobytes() for part in parts),
        {} if finished else _progress(w),
    )


def _configure(w: workspace.Workspace, problem: Problem) -> None:
    options = problem.options
    columns = problem.features * options.degree
    request = {
        "features": problem.features,
        "degree": options.degree,
        "lead": options.fit_intercept,
        "parameters": columns + options.fit_intercept,
        "weighted": problem.weighted,
        "method": METHODS.index(options.method),
        "standardize": options.standardize,
        "max_iterations": options.max_iterations,
        "history_density": _history_density(options.max_iterations) * problem.keep_history,
        "asked_learning_rate": options.learning_rate,
        "asked_momentum": options.momentum,
        "tolerance": options.tolerance,
        "time_limit": options.time_limit,
        "l2": options.l2,
        "initial_intercept": options.initial_intercept,
        "dataset": 0,
        "stage": START,
    }
    for name, value in request.items():
        w[name] = math.nan if value is None else value
    w["initial"][:columns] = options.initial_coefficients or 0.0


@lru_cache(maxsize=64)
def _history_density(max_iterations: int) -> int:
    """The largest d for which gaps of 1 + iteration // d keep a whole run within the history.

    Those gaps record d steps one apart, d / 2 steps two apart, and so on: a harmonic sum.
    """
    density = MAX_HISTORY
    if max_iterations >= MAX_HISTORY:
        while density * (1 + math.log(max_iterations / density)) > MAX_HISTORY - 10:
            density -= 1
    return density


def _progress(w: workspace.Workspace) -> dict[str, float]:
    """How far the dataset in hand has come. The fraction never falls."""
    passes_share = 0.5 if w["rows"] > 100_000 else 0.0
    if w["stage"] < DESCEND:
        passed = 0 if w["stage"] <= SURVEY else 1 if w["stage"] < REFINE else 2
        return {"fraction": passes_share * (passed + float(w["cursor"] / max(w["rows"], 1))) / 3}
    expected = np.fmin(w["max_iterations"], w["estimated_iterations"])
    descended = float(max(w["iterations"] / max(expected, 1), w["seconds"] / w["time_limit"]))
    with np.errstate(over="ignore"):
        return {
            "fraction": min(passes_share + (1 - passes_share) * descended, 0.99),
            "iterations": int(w["iterations"]),
            "loss": float(np.ldexp(w["loss"], 2 * w["y_exponent"])),
            "gradient_norm": float(np.ldexp(w["gradient_norm"], w["y_exponent"])),
        }
