"""Serve the application with gunicorn."""

import contextlib
import gc
import logging
import os
import threading
from functools import partial
from http import HTTPStatus
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.http.errors import ParseException
from gunicorn.workers.gthread import ThreadWorker

from pente.model.refusals import Refusal
from pente.paths import SHARED_MEMORY
from pente.settings import Settings
from service import long_bodies
from service.app import create_app
from service.callers import Caller, Patience
from service.problems import MEDIA_TYPE, crashed, problem_body
from service.traffic import Traffic

_PATH_PREFIX = os.environ.get("SCRIPT_NAME", "")
_STALLED_THREADS = 64
# Threads that neither waiting callers, stalled callers nor uploads can take.
_SPARE_THREADS = 32


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        """Leave gunicorn's messages to Pente's JSON handler."""
        self.loglevel = logging.WARNING
        self.error_log.propagate = True
        self._access_log_enabled = False  # or it is worked out anew for each request


class _Worker(ThreadWorker):  # type: ignore[misc]
    """gunicorn's threaded worker would wait for a caller for ever. This one has limits."""

    def enqueue_req(self, conn: Any) -> None:
        if not isinstance(conn.sock, Caller):
            conn.sock = Caller(conn.sock, self.app.patience)
            conn.data_ready = True  # the wait for the first byte is part of the wait for the head
        super().enqueue_req(conn)

    def handle(self, conn: Any) -> bool:
        with conn.sock.exchange():
            keep_alive = super().handle(conn)
        if not keep_alive:
            conn.sock.hang_up()
        return keep_alive

    def handle_request(self, req: Any, conn: Any) -> bool:
        conn.sock.end_head(req.uri)
        long_bodies.read_directly(req)
        return super().handle_request(req, conn)

    def finish_request(self, conn: Any, fs: Any) -> None:
        """gunicorn would hang up here, where a caller that lingers holds up every other."""
        if conn.sock.fileno() < 0:
            self.nr_conns -= 1
        else:
            super().finish_request(conn, fs)

    def handle_error(self, _request: Any, client: Any, _address: Any, error: Exception) -> None:
        """Answer what never reached Flask. gunicorn would send HTML, and log the request's text."""
        cause = type(error).__name__
        problem = Refusal(400, f"The request is not valid HTTP, or its head is too long ({cause}).")
        if not isinstance(error, ParseException):
            problem = crashed()
        body = problem_body(problem)
        head = (
            f"HTTP/1.1 {problem.status} {HTTPStatus(problem.status).phrase}\r\n"
            f"Connection: close\r\nContent-Type: {MEDIA_TYPE}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n"
        )
        with contextlib.suppress(OSError):
            client.sendall(head.encode() + body)


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, patience: Patience, options: dict[str, Any]) -> None:
        self._app, self.patience, self._options = app, patience, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


def _take_free_slot(traffic: Traffic, arbiter: Any, worker: Any) -> None:
    """Give the process that is about to be forked a place for its counts that no other uses."""
    taken = {other.slot for other in arbiter.WORKERS.values()}
    worker.slot = traffic.slot = min(set(range(traffic.slots)) - taken, default=0)


def _add_path_prefix(_worker: Any, request: Any) -> None:
    """gunicorn refuses a path without SCRIPT_NAME, as a probe or a stripping proxy sends it."""
    prefix = dict(request.headers).get("SCRIPT_NAME", _PATH_PREFIX).rstrip("/")
    if prefix and not f"{request.path}/".startswith(f"{prefix}/"):
        request.path = prefix + request.path


def run(settings: Settings, listener: int) -> None:
    """Serve on a listening socket's descriptor until a signal says to stop."""
    app = create_app(settings)
    # Parsing makes millions of objects that form no cycle, and collecting would rescan them.
    gc.freeze()
    gc.set_threshold(200_000)
    options = {
        "bind": f"fd://{listener}",
        "workers": settings.api_processes,
        "worker_class": _Worker,
        "threads": settings.max_waiters + settings.max_uploads + _STALLED_THREADS + _SPARE_THREADS,
        "preload_app": True,
        "keepalive": 75,
        "timeout": 120,
        "graceful_timeout": 3,
        "http_parser": "python",
        # `Caller` sets the limit. gunicorn's highest, 8 KiB, cannot name 500 columns.
        "limit_request_line": 0,
        "sendfile": False,  # which would go around `Caller`
        "logger_class": _Logger,
        "control_socket_disable": True,
        # Each process's heartbeat is a file, which a full or slow disk must not hold up.
        "worker_tmp_dir": SHARED_MEMORY if os.access(SHARED_MEMORY, os.W_OK) else None,
        "pre_fork": partial(_take_free_slot, app.extensions["pente"].traffic),
        "pre_request": _add_path_prefix,
    }
    patience = Patience(settings.stall_seconds, threading.Semaphore(_STALLED_THREADS))
    _Server(app, patience, options).run()
