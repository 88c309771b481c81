"""Read what each release stored. Every earlier format opens, and a later one is left alone."""

from pente.errors import PenteError


class LaterFormat(PenteError):
    """The job was stored by a later release."""
