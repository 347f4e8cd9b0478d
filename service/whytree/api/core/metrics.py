"""Prometheus metrics: what the web workers count, and what the database says of jobs and alerts."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from flask import Response, current_app
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
    values,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from whytree.api.common.routing import READERS, Blueprint, current_service
from whytree.operations.core.context import Service
from whytree.operations.core.jobs import count_jobs
from whytree.operations.monitoring.monitoring import open_alerts
from whytree.problems import Unavailable

blueprint = Blueprint("Metrics", "Figures for Prometheus.")

MOST_VERSIONS = 500
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 20, 60)
_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_MEMORY = "/dev/shm"


@contextmanager
def shared_between_processes() -> Iterator[None]:
    """Processes forked inside this block count in files, which any of them can add up."""
    # The files are mapped, and writing to a mapped file on a full disk kills the process.
    parent = _MEMORY if os.access(_MEMORY, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="whytree-metrics-", dir=parent) as folder:
        os.environ[_FOLDER_VARIABLE] = folder
        # prometheus_client made this choice when it was imported, before there was a folder.
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
        yield


class Metrics:
    """No label takes text that a caller can make up, so the number of series is bounded."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        requests = Counter(
            "whytree_requests", "Requests answered.", ["method", "route", "status"], registry=self.registry
        )
        seconds = Histogram(
            "whytree_request_duration_seconds",
            "Time until the answer begins.",
            ["method", "route"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self._predictions = Counter(
            "whytree_predictions", "Rows answered by /predict.", ["model", "version"], registry=self.registry
        )
        # `labels` costs more than the counting.
        self._requests = cache(requests.labels)
        self._seconds = cache(seconds.labels)
        self._by_version: dict[tuple[str, int], Counter] = {}

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method, route, status).inc()
        self._seconds(method, route).observe(seconds)

    def count_predictions(self, model: str, version: int, n_rows: int) -> None:
        counter = self._by_version.get((model, version))
        if counter is None and len(self._by_version) < MOST_VERSIONS:
            counter = self._by_version[model, version] = self._predictions.labels(model, version)
        (counter or self._predictions.labels("(other)", "(other)")).inc(n_rows)


class _Stored(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        try:
            counts, alerts = count_jobs(self._service), open_alerts(self._service)
        except (SQLAlchemyError, Unavailable):
            counts, alerts = None, {}
        yield GaugeMetricFamily("whytree_database_up", "1 if the database answered.", int(counts is not None))
        if counts is None:
            return
        jobs = GaugeMetricFamily("whytree_jobs", "Jobs in the database.", labels=["kind", "state"])
        for labels, count in counts.items():
            jobs.add_metric(labels, count)
        yield jobs
        n_queued = sum(count for (_, state), count in counts.items() if state == "queued")
        yield GaugeMetricFamily("whytree_queue_depth", "Jobs that wait for a worker.", n_queued)
        meaning = "Alerts in the newest monitoring of the live version."
        gauge = GaugeMetricFamily("whytree_open_alerts", meaning, labels=["model", "code"])
        for labels, count in alerts.items():
            gauge.add_metric(labels, count)
        yield gauge


@blueprint.get("/metrics", role=READERS)
@blueprint.alt_response(200, schema={"type": "string"}, content_type="text/plain", description="The metrics.")
def metrics() -> Response:
    """Scrape the metrics, summed over this service's web workers"""
    if folder := os.environ.get(_FOLDER_VARIABLE):
        counted = MultiProcessCollector(None, folder)  # type: ignore[no-untyped-call]
    else:
        counted = current_app.extensions["monitor"].metrics.registry
    text = generate_latest(counted) + generate_latest(_Stored(current_service()))
    return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)
