"""The Flask application."""

import threading

from flask import Flask

from pente.settings import Settings
from pente.store.connection import Connection
from service import access, metrics, openapi, problems
from service.context import Shared
from service.routes import jobs, operations, pages, plots, predictions, results, submissions


def create_app(settings: Settings) -> Flask:
    app = Flask(__name__, static_folder="pages/static", template_folder="pages/templates")
    app.url_map.merge_slashes = False
    app.extensions["pente"] = Shared(
        settings,
        Connection(settings.redis_url),
        waiters=threading.Semaphore(settings.max_waiters),
        uploads=threading.Semaphore(settings.max_uploads),
    )
    metrics.register(app)
    access.register(app, settings)
    routes = (submissions, jobs, results, predictions, plots, operations)
    openapi.register(app, [route.blueprint for route in routes])
    app.register_blueprint(pages.blueprint)
    problems.register(app)
    return app
