"""The Flask application."""

import threading

from flask import Flask

from pente.settings import Settings
from pente.store import wakeups
from pente.store.connection import Connection
from pente.store.storage.files import Storage
from service import access, durability, openapi, problems, traffic
from service.context import Shared
from service.routes import (
    datasets,
    jobs,
    operations,
    pages,
    plots,
    predictions,
    results,
    submissions,
)


def create_app(settings: Settings) -> Flask:
    app = Flask(__name__, static_folder="pages/static", template_folder="pages/templates")
    app.url_map.merge_slashes = False
    routes = (submissions, datasets, jobs, results, predictions, plots, operations)
    openapi.register(app, [route.blueprint for route in routes])
    app.register_blueprint(pages.blueprint)
    problems.register(app)

    connection = Connection(settings.redis_url)
    wakeups.sender(settings.redis_url)  # so that the first job does not pay for Celery's imports
    app.extensions["pente"] = Shared(
        settings,
        connection,
        waiters=threading.Semaphore(settings.max_waiters),
        uploads=threading.Semaphore(settings.max_uploads),
        traffic=traffic.register(app, settings.api_processes),
    )
    access.register(app, settings)
    if not settings.allow_volatile_redis:
        durability.register(app, connection)
    durability.register_storage(app, Storage(connection, settings))
    return app
