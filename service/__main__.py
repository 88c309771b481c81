"""Print the OpenAPI document, for `make openapi`."""

import sys

from pente.settings import Settings
from service import openapi
from service.app import create_app

# The connection is never opened.
sys.stdout.buffer.write(openapi.document(create_app(Settings(redis_url="redis://"))).encode())
