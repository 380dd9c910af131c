"""The interface of a countermeasure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

from earmark.diarization.types import Voice
from earmark.vad.base import Speech


@dataclass(frozen=True)
class ClaimContext:
    """The claimed speaker's data that countermeasures can use."""

    fingerprints: Sequence[bytes]  # one fingerprint for each of the speaker's stored recordings


@dataclass(frozen=True)
class CheckResult:
    """One countermeasure's result for one voice."""

    voice: Voice  # the input to scoring: the checked voice, or its bona fide segments
    passed: bool = True


class FeatureBuilder(Protocol):
    """Accumulates a countermeasure's features during analysis, since no samples are kept."""

    def add_speech(self, speech: Speech) -> None:
        """Add the next chunk of the recording."""

    def copy_from(self, start_frame: int) -> Self:
        """Return an independent copy without the audio before `start_frame`, for live windows."""

    def build(self) -> Any:
        """Return the features of the audio so far."""


class Countermeasure(Protocol):
    def create_feature_builder(self) -> FeatureBuilder: ...

    def check_voices(
        self, features: Any, voices: Sequence[Voice], context: ClaimContext
    ) -> list[CheckResult]:
        """Return a result for each voice of a recording, given its builder's `features`."""
