"""The status of live sessions. The field names are the JSON keys of the CLI and the service."""

from dataclasses import dataclass
from typing import Literal

from earmark.verification.results import Candidate

Status = Literal["undecided", "accepted", "rejected"]


@dataclass(frozen=True)
class Update:
    """The status of a live session. It is true while the current speaker is accepted.

    Attributes:
        status: `undecided`, `accepted` or `rejected`. Any may follow another.
        reason: `match`, `no match`, `replay`, `watchlist` or `speaker changed`; None while
            undecided.
        llr: The current speaker's LLR; None until someone has spoken.
        threshold: The LLR that acceptance requires.
        speech_seconds: The duration of the speech that was scored.
        seconds: The duration of the audio at the time of this update.
        speaker: The accepted name.
        watchlist: The first watchlist member who was detected. The rest of the call is rejected.
    """

    status: Status = "undecided"
    reason: str | None = None
    llr: float | None = None
    threshold: float | None = None
    speech_seconds: float = 0.0
    seconds: float = 0.0
    speaker: str | None = None
    watchlist: Candidate | None = None

    def __bool__(self) -> bool:
        return self.status == "accepted"


@dataclass(frozen=True)
class EnrolmentUpdate:
    """The speech that a live enrollment has and needs, after `seconds` of audio."""

    speech_seconds: float
    needed_seconds: float
    enough: bool
    seconds: float
