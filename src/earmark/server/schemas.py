"""The request and response bodies that are not result classes of the library."""

from typing import Any

from pydantic import BaseModel

from earmark.diarization.types import Span
from earmark.management.results import HistoryEntry
from earmark.verification.results import Candidate, Reason


class _NamedSchema(BaseModel):
    """A model whose name in openapi.json, on which generated clients depend, is `schema_name`."""

    def __init_subclass__(cls, *, schema_name: str, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.__name__ = cls.__qualname__ = schema_name


class VerificationResponse(_NamedSchema, schema_name="Verdict"):
    """A verify-only key receives only the first four fields."""

    accepted: bool
    reason: Reason
    speech_seconds: float
    model: str
    llr: float | None = None
    threshold: float | None = None
    recordings: int | None = None
    adapted: bool | None = None
    voices: int | None = None
    turns: list[Span] | None = None
    watchlist: Candidate | None = None


class SpeakerResponse(_NamedSchema, schema_name="History"):
    speaker: str
    threshold: float
    history: list[HistoryEntry]
    group: str | None
    metadata: dict[str, str]
    expires: str | None


class UndoResponse(_NamedSchema, schema_name="Undone"):
    removed: list[int]


class PurgeResponse(_NamedSchema, schema_name="Purged"):
    purged: list[str]


class SpeakerPatch(_NamedSchema, schema_name="Particulars", extra="forbid"):
    """An omitted field is unchanged. An empty string clears a field, or a key of `metadata`."""

    group: str = ""
    metadata: dict[str, str] = {}
    expires: str = ""
