"""The rows of the speaker tables, as dataclasses."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from earmark.backend.base import Voiceprint
from earmark.embedding.base import Evidence
from earmark.scoring.adaptation import ADAPTATION_WINDOW_SIZE

IGNORED_GROUP = "ignored"  # the group of agents and prompts, which are never the caller


@dataclass(frozen=True)
class StoredRecording:
    """A recording in a speaker's history, without its evidence."""

    id: int  # 0 until it is inserted
    added_at: str
    is_supervised: bool  # False if it came from unsupervised adaptation
    origin: str
    channel: int | None
    llr: float | None
    seconds: float
    fingerprint: bytes = field(repr=False)


type HistoryWithEvidence = list[tuple[StoredRecording, Evidence]]


@dataclass(frozen=True)
class SpeakerAttributes:
    """A speaker's group, metadata and expiry time. The field names are keys in exports."""

    group: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    expires: str | None = None

    @classmethod
    def from_row(cls, row: Any) -> SpeakerAttributes:
        return cls(row.group, json.loads(row.metadata or "{}"), row.expires)

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= get_timestamp()


@dataclass(frozen=True, eq=False)
class StoredSpeaker:
    id: int
    name: str
    supervised_voiceprint: Voiceprint  # built from supervised recordings only
    voiceprint: Voiceprint
    history: list[StoredRecording]  # in chronological order
    attributes: SpeakerAttributes

    @property
    def is_adapted(self) -> bool:
        return self.voiceprint is not self.supervised_voiceprint

    @property
    def supervised_count(self) -> int:
        return sum(recording.is_supervised for recording in self.history)

    @property
    def adaptation_window(self) -> list[StoredRecording]:
        """The latest unsupervised recordings, which are those in the voiceprint."""
        unsupervised = [recording for recording in self.history if not recording.is_supervised]
        return unsupervised[-ADAPTATION_WINDOW_SIZE:]

    @property
    def voiceprint_recording_count(self) -> int:
        return self.supervised_count + len(self.adaptation_window)

    @property
    def fingerprints(self) -> list[bytes]:
        return [recording.fingerprint for recording in self.history]


def get_timestamp() -> str:
    """Return the current time in ISO 8601 and UTC, which sorts as text."""
    return datetime.now(UTC).isoformat(timespec="seconds")
