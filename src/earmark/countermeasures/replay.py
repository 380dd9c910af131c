"""Replay detection: remove from a voice the audio that the speaker's history already holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.countermeasures.base import CheckResult, ClaimContext
from earmark.countermeasures.fingerprint import EnergyFingerprint, FingerprintBuilder
from earmark.diarization.types import EmbeddedSegment, Voice
from earmark.utils.arrays import Array

_MIN_REPLAYED_FRACTION = 0.15  # minimum fraction of matching frames for a segment to be removed
# Minimum unmatched speech for a voice to pass, in seconds and as a fraction of the voice's
# duration. A smaller remainder may consist of replayed fragments that the search missed.
_MIN_REMAINING_SECONDS = 1.5
_MIN_REMAINING_FRACTION = 0.2


@dataclass(frozen=True)
class ReplayResult(CheckResult):
    """A voice whose unmatched speech is below the minimum fails, and has `source_index` set."""

    source_index: int | None = None  # the index of the fingerprint that matches the most segments


class ReplayCountermeasure:
    def create_feature_builder(self) -> FingerprintBuilder:
        return FingerprintBuilder()

    def check_voices(
        self, features: EnergyFingerprint, voices: Sequence[Voice], context: ClaimContext
    ) -> list[CheckResult]:
        return [*detect_replays(features, voices, context.fingerprints)]


def detect_replays(
    fingerprint: EnergyFingerprint, voices: Sequence[Voice], references: Sequence[bytes]
) -> list[ReplayResult]:
    """Return each voice of a recording without the segments that match a stored fingerprint."""
    frame_sources = fingerprint.find_sources(references)
    if not (frame_sources >= 0).any():
        return [ReplayResult(voice) for voice in voices]
    return [_remove_replayed_segments(voice, frame_sources) for voice in voices]


def is_duplicate_recording(fingerprint: bytes, references: Sequence[bytes]) -> bool:
    """Return whether over half of a stored recording's frames match the `references`."""
    frame_sources = EnergyFingerprint(fingerprint).find_sources(references)
    return bool(2 * (frame_sources >= 0).sum() > len(frame_sources))


def _remove_replayed_segments(voice: Voice, frame_sources: Array) -> ReplayResult:
    sources = {segment: _find_source(segment, frame_sources) for segment in voice.segments}
    new_segments = [segment for segment in voice.segments if sources[segment] is None]
    if len(new_segments) == len(voice.segments):
        return ReplayResult(voice)
    min_seconds = max(_MIN_REMAINING_SECONDS, _MIN_REMAINING_FRACTION * voice.seconds)
    if sum(segment.seconds for segment in new_segments) >= min_seconds:
        return ReplayResult(voice.with_segments(new_segments))
    source_counts = Counter(index for index in sources.values() if index is not None)
    return ReplayResult(voice, passed=False, source_index=source_counts.most_common(1)[0][0])


def _find_source(segment: EmbeddedSegment, frame_sources: Array) -> int | None:
    """Return the index of the reference that a segment replays, or None if it is new."""
    frame_indices = np.concatenate([np.arange(*run) for run in segment.frame_runs])
    sources = frame_sources.take(frame_indices, mode="clip")
    if (sources >= 0).mean() < _MIN_REPLAYED_FRACTION:
        return None
    return int(np.bincount(sources[sources >= 0]).argmax())
