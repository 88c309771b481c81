"""Prometheus metrics: requests across this API's processes, and jobs across the whole Redis."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from pente.model.jobs import FINAL_STATUSES
from pente.model.records import STOP_REASONS
from pente.store import catalog
from pente.store.connection import Connection, Unavailable
from service.traffic import Traffic

# Each gauge's name, the store's name for it, the store's units to one of ours, and its help.
_GAUGES = (
    ("queued_jobs", "queued_jobs", 1, "Jobs that no worker has started."),
    ("queue_age_seconds", "queue_age_ms", 1000, "How long the oldest of those has waited."),
    ("ready_chunks", "ready_chunks", 1, "Chunks and shards waiting for a worker."),
    ("running_chunks", "leases", 1, "Chunks that a worker holds."),
    ("pending_webhooks", "pending_webhooks", 1, "Webhooks not yet delivered or dropped."),
    ("redis_used_bytes", "used_bytes", 1, "Memory that Redis uses."),
    ("redis_reserved_bytes", "reserved_bytes", 1, "Memory set aside for results to come."),
)
# Each counter's name, the store's prefix, its label and that label's values, and its help.
_COUNTERS = (
    ("datasets", "datasets", "status", ("succeeded", "failed"), "Datasets finished."),
    ("descents", "datasets", "stop_reason", STOP_REASONS, "Descents finished."),
    ("recoveries", "leases", "outcome", ("requeued", "abandoned"), "Leases taken back."),
    ("shards", "shards", "outcome", ("delivered", "discarded"), "Shards read by helpers."),
    ("webhooks", "webhooks", "outcome", ("delivered", "retried", "dropped"), "Webhook attempts."),
)


def exposition(connection: Connection, traffic: Traffic) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Jobs(connection))
    registry.register(traffic)
    return generate_latest(registry)


class _Jobs(Collector):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def collect(self) -> Iterator[Metric]:
        try:
            slots = catalog.count_slots(self._connection)
            bounds, stats = catalog.measure(self._connection)
        except Unavailable:
            bounds = []
        yield GaugeMetricFamily("pente_redis_up", "Whether Redis answered.", bool(bounds))
        if not bounds:
            return
        yield GaugeMetricFamily("pente_worker_slots", "Slices that can run at once.", slots)
        for name, field, units, text in _GAUGES:
            yield GaugeMetricFamily(f"pente_{name}", text, stats.get(field, 0) / units)
        for name, prefix, label, values, text in _COUNTERS:
            counter = CounterMetricFamily(f"pente_{name}", text, labels=[label])
            for value in values:
                counter.add_metric([value], stats.get(f"{prefix}:{value}", 0))
            yield counter
        jobs = CounterMetricFamily("pente_jobs", "Jobs ended.", labels=["kind", "status"])
        for kind in ("fit", "batch"):
            for status in FINAL_STATUSES:
                jobs.add_metric([kind, status], stats.get(f"jobs:{kind}:{status}", 0))
        yield jobs
        totals = accumulate(stats.get(f"duration:{bound}", 0) for bound in (*bounds, "inf"))
        edges = [*(str(bound / 1000) for bound in bounds), "+Inf"]
        yield HistogramMetricFamily(
            "pente_job_duration_seconds",
            "Time from a job's acceptance to its end.",
            list(zip(edges, totals, strict=True)),
            stats.get("duration_ms", 0) / 1000,
        )
