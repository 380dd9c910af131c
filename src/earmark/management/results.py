"""The results of store operations. Their field names are the JSON keys of the CLI and service."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Enrolment:
    """The result of `Verifier.enroll`.

    Attributes:
        added: The number of recordings that were new.
        recordings: The number of recordings in the voiceprint afterwards.
        speech_seconds: The duration of the speech in the voiceprint afterwards.
        warnings: About recordings that score low, are too short, or are already enrolled.
    """

    speaker: str
    added: int
    recordings: int
    speech_seconds: float
    warnings: list[str]
    model: str


@dataclass(frozen=True)
class Failure:
    """A recording that a bulk enrollment could not add, and the cause."""

    speaker: str
    recording: str
    cause: str


@dataclass(frozen=True)
class BulkEnrolment:
    """The result of `Verifier.enroll_many`. `skipped` recordings were already enrolled."""

    speakers: int
    added: int
    skipped: int
    failed: list[Failure]
    warnings: list[str]
    model: str


@dataclass(frozen=True)
class Summary:
    """A speaker's voiceprint size and attributes.

    Attributes:
        recordings: The number of recordings in the voiceprint.
        self_learnt: How many of those came from unsupervised adaptation.
        expires: ISO 8601, in UTC. From then on they are not recognized, and `purge` deletes them.
    """

    speaker: str
    recordings: int
    self_learnt: int
    speech_seconds: float
    group: str | None
    metadata: dict[str, str]
    expires: str | None


@dataclass(frozen=True)
class HistoryEntry:
    """One recording of a speaker.

    Attributes:
        id: Identifies it to `Verifier.undo`.
        added: ISO 8601, in UTC.
        origin: Its path, or the name that it came with.
        supervised: True if it was enrolled, False if it came from unsupervised adaptation.
        llr: Its score against the voiceprint before it was added.
        weight: Its current weight in the voiceprint.
    """

    id: int
    added: str
    origin: str
    channel: int | None
    supervised: bool
    llr: float | None
    speech_seconds: float
    weight: float


@dataclass(frozen=True)
class Progress:
    """The progress of a model migration. `waiting` names up to 100 speakers who have not moved."""

    model: str
    moved: int
    speakers: int
    waiting: list[str]
