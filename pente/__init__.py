"""Pente: linear least squares by gradient descent, as a service. This package has its client."""

from pente.client import Client
from pente.errors import ApiError, JobError, PenteError, Unreachable

__all__ = ["ApiError", "Client", "JobError", "PenteError", "Unreachable"]
