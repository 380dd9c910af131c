"""The times of recent rejections, by actor and claimed name, for rate limiting."""

from dataclasses import dataclass

import sqlalchemy as sa

from earmark.database.audit_context import AuditContext
from earmark.database.schema import rejections
from earmark.utils.hashing import hash_name

_MATCHES_CLAIM = (rejections.c.name_hash == sa.bindparam("name_hash")) & (
    rejections.c.actor == sa.bindparam("actor")
)
_SELECT_TIMES = sa.select(rejections.c.time).where(_MATCHES_CLAIM).order_by(rejections.c.time)
_DELETE_REJECTIONS = sa.delete(rejections).where(_MATCHES_CLAIM)


@dataclass(frozen=True)
class RejectionLog:
    connection: sa.Connection
    context: AuditContext

    def list_times(self, name: str, start_time: float) -> list[float]:
        """Return the Unix times after `start_time` of the actor's rejections for `name`."""
        times = self.connection.scalars(_SELECT_TIMES, self._get_claim_key(name))
        return [time for time in times if time > start_time]

    def add_rejection(self, name: str, retention_seconds: float) -> None:
        """Record a rejection, and delete all that are older than `retention_seconds`."""
        is_expired = rejections.c.time < self.context.time - retention_seconds
        self.connection.execute(sa.delete(rejections).where(is_expired))
        row = self._get_claim_key(name) | {"time": self.context.time}
        self.connection.execute(sa.insert(rejections), row)

    def clear_rejections(self, name: str) -> None:
        """Delete this actor's rejections for `name`."""
        self.connection.execute(_DELETE_REJECTIONS, self._get_claim_key(name))

    def erase_name(self, name: str) -> None:
        """Delete every actor's rejections for `name`."""
        self.connection.execute(sa.delete(rejections).filter_by(name_hash=hash_name(name)))

    def reassign_rejections(self, name: str, target_name: str) -> None:
        statement = sa.update(rejections).filter_by(name_hash=hash_name(name))
        self.connection.execute(statement.values(name_hash=hash_name(target_name)))

    def _get_claim_key(self, name: str) -> dict[str, object]:
        return {"name_hash": hash_name(name), "actor": self.context.actor}
