"""Embedded segments, and the voices (speaker clusters) that they form."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from earmark.embedding.base import Evidence
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.frontend.quality import Conditions
from earmark.segmentation.splitting import SegmentLabels, SegmentMasks
from earmark.utils.arrays import Array
from earmark.vad.base import Speech

_MAX_TURN_PAUSE_FRAMES = 100
_MAX_VOICED_APERIODICITY = 0.4
_LOUDNESS_QUANTILE = 0.9


@dataclass(frozen=True)
class Span:
    """A time range of a recording, in seconds from its start."""

    start: float
    end: float

    def to_sample_slice(self, rate: int) -> slice:
        return slice(round(self.start * rate), round(self.end * rate))


@dataclass(frozen=True, eq=False)
class EmbeddedSegment:
    """A few seconds of one speaker's speech. Adding two segments pools them.

    Attributes:
        statistics: The extractor's additive statistics.
        frame_runs: The (start, end) frames of the speaker's activity, shape (run_count, 2).
        loudness_db: The level of loud speech before any normalization.
        pitch_hz: The median pitch; in a sum, that of the first segment that has one.
        music_features: The sum of the segment's rows of `compute_music_features`.
        chunk_statistics: `statistics` with the features normalized over all the speakers of the
            chunk, or None if that makes no difference.
    """

    statistics: Any
    seconds: float
    frame_runs: Array
    loudness_db: float
    conditions: Conditions = field(default_factory=Conditions)
    pitch_hz: float = math.nan
    music_features: Any = 0
    labels: SegmentLabels = field(default_factory=SegmentLabels)
    chunk_statistics: Any = None

    @classmethod
    def from_masks(
        cls,
        speech: Speech,
        masks: SegmentMasks,
        statistics: Any,
        conditions: Conditions,
        music_features: Any = 0,
    ) -> EmbeddedSegment:
        """Measure the duration, position, loudness and pitch of a segment of `speech`."""
        features = speech.frame_features
        voiced_mask = masks.speech_mask & (features.aperiodicity < _MAX_VOICED_APERIODICITY)
        levels_db = np.sort(speech.relative_levels_db[masks.speech_mask])
        return cls(
            statistics,
            len(levels_db) / FRAMES_PER_SECOND,
            _find_runs(masks.activity_mask) + speech.start_frame,
            speech.loudness_db + float(levels_db[int(_LOUDNESS_QUANTILE * len(levels_db))]),
            conditions,
            float(np.median(features.pitch_hz[voiced_mask])) if voiced_mask.any() else math.nan,
            music_features,
            masks.labels,
        )

    def __add__(self, other: EmbeddedSegment) -> EmbeddedSegment:
        other_weight = other.seconds / (self.seconds + other.seconds)
        conditions = (
            self.conditions
            if other.conditions is self.conditions
            else self.conditions.interpolate(other.conditions, other_weight)
        )
        return EmbeddedSegment(
            self.statistics + other.statistics,
            self.seconds + other.seconds,
            np.concatenate([self.frame_runs, other.frame_runs]),
            self.loudness_db + other_weight * (other.loudness_db - self.loudness_db),
            conditions,
            other.pitch_hz if math.isnan(self.pitch_hz) else self.pitch_hz,
            self.music_features + other.music_features,
            chunk_statistics=(
                None
                if self.chunk_statistics is None and other.chunk_statistics is None
                else self.chunk_normalized_statistics + other.chunk_normalized_statistics
            ),
        )

    @property
    def chunk_normalized_statistics(self) -> Any:
        """The statistics for clustering, in which each speaker's offset is preserved."""
        return self.statistics if self.chunk_statistics is None else self.chunk_statistics


@dataclass(frozen=True, eq=False)
class Voice:
    """One speaker's segments in a recording.

    Attributes:
        finalize_statistics: Converts additive statistics to the values of `Evidence`.
        number: The 1-based display number. Foreground voices come first, in order of appearance.
        is_foreground: Whether the voice meets the duration and level thresholds for a participant.
    """

    segments: tuple[EmbeddedSegment, ...]
    finalize_statistics: Callable[[Any], Array]
    number: int = 1
    is_foreground: bool = True

    @cached_property
    def merged_segment(self) -> EmbeddedSegment:
        return reduce(operator.add, self.segments)

    @cached_property
    def evidence(self) -> Evidence:
        """The embedding or statistics of all the voice's segments."""
        values = self.finalize_statistics(self.merged_segment.statistics)
        return Evidence(values, self.seconds, self.merged_segment.conditions)

    @property
    def seconds(self) -> float:
        """The duration of the voice's speech, excluding overlap that it does not dominate."""
        return round(self.merged_segment.seconds, 2)

    @cached_property
    def turns(self) -> tuple[Span, ...]:
        """The speaker's turns, in order. A pause of over one second ends a turn."""
        runs = self.merged_segment.frame_runs
        starts, ends = runs[runs[:, 0].argsort()].T
        ends = np.maximum.accumulate(ends)
        pause_mask = starts[1:] - ends[:-1] > _MAX_TURN_PAUSE_FRAMES
        turns = np.column_stack([starts[np.r_[True, pause_mask]], ends[np.r_[pause_mask, True]]])
        return tuple(Span(start, end) for start, end in (turns / FRAMES_PER_SECOND).tolist())

    def with_segments(self, segments: Iterable[EmbeddedSegment]) -> Voice:
        return replace(self, segments=tuple(segments))


def get_main_voice(voices: Iterable[Voice]) -> Voice:
    """Return the voice with the most speech, preferring foreground voices."""
    return max(voices, key=lambda voice: (voice.is_foreground, voice.seconds))


def _find_runs(mask: Array) -> Array:
    """Return the (start, end) indices of each run of set frames, shape (run_count, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
