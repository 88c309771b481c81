"""Gather what there is to show of one fitted dataset."""

from dataclasses import dataclass

import numpy as np

from pente.model.jobs import Job, Spec
from pente.model.records import HISTORY_HEAD, Floats
from pente.model.refusals import invalid
from service import context, items


@dataclass(frozen=True, slots=True)
class Subject:
    """A sample of a dataset's rows, its model and, for a single fit, its history."""

    spec: Spec
    title: str
    x: Floats  # a row for each point
    y: Floats
    weights: Floats
    rows: int
    model: Floats
    history: Floats | None

    def iterate_at(self, step: int, x: Floats) -> Floats:
        """The fit that row `step` of the history gives, at the rows of `x`."""
        assert self.history is not None
        powers = x[:, :, None] ** np.arange(1, self.spec.options.degree + 1)
        row = self.history[step]
        return powers.reshape(len(x), -1) @ row[HISTORY_HEAD:-1] + row[-1]


def load(job: Job, key: str | None = None) -> Subject:
    spec, contents = job.spec, context.contents(job)
    if key is None and spec.kind == "batch":
        raise invalid("/key", "Say which item of the batch to draw, as key.")
    item = items.find(contents, "0" if key is None else key)
    place, features = int(item.places[0]), len(spec.features)
    sample = contents.sample(item.chunk, place)
    return Subject(
        spec,
        title=(spec.label if spec.kind == "fit" else key) or "",
        x=sample[:features].T,
        y=sample[features],
        weights=sample[-1] if spec.weighted else np.ones(sample.shape[1]),
        rows=int(item.results["summary"]["rows"][0]),
        model=contents.models(item.chunk)[place],
        history=contents.history() if spec.kind == "fit" else None,
    )
