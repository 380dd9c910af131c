"""The audit trail: one event for each decision or change."""

from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from earmark.database.audit_context import AuditContext
from earmark.database.schema import SPEAKER_ID, audit_events, speakers

_INSERT_EVENT = sa.insert(audit_events).values(speaker_id=SPEAKER_ID)
_UPDATE_SPEAKER_EVENTS = sa.update(audit_events).where(audit_events.c.speaker_id == SPEAKER_ID)


@dataclass(frozen=True)
class Event:
    """One row of the audit trail. `key` is an API key's name, `(library)` or `(command line)`."""

    id: int
    time: str
    key: str
    action: str
    speaker: str | None  # None once the speaker is deleted
    outcome: str
    llr: float | None
    reference: str | None


@dataclass(frozen=True)
class AuditLog:
    connection: sa.Connection
    context: AuditContext

    def record_event(
        self, action: str, speaker_name: str | None, outcome: str, llr: float | None = None
    ) -> None:
        row = {"action": action, "speaker_name": speaker_name, "outcome": outcome, "llr": llr}
        self.connection.execute(_INSERT_EVENT, row | vars(self.context))

    def list_events(self, before_id: int | None, limit: int) -> list[Event]:
        """Return up to `limit` events with an id below `before_id`, the latest first."""
        query = (
            sa.select(
                *audit_events.c["id", "time", "actor", "action"],
                speakers.c.name,
                *audit_events.c["outcome", "llr", "reference"],
            )
            .outerjoin_from(audit_events, speakers)
            .where(sa.true() if before_id is None else audit_events.c.id < before_id)
            .order_by(audit_events.c.id.desc())
            .limit(limit)
        )
        return [
            Event(event_id, datetime.fromtimestamp(time, UTC).isoformat("T", "seconds"), *columns)
            for event_id, time, *columns in self.connection.execute(query)
        ]

    def clear_references(self, speaker_name: str) -> None:
        """Remove the references from a speaker's events, since they may identify the person."""
        self.connection.execute(
            _UPDATE_SPEAKER_EVENTS.values(reference=None), {"speaker_name": speaker_name}
        )

    def reassign_events(self, speaker_name: str, target_id: int) -> None:
        self.connection.execute(
            _UPDATE_SPEAKER_EVENTS.values(speaker_id=target_id), {"speaker_name": speaker_name}
        )
