"""Serve the application with gunicorn."""

import gc
import logging
import os
import shutil
import tempfile
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from pente.settings import Settings

# Threads that neither waiting callers nor uploads can take.
_SPARE_THREADS = 32


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        """Leave gunicorn's messages to Pente's JSON handler."""
        self.loglevel = logging.WARNING
        self.error_log.propagate = True


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings, options: dict[str, Any]) -> None:
        self._settings, self._options = settings, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from service.app import create_app  # once the metrics have their folder

        app = create_app(self._settings)
        # Parsing makes millions of objects that form no cycle, and collecting would rescan them.
        gc.freeze()
        gc.set_threshold(200_000)
        return app


def run(settings: Settings, listener: int) -> None:
    """Serve on a listening socket's descriptor until a signal says to stop."""
    metrics_dir = os.environ["PROMETHEUS_MULTIPROC_DIR"] = tempfile.mkdtemp(prefix="pente-metrics-")
    options = {
        "bind": f"fd://{listener}",
        "workers": settings.api_processes,
        "worker_class": "gthread",
        "threads": settings.max_waiters + settings.max_uploads + _SPARE_THREADS,
        "preload_app": True,
        "keepalive": 75,
        "timeout": 120,
        "graceful_timeout": 3,
        "limit_request_line": 8190,
        "logger_class": _Logger,
        "control_socket_disable": True,
        "on_exit": lambda _arbiter: shutil.rmtree(metrics_dir, ignore_errors=True),
    }
    _Server(settings, options).run()
