"""Pente: linear least squares by gradient descent, as a service. This package has its client."""

from pkgutil import extend_path

from pente.client import Client
from pente.errors import ApiError, JobError, PenteError, Unreachable

__all__ = ["ApiError", "Client", "JobError", "PenteError", "Unreachable"]

# Beside an editable install of the whole, pente-client's copy of this package is found first.
__path__ = extend_path(__path__, __name__)
