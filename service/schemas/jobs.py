"""What may be asked about jobs that exist."""

from marshmallow.validate import Range

from pente.options import JobOptions, declared
from service.schemas import requests
from service.schemas.base import Strict, WholeNumber, about, text

[_TTL] = [option for option in declared(JobOptions) if option.name == "ttl"]


class JobSearch(requests.JobsQuery):
    label = text("Only jobs with this whole label.")


class Changes(Strict):
    """What is left out stays as it is."""

    label = text("The new label, or null for none.", allow_none=True)
    ttl = WholeNumber(
        validate=Range(_TTL.at_least, _TTL.at_most),
        allow_none=True,
        metadata=about(
            "Seconds to keep it from now, or from its end if it is an unfinished job. "
            "0 keeps it until it is deleted, and null is the server's default."
        ),
    )
