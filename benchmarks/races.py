"""Time Pente and a peer on the same work, and hold their ratio against a bound."""

import numpy as np

from benchmarks.timing import Row, duration, medians

COLUMNS = ("work", "Pente", "peer", "peer's time", "ratio", "must reach", "goal")


def race(work, ours, peer, theirs, least, goal, peer_share=1.0, **how):
    """`peer_share` is how much of the work a peer does that would take minutes to do it all."""
    our_time, their_time = medians(ours, theirs, **how)
    their_time /= peer_share
    ratio = their_time / our_time
    times = (duration(our_time), peer, duration(their_time))
    bounds = [f"{bound}x" * bool(bound) for bound in (least, goal)]
    return Row((work, *times, f"{ratio:.2f}x", *bounds), ratio >= least)


def near(expected, error=1e-9):
    return lambda found: np.allclose(found, expected, rtol=error, atol=error)
