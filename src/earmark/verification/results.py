"""The results of decisions. Their field names are the JSON keys of the CLI and the service."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from earmark.countermeasures.registry import COUNTERMEASURES
from earmark.diarization.types import Span

# `small store` and `same words` name the penalty without which the LLR would have matched.
if TYPE_CHECKING:
    Reason = str
else:  # OpenAPI lists the values, and a type checker cannot evaluate them
    Reason = Literal[
        "match",
        "no match",
        *COUNTERMEASURES,
        "watchlist",
        "speaker changed",
        "small store",
        "same words",
    ]


@dataclass(frozen=True)
class Comparison:
    """Whether two recordings are of one speaker. It is true if they are accepted.

    Attributes:
        accepted: Whether the reason is `match`.
        llr: The natural log of the likelihood ratio of one speaker to two.
        threshold: The LLR that acceptance required.
        speech_seconds: The duration of the test's speech; for two recordings, of the shorter.
        reason: `match`, `no match`, `replay`, `small store` or `same words`. A `Decision` can also
            have `watchlist` and, from a live session, `speaker changed`.
        model: The name of the model that decided.
    """

    accepted: bool
    llr: float
    threshold: float
    speech_seconds: float
    reason: Reason
    model: str

    def __bool__(self) -> bool:
        """Without this, `if verifier.verify(...)` would accept everyone."""
        return self.accepted


@dataclass(frozen=True)
class Candidate:
    """An enrolled speaker, and the LLR that they are the one speaking."""

    speaker: str
    llr: float


@dataclass(frozen=True)
class Decision(Comparison):
    """A `Comparison` of a recording with a voiceprint.

    Attributes:
        recordings: The number of recordings in the voiceprint afterwards.
        adapted: Whether the voiceprint was adapted to this recording.
        voices: The number of people who speak, excluding ignored ones.
        turns: The turns of the voice that was scored.
        watchlist: The watchlist member who was detected, if any. A hit is always a rejection.
    """

    recordings: int
    adapted: bool
    voices: int
    turns: tuple[Span, ...]
    watchlist: Candidate | None = None


@dataclass(frozen=True)
class Identification:
    """Who is speaking. It is true if someone is named. Other fields are as in `Decision`.

    Attributes:
        speaker: The identified speaker's name, or None.
        candidates: The highest-scoring speakers, the best first.
    """

    speaker: str | None
    candidates: list[Candidate]
    threshold: float
    speech_seconds: float
    reason: Reason
    model: str
    voices: int
    turns: tuple[Span, ...]

    def __bool__(self) -> bool:
        return self.speaker is not None


@dataclass(frozen=True)
class Participant:
    """A voice in a recording.

    Attributes:
        speaker: An enrolled name, or `unknown-1`, `unknown-2` and so on.
        llr: The LLR for that name; None for an unknown speaker.
        voice: Its number, by which `enroll` selects it from the same recording.
    """

    speaker: str
    llr: float | None
    voice: int
    speech_seconds: float


@dataclass(frozen=True)
class Turn:
    """An interval in which one `Participant` speaks, in seconds. Turns may overlap."""

    start: float
    end: float
    speaker: str
    llr: float | None
    voice: int


@dataclass(frozen=True)
class Diarization:
    """Who spoke when. `threshold` is the LLR that a name required."""

    turns: list[Turn]
    speakers: list[Participant]
    threshold: float
    model: str
