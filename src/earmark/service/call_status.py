"""Write a live call's status to the store, from which any process can report it."""

import time
from dataclasses import asdict, dataclass, replace
from functools import partial
from http import HTTPStatus
from typing import Any

from earmark.service.deferred_writes import DeferredWriter
from earmark.service.errors import ServiceError
from earmark.store.snapshot import StoreSnapshot
from earmark.streaming.decision import MAX_UNDECIDED_SPEECH_SECONDS
from earmark.streaming.results import EnrolmentUpdate, Update

_HEARTBEAT_SECONDS = 20.0  # the status refresh interval; a crashed process's calls expire
_ENDED_CALL_TTL_SECONDS = 900.0
# These fields of a result can name speakers. Erasure finds only the row's own speaker.
_FIELDS_WITH_NAMES = ("speaker", "candidates", "warnings", "watchlist")


@dataclass
class CallStatusPublisher:
    """Publishes the status of one call. Without `call_id`, it writes nothing."""

    writer: DeferredWriter
    actor: str
    call_id: str | None
    speaker_name: str | None  # None if the call identifies
    idle_timeout_seconds: float
    _next_publish_time: float = 0.0

    def reserve_id(self, update: Update | EnrolmentUpdate) -> None:
        """Write the first status, or raise a 409. An actor may reuse the id of its ended call."""
        if not self.call_id:
            return
        with self.writer.open_transaction(self.actor) as transaction:
            existing = transaction.calls.find_call(self.call_id)
            if existing and not (existing.actor == self.actor and existing.state["ended"]):
                raise ServiceError(HTTPStatus.CONFLICT, "another call has this id; choose another")
            self._save_state(self.call_id, self._build_state(update), transaction)
        self._next_publish_time = time.time() + _HEARTBEAT_SECONDS

    def mark_stale_if_changed(self, previous: Update, update: Update) -> None:
        """Mark the status as stale if the decision has changed."""
        if _get_decision_fields(previous) != _get_decision_fields(update):
            self._next_publish_time = 0.0

    def publish_if_stale(self, update: Update | EnrolmentUpdate) -> None:
        if time.time() > self._next_publish_time:
            self._publish_state(self._build_state(update))

    def publish_result(self, update: Update | EnrolmentUpdate, response: dict[str, Any]) -> None:
        """End the call. The decision in `response`, which is not redacted, becomes its status."""
        if isinstance(update, Update):
            update = replace(
                update,
                status="accepted" if response["reason"] == "match" else "rejected",
                reason=response["reason"],
                speaker=response.get("speaker"),
                watchlist=response.get("watchlist") or update.watchlist,
            )
        result = {name: value for name, value in response.items() if name not in _FIELDS_WITH_NAMES}
        self._publish_state(self._build_state(update) | {"ended": True, "result": result})

    def publish_error(self, update: Update | EnrolmentUpdate, error_code: str) -> None:
        """End the call as undecided, since an acceptance must not outlast an error."""
        undecided_update = Update(watchlist=getattr(update, "watchlist", None))
        state = self._build_state(undecided_update) | {"ended": True, "error": error_code}
        self._publish_state(state)

    def _build_state(self, update: Update | EnrolmentUpdate) -> dict[str, Any]:
        fields = asdict(update)
        return fields | {
            "speaker": self.speaker_name or fields.get("speaker"),
            "watchlist": bool(fields.get("watchlist")),
            "ended": False,
        }

    def _publish_state(self, state: dict[str, Any]) -> None:
        self._next_publish_time = time.time() + _HEARTBEAT_SECONDS
        if self.call_id:
            self.writer.write_or_defer(self.actor, partial(self._save_state, self.call_id, state))

    def _save_state(self, call_id: str, state: dict[str, Any], snapshot: StoreSnapshot) -> None:
        running_ttl_seconds = 2 * _HEARTBEAT_SECONDS + self.idle_timeout_seconds
        ttl_seconds = _ENDED_CALL_TTL_SECONDS if state["ended"] else running_ttl_seconds
        snapshot.calls.save_call(call_id, state["speaker"], state | {"speaker": None}, ttl_seconds)


def _get_decision_fields(update: Update) -> tuple[object, ...]:
    """The last field is when a rejection becomes visible to a verify-only key."""
    is_past_deadline = update.speech_seconds >= MAX_UNDECIDED_SPEECH_SECONDS
    return update.status, update.reason, update.speaker, update.watchlist, is_past_deadline
