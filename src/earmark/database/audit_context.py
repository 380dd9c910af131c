"""The actor and reference that audit events carry, held in context variables."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from earmark.errors import UsageError

MAX_REFERENCE_LENGTH = 200
_ACTOR = ContextVar("audit_actor", default="(library)")
_REFERENCE: ContextVar[str | None] = ContextVar("audit_reference", default=None)


@dataclass(frozen=True)
class AuditContext:
    """A request's actor, time and reference. The defaults come from the calling thread or task."""

    actor: str = field(default_factory=_ACTOR.get)  # an API key's name, or an interface's
    time: float = field(default_factory=time.time)  # Unix time
    reference: str | None = field(default_factory=_REFERENCE.get)


@contextmanager
def set_audit_actor(actor: str) -> Iterator[None]:
    """Attribute the audit events of this thread or task to `actor`."""
    with _ACTOR.set(actor):
        yield


@contextmanager
def reference(text: str | None) -> Iterator[None]:
    """Attach a reference, such as a ticket number, to the audit events of this thread or task."""
    if text is not None and not (len(text) <= MAX_REFERENCE_LENGTH and text.isprintable()):
        raise UsageError(
            f"reference must be at most {MAX_REFERENCE_LENGTH} characters, all of them printable"
        )
    with _REFERENCE.set(text or None):
        yield
