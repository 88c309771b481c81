"""Interleaved timing, and the rows that it is reported in."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# What to time, and what must be true of its answer for the time to count.
Trial = tuple[Callable[[], Any], Callable[[Any], object]]

# Peers leave threads spinning for a moment, and those would slow whatever ran next.
_SETTLE_SECONDS = 0.15


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]
    holds: bool = True


def medians(
    *trials: Trial, rounds: int = 7, repeats: int = 1, pause: float = _SETTLE_SECONDS
) -> list[float]:
    """Each trial's median seconds. They take turns of `repeats` runs, after one turn untimed."""
    times: list[list[float]] = [[] for _ in trials]
    for round_ in range(rounds + 1):
        for (work, is_right), taken in zip(trials, times, strict=True):
            time.sleep(pause * (len(trials) > 1))
            for _ in range(repeats):
                started = time.perf_counter()
                answer = work()
                elapsed = time.perf_counter() - started
                assert is_right(answer), f"a wrong answer from {work}"
                taken += [elapsed] * bool(round_)
    return [statistics.median(taken) for taken in times]


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{float(f'{1000 * seconds:.3g}'):g} ms"


def timed(work: Callable[[], object]) -> float:
    """The seconds of one run, whose answer must be true."""
    started = time.perf_counter()
    assert work(), f"a wrong answer from {work}"
    return time.perf_counter() - started
