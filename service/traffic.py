"""Count and time requests, in memory that all of an API's processes share.

prometheus_client would share its counts through mapped files, and a write to one of those on a
full disk kills the process with SIGBUS.
"""

import mmap
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
from flask import Flask, Response, g, request
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from pente.model.layout import Floats

_METHODS = ("GET", "HEAD", "POST", "PATCH", "DELETE", "other")
_STATUSES = 600
_BUCKET_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0)


def _shared_zeros(*shape: int) -> Floats:
    """An array that the processes forked from this one all see."""
    return np.frombuffer(mmap.mmap(-1, 8 * int(np.prod(shape)))).reshape(shape)


class Traffic(Collector):
    """Each process adds to a slot of its own, so none ever waits for a lock that another holds."""

    def __init__(self, routes: list[str], slots: int) -> None:
        self.slot, self.slots = 0, slots
        self._routes = [*dict.fromkeys(routes), "unknown"]
        self._requests = _shared_zeros(slots, len(self._routes), len(_METHODS), _STATUSES)
        self._buckets = _shared_zeros(slots, len(self._routes), len(_BUCKET_SECONDS) + 1)
        self._seconds = _shared_zeros(slots, len(self._routes))
        self._lock = threading.Lock()

    def add(self, route: str, method: str, status: int, seconds: float) -> None:
        route_at = self._routes.index(route)
        method_at = _METHODS.index(method) if method in _METHODS else -1
        with self._lock:
            self._requests[self.slot, route_at, method_at, status] += 1
            self._buckets[self.slot, route_at, bisect_left(_BUCKET_SECONDS, seconds)] += 1
            self._seconds[self.slot, route_at] += seconds

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(
            "pente_http_requests", "Requests answered.", labels=["method", "route", "status"]
        )
        counts = self._requests.sum(axis=0)
        for route_at, method_at, status in np.argwhere(counts).tolist():
            labels = [_METHODS[method_at], self._routes[route_at], str(status)]
            requests.add_metric(labels, counts[route_at, method_at, status])
        yield requests

        durations = HistogramMetricFamily(
            "pente_http_request_duration_seconds",
            "Time to the reply's first byte, waiting included.",
            labels=["route"],
        )
        edges = [*map(str, _BUCKET_SECONDS), "+Inf"]
        totals, seconds = self._buckets.sum(axis=0).cumsum(axis=1), self._seconds.sum(axis=0)
        for route_at in np.flatnonzero(totals[:, -1]).tolist():
            buckets = list(zip(edges, totals[route_at], strict=True))
            durations.add_metric([self._routes[route_at]], buckets, seconds[route_at])
        yield durations


def register(app: Flask, processes: int) -> Traffic:
    """Call it once every route is there, and before the server forks."""
    # During a reload, old and new processes run side by side.
    traffic = Traffic([rule.rule for rule in app.url_map.iter_rules()], 2 * processes)

    @app.before_request
    def start() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def count(response: Response) -> Response:
        route = request.url_rule.rule if request.url_rule else "unknown"
        traffic.add(route, request.method, response.status_code, time.perf_counter() - g.started)
        return response

    return traffic
