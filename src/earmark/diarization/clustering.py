"""Agglomerative clustering of segments into voices, with the model's LLR as the similarity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.backend.base import build_voiceprint
from earmark.calibration.logistic import Calibration
from earmark.diarization.config import DiarizationConfig
from earmark.diarization.types import EmbeddedSegment, Voice
from earmark.embedding.base import Evidence
from earmark.scoring.scorer import Scorer
from earmark.segmentation.splitting import SegmentLabels
from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class AgglomerativeClusterer:
    """Each cluster is a `Voice`. `DiarizationConfig` defines the merge threshold and the margin."""

    scorer: Scorer
    calibration: Calibration
    config: DiarizationConfig

    def cluster_segments(self, voices: Sequence[Voice]) -> list[Voice]:
        """Cluster all the segments of `voices` from scratch."""
        clusters = self.merge_clusters(split_into_singletons(voices))
        return self.merge_clusters(self._reassign_segments(clusters, self.config.min_reassign_llr))

    def cluster_to_count(self, voices: Sequence[Voice], speaker_count: int) -> list[Voice]:
        """Return `speaker_count` clusters, or fewer if the speech does not yield that many."""
        for min_margin in range(1, 12):
            if len(self.select_large_voices(voices)) >= speaker_count:
                break
            voices = self.merge_clusters(split_into_singletons(voices), min_margin)
        voices = sorted(voices, key=lambda voice: -voice.seconds)
        if voices[:speaker_count][-1].seconds >= self.config.large_cluster_seconds:
            voices = self._reassign_segments(voices, min_llr=-np.inf)
        while len(voices) > speaker_count:
            closest_pair = divmod(int(self.compute_margins(voices).argmax()), len(voices))
            voices = _merge_pairs(voices, [closest_pair])
        return voices

    def merge_clusters(self, voices: Sequence[Voice], min_margin: float = 0.0) -> list[Voice]:
        """Merge mutual nearest neighbors until no pair's margin exceeds `min_margin`."""
        while len(voices) > 1 and (margins := self.compute_margins(voices)).max() > min_margin:
            neighbors = margins.argmax(axis=1)
            pairs = [
                (index, neighbor)
                for index, neighbor in enumerate(neighbors)
                if index < neighbor
                and neighbors[neighbor] == index
                and margins[index, neighbor] > min_margin
            ]
            voices = _merge_pairs(voices, pairs)
        return list(voices)

    def compute_margins(self, voices: Sequence[Voice]) -> Array:
        """Return each pair's symmetric LLR minus its merge threshold, with -inf on the diagonal."""
        llrs = self._compute_llrs(voices, voices)
        seconds = np.array([voice.seconds for voice in voices])
        pair_seconds = np.maximum(1 / (1 / seconds[:, None] + 1 / seconds), 0.5)
        thresholds = np.minimum(
            self.config.merge_threshold + self.config.merge_threshold_slope * np.log(pair_seconds),
            self.config.max_merge_threshold,
        )
        return np.where(np.eye(len(voices), dtype=bool), -np.inf, (llrs + llrs.T) / 2 - thresholds)

    def select_large_voices(self, voices: Sequence[Voice]) -> list[Voice]:
        return [voice for voice in voices if voice.seconds >= self.config.large_cluster_seconds]

    def _reassign_segments(self, voices: list[Voice], min_llr: float) -> list[Voice]:
        """Move each segment to its most likely large cluster, if that LLR exceeds `min_llr`."""
        large_voices = self.select_large_voices(voices)
        if len(voices) < 2 or not large_voices:
            return voices
        assignments = [(voice, segment) for voice in voices for segment in voice.segments]
        llrs = self._compute_llrs(large_voices, split_into_singletons(voices))
        segments_by_voice: dict[Voice, list[EmbeddedSegment]] = {}
        for (voice, segment), segment_llrs in zip(assignments, llrs.T, strict=True):
            target_voice = (
                large_voices[segment_llrs.argmax()] if segment_llrs.max() > min_llr else voice
            )
            segments_by_voice.setdefault(target_voice, []).append(segment)
        return [voice.with_segments(segments) for voice, segments in segments_by_voice.items()]

    def _compute_llrs(self, references: Sequence[Voice], probes: Sequence[Voice]) -> Array:
        """Return LLRs of shape (reference_count, probe_count), adjusted by the segment labels.

        Score compensation is not applied: the merge threshold has its role within a recording.
        """
        probe_evidence = [_compute_clustering_evidence(voice) for voice in probes]
        reference_evidence = (
            probe_evidence
            if references is probes
            else map(_compute_clustering_evidence, references)
        )
        gallery = self.scorer.build_gallery(
            [build_voiceprint(self.scorer.backend, [evidence]) for evidence in reference_evidence]
        )
        probe_set = self.scorer.build_probe_set(probe_evidence)
        llrs = self.calibration.compute_llrs(
            self.scorer.score_matrix(gallery, probe_set),
            gallery.quality[:, None],
            probe_set.quality,
        )
        return llrs + self._compute_label_offsets(references, probes)

    def _compute_label_offsets(self, references: Sequence[Voice], probes: Sequence[Voice]) -> Array:
        """Return the LLR offsets from music labels and soft must-link/cannot-link constraints."""
        config = self.config
        labels = list(
            dict.fromkeys(
                segment.labels for voice in (*references, *probes) for segment in voice.segments
            )
        )
        reference_seconds = _sum_seconds_by_label(references, labels)
        probe_seconds = _sum_seconds_by_label(probes, labels)
        music_mask = np.array([label.is_music for label in labels])
        music_differences = np.subtract.outer(
            reference_seconds @ music_mask / reference_seconds.sum(axis=1),
            probe_seconds @ music_mask / probe_seconds.sum(axis=1),
        )
        music_penalties = config.music_mismatch_penalty * np.abs(music_differences)
        # None becomes NaN, which equals no other window.
        windows = np.array([label.window_start_frame for label in labels], float)
        if np.isnan(windows).all():
            return config.no_segmenter_bonus - music_penalties
        speakers = np.array([label.local_speaker_index for label in labels])
        must_link_weights, cannot_link_weights = (
            np.sqrt(reference_seconds)
            @ ((windows[:, None] == windows) & mask)
            @ np.sqrt(probe_seconds).T
            for mask in (speakers[:, None] == speakers, speakers[:, None] != speakers)
        )
        constraint_sums = (
            config.must_link_bonus * must_link_weights
            - config.cannot_link_penalty * cannot_link_weights
        )
        return constraint_sums / (must_link_weights + cannot_link_weights + 1) - music_penalties


def split_into_singletons(voices: Sequence[Voice]) -> list[Voice]:
    """Return one cluster for each segment."""
    return [voice.with_segments([segment]) for voice in voices for segment in voice.segments]


def _merge_pairs(voices: Sequence[Voice], pairs: Sequence[tuple[int, int]]) -> list[Voice]:
    """Return the merged cluster of each pair of indices, followed by the unpaired clusters."""
    paired_indices = {index for pair in pairs for index in pair}
    merged_voices = [
        voices[first].with_segments(voices[first].segments + voices[second].segments)
        for first, second in pairs
    ]
    return merged_voices + [
        voice for index, voice in enumerate(voices) if index not in paired_indices
    ]


def _compute_clustering_evidence(voice: Voice) -> Evidence:
    values = voice.finalize_statistics(voice.merged_segment.chunk_normalized_statistics)
    return Evidence(values, voice.seconds, voice.merged_segment.conditions)


def _sum_seconds_by_label(voices: Sequence[Voice], labels: list[SegmentLabels]) -> Array:
    """Return each voice's speech duration with each label, shape (voice_count, label_count)."""
    label_indices = {label: index for index, label in enumerate(labels)}
    seconds = np.zeros((len(voices), len(labels)))
    for voice_index, voice in enumerate(voices):
        for segment in voice.segments:
            seconds[voice_index, label_indices[segment.labels]] += segment.seconds
    return seconds
