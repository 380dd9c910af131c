"""Offline diarization: split each chunk into segments, embed them, and cluster them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from earmark.diarization.clustering import AgglomerativeClusterer, split_into_singletons
from earmark.diarization.foreground import label_voices
from earmark.diarization.types import EmbeddedSegment, Voice
from earmark.embedding.base import Extractor
from earmark.frontend.base import FrontEnd
from earmark.frontend.preprocessing import Preprocessor
from earmark.frontend.quality import Conditions
from earmark.segmentation.splitting import SegmentMasks, has_speaker_changes, split_speech
from earmark.utils.arrays import Array
from earmark.utils.concurrency import parallel_map, run_concurrently
from earmark.vad.base import MIN_SPEECH_SECONDS, Speech
from earmark.vad.music import compute_music_features

_MAX_SEGMENT_COUNT = 300  # about ten minutes of speech
_COMPACTION_MARGIN_LLR = 3.0  # the margin is high because pooling is irreversible


@dataclass(frozen=True, eq=False)
class ClusteringDiarizer:
    """A `Diarizer` that clusters within each chunk, and again over the whole recording."""

    front_end: FrontEnd
    preprocessor: Preprocessor
    extractor: Extractor
    clusterer: AgglomerativeClusterer

    def diarize_chunk(self, speech: Speech, *, is_only_chunk: bool) -> list[Voice]:
        # A long recording may be a conversation even where the segmenter finds one speaker. But
        # short segments of chunk-normalized cepstra are unreliable, and would split one speaker.
        allows_short_segments = not self.front_end.uses_chunk_statistics
        is_fine = has_speaker_changes(speech) or (allows_short_segments and not is_only_chunk)
        music_features, conditions, features = run_concurrently(
            partial(compute_music_features, speech.frame_features),
            partial(self.preprocessor.quality_estimator.estimate_conditions, speech),
            partial(self.front_end.compute_features, speech),
        )
        embed_segments = partial(self._embed_segments, speech, features, music_features, conditions)
        masks_by_segment = embed_segments(is_fine=is_fine)
        if not masks_by_segment:
            return []
        voices = self.clusterer.cluster_segments(
            [Voice(tuple(masks_by_segment), self.extractor.finalize_statistics)]
        )
        if len(voices) > 1:
            return [self._isolate_voice(speech, voice, masks_by_segment) for voice in voices]
        if is_fine and is_only_chunk and allows_short_segments:
            # The segmenter's speaker change was false, and long segments give better embeddings.
            return [voices[0].with_segments(embed_segments(is_fine=False))]
        return voices

    def append_chunk(self, voices: list[Voice], chunk_voices: list[Voice]) -> list[Voice]:
        """Defer merging to `finalize_voices`, but pool segments above _MAX_SEGMENT_COUNT."""
        voices = voices + chunk_voices
        if sum(len(voice.segments) for voice in voices) <= _MAX_SEGMENT_COUNT:
            return voices
        voices = self.clusterer.merge_clusters(
            split_into_singletons(voices), _COMPACTION_MARGIN_LLR
        )
        voices = sorted(voices, key=lambda voice: -voice.seconds)[: _MAX_SEGMENT_COUNT // 2]
        return [voice.with_segments([voice.merged_segment]) for voice in voices]

    def finalize_voices(
        self, voices: list[Voice], *, chunk_count: int, speaker_count: int | None
    ) -> list[Voice]:
        if chunk_count > 1:
            voices = self.clusterer.cluster_segments(voices)
        voices = self.select_speech_voices(voices)
        if not voices:
            return []
        return label_voices(
            self.clusterer,
            self.clusterer.cluster_to_count(voices, speaker_count) if speaker_count else voices,
            crosstalk_db=self.preprocessor.crosstalk_db,
            is_count_known=bool(speaker_count),
        )

    def select_speech_voices(
        self, voices: list[Voice], previous_voices: Sequence[Voice] = ()
    ) -> list[Voice]:
        """Return the voices that are not music and have at least MIN_SPEECH_SECONDS of speech.

        The music threshold is relative to the least music-like large voice, which may be one of
        `previous_voices`.
        """
        config = self.clusterer.config
        voices = [voice for voice in voices if voice.seconds >= MIN_SPEECH_SECONDS]
        large_voices = self.clusterer.select_large_voices([*voices, *previous_voices])
        baseline_log_odds = min(map(self._compute_music_log_odds, large_voices), default=math.inf)
        min_threshold, max_threshold = config.music_log_odds_range
        threshold = min(
            max(baseline_log_odds + config.music_log_odds_gap, min_threshold), max_threshold
        )
        return [voice for voice in voices if self._compute_music_log_odds(voice) < threshold]

    def _compute_music_log_odds(self, voice: Voice) -> float:
        detector = self.clusterer.config.music_detector
        return float(detector.compute_log_odds(voice.merged_segment.music_features))

    def _embed_segments(
        self,
        speech: Speech,
        features: Array,
        music_features: Array,
        conditions: Conditions,
        *,
        is_fine: bool,
    ) -> dict[EmbeddedSegment, SegmentMasks]:
        """Split a chunk, coarsely or finely, and return each segment with its masks."""
        config = self.clusterer.config
        segment_masks = split_speech(
            speech,
            config.music_detector.detect_music(music_features),
            min_seconds=config.min_segment_seconds,
            max_seconds=config.max_segment_seconds[is_fine],
            max_dominant_seconds=max(config.max_segment_seconds),
            pause_seconds=config.split_pause_seconds[is_fine],
        )

        def embed_segment(masks: SegmentMasks) -> EmbeddedSegment:
            statistics = self._accumulate_segment(speech, features, masks)
            music_sums = music_features[masks.activity_mask].sum(axis=0)
            return EmbeddedSegment.from_masks(speech, masks, statistics, conditions, music_sums)

        return dict(zip(parallel_map(embed_segment, segment_masks), segment_masks, strict=True))

    def _isolate_voice(
        self, speech: Speech, voice: Voice, masks_by_segment: dict[EmbeddedSegment, SegmentMasks]
    ) -> Voice:
        """Recompute the conditions and features of `voice` without the chunk's other speakers."""
        voice_speech = speech.restrict_to_mask(
            np.any([masks_by_segment[segment].speech_mask for segment in voice.segments], axis=0)
        )
        conditions = self.preprocessor.quality_estimator.estimate_conditions(voice_speech)
        if not self.front_end.uses_chunk_statistics:
            return voice.with_segments(
                replace(segment, conditions=conditions) for segment in voice.segments
            )
        features = self.front_end.compute_features(voice_speech)
        return voice.with_segments(
            replace(
                segment,
                statistics=self._accumulate_segment(
                    voice_speech, features, masks_by_segment[segment]
                ),
                chunk_statistics=segment.statistics,
                conditions=conditions,
            )
            for segment in voice.segments
        )

    def _accumulate_segment(self, speech: Speech, features: Array, masks: SegmentMasks) -> Array:
        """Return a segment's statistics. `features` has a row for each speech frame of `speech`."""
        return self.extractor.accumulate_statistics(features[masks.speech_mask[speech.speech_mask]])
