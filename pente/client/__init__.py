"""The Python client. It imports nothing heavy, and nothing of the service."""

from pente.client.bodies import Document
from pente.client.calls import DEFAULT_URL, Client

__all__ = ["DEFAULT_URL", "Client", "Document"]
