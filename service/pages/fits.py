"""Gather what there is to show of one fitted dataset."""

from dataclasses import dataclass

import numpy as np

from pente.model.jobs import Job, Spec
from pente.model.layout import Floats, Records
from pente.model.records import HISTORY_HEAD
from pente.model.refusals import invalid
from service import context, items


@dataclass(frozen=True, slots=True)
class ShownFit:
    """A sample of a dataset's rows, with its worst; its model; and a single fit's history."""

    spec: Spec
    title: str
    x: Floats  # a row for each point
    y: Floats
    weights: Floats
    rows: int
    model: Records  # an array of one
    history: Floats | None

    def iterate_at(self, step: int, x: Floats) -> Floats:
        """The curve that row `step` of the history gives, at the rows of `x`."""
        assert self.history is not None
        powers = x ** np.arange(1, self.spec.columns + 1)
        row = self.history[step]
        return powers @ row[HISTORY_HEAD:-1] + row[-1]


def load(job: Job, key: str | None = None) -> ShownFit:
    spec, contents = job.spec, context.contents(job)
    if key is None and spec.kind == "batch":
        raise invalid("/key", "Say which item of the batch to draw, as key.")
    item = items.find(contents, "0" if key is None else key)
    place, features = int(item.places[0]), len(spec.features)
    sample, model = contents.sample(item.chunk, place), contents.models(item.chunk)[place, None]
    rows, worst = int(item.results["summary"]["rows"][0]), model["worst_row"][0, : features + 1]
    inputs = sample[: features + 1].T
    if rows > len(inputs) and np.isfinite(worst).all() and not (inputs == worst).all(axis=1).any():
        sample = sample.copy()
        sample[: features + 1, len(inputs) // 2] = worst
    return ShownFit(
        spec,
        title=(spec.label if spec.kind == "fit" else key) or "",
        x=sample[:features].T,
        y=sample[features],
        weights=sample[features + 1] if spec.weighted else np.ones(sample.shape[1]),
        rows=rows,
        model=model,
        history=contents.history() if spec.kind == "fit" else None,
    )
