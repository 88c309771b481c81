"""Accept no job while Redis could lose it. The check at start misses a Redis that comes later."""

import logging

from flask import Flask, request

from pente.logs import log
from pente.model.refusals import Refusal
from pente.store.connection import Connection
from pente.store.durability import DurabilityCheck, VolatileRedis


def register(app: Flask, connection: Connection) -> None:
    check = DurabilityCheck(connection)

    @app.before_request
    def require_durable_redis() -> None:
        endpoint = request.endpoint or ""
        if endpoint.startswith("submissions.") or endpoint == "operations.get_readiness":
            try:
                check.require()
            except VolatileRedis as error:
                log("redis is volatile", logging.ERROR, cause=str(error))
                raise Refusal(503, str(error)) from error
