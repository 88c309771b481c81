"""Marshmallow schemas, which check requests and make the OpenAPI document."""
