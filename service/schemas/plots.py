"""What may be asked of a plot."""

from marshmallow import fields
from marshmallow.validate import Length

from pente.client.comparisons import MAX_RUNS
from service.schemas.base import BoundedList, Query, about, choice


class PlotQuery(Query):
    compare = BoundedList(
        fields.String(),
        validate=Length(max=MAX_RUNS - 1),
        metadata=about("Other fits' IDs, to overlay."),
    )
    key = fields.String(metadata=about("Which item of a batch to draw."))
    view = choice(
        ("fit", "descents"),
        "`descents` has only the losses, and the paths over the contours.",
        load_default="fit",
    )
    layout = choice(("wide", "narrow"), "`narrow` suits a phone.", load_default="wide")
