"""How far a dataset has come, for a job's `progress`."""

from typing import Any

import numpy as np

from pente.model.records import PATH_LENGTH
from worker.descent.request import HUBER
from worker.descent.state import DESCEND, REPORT, SEARCH, START


def describe(state: Any) -> dict[str, float]:
    """How far the dataset in hand has come. The fraction never falls."""
    progress, asked, descent = state["progress"], state["request"], state["descent"]
    if progress["stage"] == START:
        return {"fraction": 0.0}
    is_mostly_passes = progress["rows"] > 100_000 or asked["folds"] or asked["objective"] == HUBER
    # Each pass takes a share of what is left. Most fits need three, and Huber's about twenty.
    passes = progress["passes_done"]
    if progress["stage"] not in (SEARCH, DESCEND, REPORT):
        passes += (progress["cursor"] - progress["first_row"]) / (
            progress["end_row"] - progress["first_row"]
        )
    read = 1 - (0.9 if asked["objective"] == HUBER else 0.55) ** passes
    if asked["folds"]:
        searched = state["search"]["fold"] + state["search"]["place"] / PATH_LENGTH
        read = (read + (searched / (asked["folds"] + 1) if progress["stage"] >= SEARCH else 0)) / 2
    share = 0.9 if is_mostly_passes else 0.0
    if progress["stage"] < DESCEND:
        return {"fraction": float(share * read)}
    iterations = max(int(descent["iterate"]["iterations"]), 0)
    expected = np.fmin(asked["max_iterations"], progress["estimated_iterations"])
    descended = min(max(iterations / max(expected, 1), descent["seconds"] / asked["time_limit"]), 1)
    return {
        "fraction": float(min(share * read + (1 - share) * descended, 0.99)),
        "iterations": iterations,
        "loss": float(descent["loss"]),
        "gradient_norm": float(descent["gradient_norm"]),
    }
