"""The Python client. It imports nothing heavy, and nothing of the service."""

from pente.client.bodies import Document
from pente.client.calls import Client
from pente.client.job_calls import DEFAULT_URL

__all__ = ["DEFAULT_URL", "Client", "Document"]
