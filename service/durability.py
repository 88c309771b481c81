"""Accept nothing that could be lost. The checks at start miss a Redis that comes later."""

import logging
from functools import cache

from flask import Flask, request

from pente.logs import log
from pente.model.refusals import Refusal
from pente.store.connection import Connection
from pente.store.durability import DurabilityCheck, VolatileRedis
from pente.store.storage.files import Storage

_ROWS_TAKEN_BY = (
    "submissions.create_fit",
    "submissions.create_batch",
    "datasets.create_dataset",
    "datasets.append_rows",
    "operations.get_readiness",
)


def register(app: Flask, connection: Connection) -> None:
    check = DurabilityCheck(connection)

    @app.before_request
    def require_durable_redis() -> None:
        if request.endpoint in _ROWS_TAKEN_BY:
            try:
                check.require()
            except VolatileRedis as error:
                log("redis is volatile", logging.ERROR, cause=str(error))
                raise Refusal(503, str(error)) from error


def register_storage(app: Flask, storage: Storage) -> None:
    require_once = cache(storage.require_shared)  # which remembers no failure

    @app.before_request
    def require_shared_storage() -> None:
        if request.endpoint in _ROWS_TAKEN_BY:
            require_once()
