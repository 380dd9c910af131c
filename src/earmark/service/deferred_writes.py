"""The service's only write path. It queues audit writes while another writer holds the lock."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from earmark.database.audit_context import AuditContext
from earmark.database.connection import BUSY_CAUSE
from earmark.errors import BusyError, StoreError
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.store.transaction import StoreTransaction

logger = logging.getLogger(__name__)

WRITE_TIMEOUT_SECONDS = 10.0
_DEFERRABLE_TIMEOUT_SECONDS = 1.0
_RETRY_DELAY_SECONDS = 0.1
_MAX_QUEUE_LENGTH = 10_000

type StoreAction = Callable[[StoreSnapshot], object]


@dataclass(frozen=True)
class _DeferredWrite:
    write: StoreAction
    context: AuditContext
    rejected_name: str | None


class DeferredWriter:
    """Opens transactions, and keeps deferred writes in order ahead of all later ones."""

    def __init__(self, store: SpeakerStore) -> None:
        self._store = store
        self._queue: deque[_DeferredWrite] = deque()
        # Held while writes move from the queue to the store, so a check counts each exactly once.
        self._lock = threading.Lock()

    @contextmanager
    def open_transaction(
        self, actor: str | None = None, timeout: float | None = None
    ) -> Iterator[StoreTransaction]:
        """Flush the queue, then yield a transaction.

        Raises:
            BusyError: If either waits `timeout` seconds, by default WRITE_TIMEOUT_SECONDS.
        """
        timeout = timeout or WRITE_TIMEOUT_SECONDS
        self.flush(timeout)
        with self._store.open_transaction(actor, timeout) as transaction:
            yield transaction

    def write_or_defer(
        self,
        actor: str,
        write: StoreAction,
        *,
        check: StoreAction | None = None,
        rejected_name: str | None = None,
    ) -> None:
        """Call `write` in a transaction: immediately or, if the store is locked, once unlocked.

        Args:
            actor: The name of the API key.
            write: Writes audit events, rejections or call status.
            check: Raises to prevent the write. It is called immediately, atomically with the write
                or its deferral, so that concurrent requests cannot all pass it.
            rejected_name: The claimed name, if `write` records a rejection.
        """
        with suppress(BusyError):
            if not self._queue:
                with self.open_transaction(actor, _DEFERRABLE_TIMEOUT_SECONDS) as transaction:
                    if check:
                        check(transaction)
                    write(transaction)
                return
        with self._lock:
            if check:
                with self._store.open_snapshot(actor=actor) as snapshot:
                    check(snapshot)
            if len(self._queue) >= _MAX_QUEUE_LENGTH:
                raise BusyError(f"{_MAX_QUEUE_LENGTH} deferred writes are queued", BUSY_CAUSE)
            self._queue.append(_DeferredWrite(write, AuditContext(actor), rejected_name))
            if len(self._queue) == 1:
                logger.warning("The store is locked; audit events are queued in memory.")
                threading.Thread(target=self._flush_until_empty, daemon=True).start()

    def record_event(
        self, actor: str, action: str, name: str | None, outcome: str, llr: float | None = None
    ) -> None:
        """Write or defer one audit event."""
        self.write_or_defer(
            actor, lambda snapshot: snapshot.audit.record_event(action, name, outcome, llr)
        )

    def list_rejection_times(self, actor: str, name: str) -> list[float]:
        """Return the Unix times of the actor's queued rejections for `name`."""
        return [
            deferred.context.time
            for deferred in list(self._queue)  # a copy, since other threads may append
            if deferred.context.actor == actor and deferred.rejected_name == name
        ]

    def flush(self, timeout: float = WRITE_TIMEOUT_SECONDS) -> None:
        """Write the queue in one transaction, or raise `BusyError` after `timeout` seconds."""
        if not self._queue:
            return
        with ExitStack() as post_commit_stack:
            with self._store.open_transaction(timeout=timeout) as transaction:
                post_commit_stack.enter_context(self._lock)
                for deferred in self._queue:
                    deferred.write(transaction.with_context(deferred.context))
            self._queue.clear()

    def _flush_until_empty(self) -> None:
        while self._queue:
            with suppress(StoreError):
                self.flush(_DEFERRABLE_TIMEOUT_SECONDS)
            time.sleep(_RETRY_DELAY_SECONDS)
