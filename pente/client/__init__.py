"""The Python client. It imports nothing heavy, and nothing of the service."""

from pente.client.calls import DEFAULT_URL, Client, Document

__all__ = ["DEFAULT_URL", "Client", "Document"]
