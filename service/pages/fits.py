"""Gather what there is to show of one fitted dataset."""

from dataclasses import dataclass

import numpy as np

from pente.model.design import Input
from pente.model.jobs import Job, Spec
from pente.model.layout import Floats, Records
from pente.model.refusals import invalid
from pente.results import prediction
from pente.results.documents import Document
from service import context, items

USUAL_DIGITS, ALL_DIGITS = 8, 17


@dataclass(frozen=True, slots=True)
class ShownFit:
    """A sample of a dataset's rows, with its worst; its model; and a single fit's history."""

    spec: Spec
    title: str
    x: Floats  # a row of inputs for each point
    y: Floats  # on the scale that was fitted
    weights: Floats
    result: Document
    exact: Floats  # every coefficient of the design, then the intercept. 0 for an absent level
    model: Records  # an array of one
    history: Floats | None

    def fitted(self, x: Floats, solution: str = "exact") -> Floats:
        return prediction.fitted(self.model, x, self.spec, solution)

    def columns(self, x: Floats) -> Floats:
        """What the coefficients and then the intercept multiply, at the rows of `x`."""
        columns = np.ones((len(x), self.spec.columns + 1))
        for place, parts in enumerate(self.spec.terms.columns):
            for part in parts:
                values = x[:, part.source]
                is_number = part.level is None
                columns[:, place] *= values**part.power if is_number else values == part.level
        return columns

    def is_date(self, entry: Input) -> bool:
        return entry == Input(entry.column) and entry.column in self.spec.dates

    @property
    def shares(self) -> Floats:
        """The weights, scaled to a sum of 1."""
        relative = self.weights / self.weights.max()
        return relative / relative.sum()

    @property
    def variances(self) -> Floats:
        """Of each coefficient's column."""
        columns = self.columns(self.x)[:, :-1]
        return self.shares @ (columns - self.shares @ columns) ** 2

    @property
    def ridge(self) -> Floats | None:
        """What multiplies each coefficient's square in the loss. None if that is no quadratic."""
        options = self.spec.options
        if options.l1 or options.bounds or options.objective != "squared":
            return None
        sizes = self.variances if options.penalty_units == "sd" else np.ones(self.spec.columns)
        return self.result["penalty"]["l2"] * sizes

    @np.errstate(all="ignore")
    def digits_needed(self) -> int | None:
        """How many digits of the coefficients give the fit back. None if no number of them does.

        Far from zero, as dates are, large terms cancel and take the leading digits with them.
        """
        columns, fitted = self.columns(self.x), self.fitted(self.x)
        allowed = 1e-4 * (np.ptp(self.y) or np.abs(self.y).max() or 1)
        for digits in range(USUAL_DIGITS, ALL_DIGITS + 1):
            printed = np.array([float(f"{value:.{digits}g}") for value in self.exact])
            if not np.abs(columns @ printed - fitted).max() > allowed:
                return digits
        return None


def load(job: Job, key: str | None = None) -> ShownFit:
    spec, contents = job.spec, context.contents(job)
    if key is None and spec.kind == "batch":
        raise invalid("/key", "Say which item of the batch to draw, as key.")
    item = items.find(contents, "0" if key is None else key)
    [document] = item.documents(spec)
    place, features = int(item.places[0]), len(spec.features)
    sample, model = contents.sample(item.chunk, place), contents.models(item.chunk)[place, None]
    inputs, worst = sample[: features + 1].T, model["worst_row"][0, : features + 1]
    is_sampled = document["result"]["rows"] > len(inputs)
    if is_sampled and np.isfinite(worst).all() and not (inputs == worst).all(axis=1).any():
        sample = sample.copy()
        sample[: features + 1, len(inputs) // 2] = worst
    return ShownFit(
        spec,
        title=(spec.label if spec.kind == "fit" else key) or "",
        x=sample[:features].T,
        y=sample[features],
        weights=sample[features + 1] if spec.weighted else np.ones(sample.shape[1]),
        result=document["result"],
        exact=np.nan_to_num(item.results["estimates"]["exact"][0]),
        model=model,
        history=contents.history() if spec.kind == "fit" else None,
    )
