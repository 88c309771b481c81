"""The numerics give the same bits however the work is batched, blocked, sliced or resumed."""

import numpy as np
import pytest

from pente.model.records import CONVERGED, EXACT, TILE
from pente.options import MAX_HISTORY, METHODS, Options
from tests.samples import ENDLESS, noisy
from worker.descent import run
from worker.descent.run import Problem, run_slice


def problem(x, y, offsets=None, block_rows=10**9, **options):
    rows = np.vstack([x.T, y])

    def read_block(row):
        first = row // block_rows * block_rows
        return rows[:, first : first + block_rows].copy(), first

    offsets = np.array(offsets or [0, len(y)])
    return Problem(Options(**options), x.shape[1], False, offsets, read_block, len(offsets) == 2)


def outcome(*slices):
    parts = ("results", "models", "history")
    return [b"".join(getattr(done, part).tobytes() for done in slices) for part in parts]


def in_many_slices(work):
    """Between slices the workspace is spoilt, as another job on another worker would leave it."""
    slices = [run_slice(work, seconds=0)]
    while slices[-1].checkpoint:
        words = run._memory.array.view(np.float64)
        words[:40_000] = np.nan
        run_slice(problem(*noisy(20, 12, seed=len(slices)), degree=2))
        slices.append(run_slice(work, slices[-1].checkpoint, seconds=0))
    return slices


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["plain", "ill-conditioned", "dependent"])
def test_slices_and_blocks_change_nothing(monkeypatch, method, kind):
    x, y = noisy(1500, 9)
    if kind != "plain":
        x[:, 1] = 2 * x[:, 0] + (1e-7 * x[:, 1] if kind == "ill-conditioned" else 0)
    options = {"method": method, "max_iterations": 400}
    whole = run_slice(problem(x, y + 1e9, **options))
    monkeypatch.setattr(run, "_BUDGET", 500)
    slices = in_many_slices(problem(x, y + 1e9, block_rows=2 * TILE, **options))
    assert len(slices) > 10
    assert outcome(*slices) == outcome(whole)
    fractions = [done.progress["fraction"] for done in slices[:-1]]
    assert fractions == sorted(fractions)


def test_neighbours_in_a_chunk_change_nothing():
    x, y = noisy(900, 2)
    x[300:303, 1] = 7
    offsets = [0, 1, 300, 303, 310, 900]
    alone = [run_slice(problem(x[a:b], y[a:b])) for a, b in zip(offsets, offsets[1:], strict=False)]
    assert outcome(run_slice(problem(x, y, offsets)))[:2] == outcome(*alone)[:2]


@pytest.mark.parametrize("first_rows", [0, 1e-200])
def test_first_rows_that_mislead_about_scale(first_rows):
    x = np.concatenate([np.full(TILE, first_rows), 1e120 * np.arange(1.0, 99)])[:, None]
    [result] = run_slice(problem(x, 3 * x[:, 0])).results
    assert result["estimates"][EXACT, 0] == pytest.approx(3, rel=1e-15)


def test_the_widest_problem():
    x, y = noisy(700, 500)
    [result] = run_slice(problem(x, y)).results
    expected = np.linalg.lstsq(np.column_stack([x, np.ones(700)]), y)[0]
    assert result["estimates"][EXACT] == pytest.approx(expected, rel=1e-7)
    assert (result["summary"]["stop_reason"], result["summary"]["usable"]) == (CONVERGED, 1)


@pytest.mark.parametrize("steps", [0, 999, 1000, 1001, 1500, 10**5, 10**7])
def test_history_spans_the_run_within_its_limit(steps):
    x, y = np.array(ENDLESS["x"], float)[:, None], np.array(ENDLESS["y"], float)
    options = {"method": "gradient_descent", "learning_rate": 1e-7, "standardize": False}
    kept = run_slice(problem(x, y, max_iterations=steps, **options)).history[:, 0]
    assert (kept[0], kept[-1]) == (0, steps)
    assert min(steps + 1, 700) <= len(kept) <= MAX_HISTORY


def test_no_run_can_outgrow_its_history():
    for steps in np.unique(np.geomspace(990, 1e12, 400).astype(int)).tolist():
        density, iteration, kept = run._history_density(steps), 0, 1
        while iteration < steps:
            iteration, kept = iteration + 1 + iteration // density, kept + 1
        assert kept <= MAX_HISTORY, steps
