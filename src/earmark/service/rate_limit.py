"""Limit how often one API key may be rejected for one claimed name."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from earmark.service.deferred_writes import DeferredWriter, StoreAction
from earmark.service.errors import ThrottledError
from earmark.store.snapshot import StoreSnapshot


@dataclass(frozen=True)
class Attempt:
    """One key's claim to be a speaker, in a file or a live call."""

    actor: str
    name: str
    is_counted: bool = False  # a call counts at its first decision, and only once
    outcome_suffix: str = ""  # appended to the outcome of its audit event


@dataclass(frozen=True)
class RejectionRateLimiter:
    writer: DeferredWriter
    max_rejection_count: int
    window_seconds: float

    def record_attempt(
        self, attempt: Attempt, is_accepted: bool, write_events: StoreAction | None = None
    ) -> None:
        """Check the limit, then write or defer the attempt's count and its audit events."""

        def write_attempt(snapshot: StoreSnapshot) -> None:
            self.count_attempt(attempt, is_accepted, snapshot)
            if write_events:
                write_events(snapshot)

        with self.audit_throttling(attempt):
            self.writer.write_or_defer(
                attempt.actor,
                write_attempt,
                check=partial(self.check_limit, attempt),
                rejected_name=None if is_accepted or attempt.is_counted else attempt.name,
            )

    def check_limit(self, attempt: Attempt, snapshot: StoreSnapshot) -> None:
        """Raise `ThrottledError` if the stored and queued rejections allow no new attempt."""
        if attempt.is_counted:
            return
        window_start_time = time.time() - self.window_seconds
        queued_times = self.writer.list_rejection_times(attempt.actor, attempt.name)
        rejection_times = sorted(
            [queued_time for queued_time in queued_times if queued_time > window_start_time]
            + snapshot.rejections.list_times(attempt.name, window_start_time)
        )
        if len(rejection_times) >= self.max_rejection_count:
            blocking_time = rejection_times[-self.max_rejection_count]
            raise ThrottledError(math.ceil(blocking_time - window_start_time))

    def count_attempt(self, attempt: Attempt, is_accepted: bool, snapshot: StoreSnapshot) -> None:
        """Reset the count of rejections after an acceptance, or else increment it."""
        if is_accepted:
            snapshot.rejections.clear_rejections(attempt.name)
        elif not attempt.is_counted:
            snapshot.rejections.add_rejection(attempt.name, self.window_seconds)

    @contextmanager
    def audit_throttling(self, attempt: Attempt) -> Iterator[None]:
        """Record a `ThrottledError` of the block. Enter this outside any transaction."""
        try:
            yield
        except ThrottledError:
            self.writer.record_event(attempt.actor, "verify", attempt.name, "throttled")
            raise
