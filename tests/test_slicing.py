"""The numerics give the same bits however the work is batched, blocked, sliced or resumed."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from pente.model.records import CONVERGED, TILE
from pente.options import MAX_HISTORY, METHODS
from tests.kernels import fit, in_many_slices, outcome, shared_out, work
from tests.samples import ENDLESS, noisy
from worker.descent import request, run
from worker.descent.run import run_slice


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["plain", "ill-conditioned", "dependent"])
def test_slices_and_blocks_change_nothing(monkeypatch, method, kind):
    x, y = noisy(1500, 9)
    if kind != "plain":
        x[:, 1] = 2 * x[:, 0] + (1e-7 * x[:, 1] if kind == "ill-conditioned" else 0)
    options = {"method": method, "max_iterations": 400}
    whole = run_slice(work(x, y + 1e9, **options))
    monkeypatch.setattr(run, "_BUDGET", 500)
    slices = in_many_slices(work(x, y + 1e9, block_rows=2 * TILE, **options))
    assert len(slices) > 10
    assert outcome(*slices) == outcome(whole)
    fractions = [done.progress["fraction"] for done in slices[:-1]]
    assert fractions == sorted(fractions)


@pytest.mark.parametrize("weighted", [False, True])
def test_rows_that_pad_a_tile_count_for_nothing(weighted):
    """Every length around the vectors' and the tile's, far from the zeros that pad them."""
    for rows in (*range(4, 36), *range(TILE - 9, TILE + 10)):
        random = np.random.default_rng(rows)
        x, y = 50 + random.normal(size=(rows, 2)), random.normal(size=rows) - 70
        weights = random.uniform(1, 3, rows) if weighted else None
        root = np.sqrt(weights if weighted else np.ones(rows))
        design = root[:, None] * np.column_stack([x, np.ones(rows)])
        expected, [squares], *_ = np.linalg.lstsq(design, root * y)
        exact = fit(x, y, weights=weights)[0]["exact"]
        assert [*exact["coefficients"], exact["intercept"]] == approx(expected, rel=1e-8)
        assert exact["loss"] == approx(squares / (root @ root), rel=1e-9)


def test_neighbours_in_a_chunk_change_nothing():
    x, y = noisy(900, 2)
    x[300:303, 1] = 7
    offsets = [0, 1, 300, 303, 310, 900]
    alone = [run_slice(work(x[a:b], y[a:b])) for a, b in zip(offsets, offsets[1:], strict=False)]
    assert outcome(run_slice(work(x, y, offsets)))[:2] == outcome(*alone)[:2]


@pytest.mark.parametrize("first_rows", [0, 1e-200])
def test_first_rows_that_mislead_about_scale(first_rows):
    x = np.concatenate([np.full(TILE, first_rows), 1e120 * np.arange(1.0, 99)])[:, None]
    [result] = run_slice(work(x, 3 * x[:, 0])).results
    assert result["estimates"]["exact"][0] == pytest.approx(3, rel=1e-15)


def test_the_widest_problem():
    x, y = noisy(700, 500)
    [result] = run_slice(work(x, y)).results
    expected = np.linalg.lstsq(np.column_stack([x, np.ones(700)]), y)[0]
    assert result["estimates"]["exact"] == pytest.approx(expected, rel=1e-7)
    assert (result["summary"]["stop_reason"], result["summary"]["usable"]) == (CONVERGED, 1)


@pytest.mark.parametrize("steps", [0, 999, 1000, 1001, 1500, 10**5, 10**7])
def test_history_spans_the_run_within_its_limit(steps):
    x, y = np.array(ENDLESS["x"], float)[:, None], np.array(ENDLESS["y"], float)
    options = {"method": "gradient_descent", "learning_rate": 1e-7, "standardize": False}
    kept = run_slice(work(x, y, max_iterations=steps, **options)).history[:, 0]
    assert (kept[0], kept[-1]) == (0, steps)
    assert min(steps + 1, 700) <= len(kept) <= MAX_HISTORY


def test_no_run_can_outgrow_its_history():
    for steps in np.unique(np.geomspace(990, 1e12, 400).astype(int)).tolist():
        density, iteration, kept = request.history_density(steps), 0, 1
        while iteration < steps:
            iteration, kept = iteration + 1 + iteration // density, kept + 1
        assert kept <= MAX_HISTORY, steps


@pytest.mark.parametrize("kind", ["plain", "ill-conditioned", "perfect"])
def test_a_dataset_of_several_segments(kind):
    x, y = noisy(70_000, 130)
    x[:, 1] = 2 * x[:, 0] + 1e-5 * x[:, 1] if kind == "ill-conditioned" else x[:, 1]
    x[69_000, 2] = 1e6
    y = 3 * x[:, 5].round(0) if kind == "perfect" else y
    x[:, 5] = x[:, 5].round(0) if kind == "perfect" else x[:, 5]
    whole = run_slice(work(x, y))
    assert outcome(*in_many_slices(work(x, y, block_rows=32 * TILE), 0.03)) == outcome(whole)
    assert outcome(*shared_out(work(x, y))) == outcome(whole)
    design, [summary] = np.column_stack([x, np.ones(len(y))]), whole.results["summary"]
    residuals = y - design @ whole.results["estimates"]["exact"][0]
    assert abs(residuals @ design).max() <= 1e-9 * abs(y @ design).max()
    assert (summary["usable"], summary["outlier_row"]) == (True, 69_000)
    assert summary["max_abs_residual"] == pytest.approx(abs(residuals).max(), rel=1e-6)
    if kind != "perfect":
        ratio = np.sum(np.diff(residuals) ** 2) / np.sum(residuals**2)
        assert summary["durbin_watson"] == pytest.approx(ratio, rel=1e-7)


def test_a_checkpoint_from_other_code_starts_the_dataset_in_hand_again():
    x, y = noisy(30)
    asked = work(x, y, [0, 10, 20, 30])
    again = run_slice(replace(asked, done=1), b"from another release")
    assert again.restarted
    assert again.results.tobytes() == run_slice(asked).results[1:].tobytes()


def test_progress_never_falls_on_rows_that_need_more_passes():
    x, y = noisy(400_000, 3)
    x[:, 1] = x[:, 0] + 1e-9 * x[:, 1]
    fractions = [done.progress["fraction"] for done in in_many_slices(work(x, y))[:-1]]
    assert len(fractions) > 5 and fractions == sorted(fractions)
