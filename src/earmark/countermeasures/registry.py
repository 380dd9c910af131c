"""The list of countermeasures, and the functions that run all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from earmark.countermeasures import replay
from earmark.countermeasures.base import ClaimContext, Countermeasure, FeatureBuilder
from earmark.diarization.types import Voice
from earmark.vad.base import Speech

# The countermeasures in execution order. Each key is the `reason` of the decisions that it rejects.
COUNTERMEASURES: dict[str, Countermeasure] = {
    "replay": replay.ReplayCountermeasure(),
}


@dataclass(frozen=True)
class CheckedVoice:
    """A voice after all countermeasures."""

    voice: Voice  # the voice without the segments that countermeasures removed
    failed_checks: tuple[str, ...] = ()  # keys of COUNTERMEASURES, in its order


def run_countermeasures(
    features: Mapping[str, Any], voices: Sequence[Voice], context: ClaimContext
) -> list[CheckedVoice]:
    """Check each voice of a recording. Each countermeasure gets the previous one's output."""
    checked_voices = [CheckedVoice(voice) for voice in voices]
    for reason, countermeasure in COUNTERMEASURES.items():
        voices = [checked.voice for checked in checked_voices]
        results = countermeasure.check_voices(features[reason], voices, context)
        checked_voices = [
            CheckedVoice(result.voice, checked.failed_checks + (() if result.passed else (reason,)))
            for checked, result in zip(checked_voices, results, strict=True)
        ]
    return checked_voices


def _create_builders() -> dict[str, FeatureBuilder]:
    return {reason: check.create_feature_builder() for reason, check in COUNTERMEASURES.items()}


@dataclass(frozen=True)
class FeatureCollector:
    """A `FeatureBuilder` over all countermeasures, which the audio pipeline feeds."""

    builders: dict[str, FeatureBuilder] = field(default_factory=_create_builders)

    def add_speech(self, speech: Speech) -> None:
        for builder in self.builders.values():
            builder.add_speech(speech)

    def copy_from(self, start_frame: int) -> FeatureCollector:
        return FeatureCollector(
            {reason: builder.copy_from(start_frame) for reason, builder in self.builders.items()}
        )

    def build(self) -> dict[str, Any]:
        return {reason: builder.build() for reason, builder in self.builders.items()}
