"""Prometheus metrics. Labels name routes and outcomes, never speakers."""

import os
from collections.abc import Mapping
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

MULTIPROCESS_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_LLR_BUCKETS = (-8, -6, -4, -2, 0, 1, 2, 3, 4, 6, 8, 12, 16)
_SPEECH_SECONDS_BUCKETS = (1, 2, 3, 5, 10, 20, 40, 80)


class ServerMetrics:
    """The metrics of one application, in a registry of their own."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        options: dict[str, Any] = {"namespace": "earmark", "registry": self._registry}
        self._requests = Counter("requests", "Requests answered", ["route", "status"], **options)
        self._request_seconds = Histogram("request_seconds", "Time to answer", ["route"], **options)
        self.pending_requests = Gauge(
            "pending_requests", "Requests in progress", multiprocess_mode="livesum", **options
        )
        self.live_sessions = Gauge(
            "live_sessions", "Live calls in progress", multiprocess_mode="livesum", **options
        )
        self._decisions = Counter("decisions", "Decisions", ["action", "outcome"], **options)
        self._watchlist_hits = Counter(
            "watchlist_hits", "Verifications that a watchlist flagged", **options
        )
        self._llrs = Histogram(
            "llr", "LLRs of decisions", ["action"], buckets=_LLR_BUCKETS, **options
        )
        self._speech_seconds = Histogram(
            "speech_seconds", "Speech per decision", buckets=_SPEECH_SECONDS_BUCKETS, **options
        )
        ProcessCollector(registry=self._registry)

    def observe_request(self, route_name: str, status: int, duration_seconds: float) -> None:
        self._requests.labels(route_name, status).inc()
        self._request_seconds.labels(route_name).observe(duration_seconds)

    def observe_decision(self, action: str, response: Mapping[str, Any]) -> None:
        """Count a decision. A redacted `response` has no `llr` and no `watchlist`."""
        self._decisions.labels(action, response["reason"]).inc()
        self._speech_seconds.observe(response["speech_seconds"])
        self._watchlist_hits.inc(bool(response.get("watchlist")))
        if "llr" in response:
            self._llrs.labels(action).observe(response["llr"])

    def render_text(self) -> bytes:
        """Return the metrics in the text exposition format, summed over all workers."""
        if MULTIPROCESS_DIRECTORY_VARIABLE not in os.environ:
            return generate_latest(self._registry)
        return generate_latest(MultiProcessCollector(None))  # type: ignore[no-untyped-call]
