"""A neural VAD on pyannote's segmentation network, which also labels local speakers."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
import soxr

from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.features.frames import FrameFeatures, dilate_mask
from earmark.segmentation.overlap import OverlapResolver
from earmark.serialization import stored_field
from earmark.utils.arrays import Array
from earmark.utils.concurrency import parallel_map
from earmark.utils.onnx import OnnxNetwork
from earmark.vad.base import LocalSpeaker, VadResult
from earmark.vad.voicing import VoicingVad

_SAMPLE_RATE = 16000
_HOP_SAMPLES = _SAMPLE_RATE // FRAMES_PER_SECOND
_NETWORK_HOP_SAMPLES = 270
_RECEPTIVE_FIELD_SAMPLES = 991
# The active speakers in each of the network's powerset classes. Class 0 is non-speech.
_POWERSET_CLASSES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool
)
_SOLO_CLASSES = slice(1, 4)


@dataclass(frozen=True, eq=False)
class Segmenter(OnnxNetwork):
    """The network detects speaker activity, and `energy_vad` selects the speech frames within it.

    Overlapped speech is excluded from the speech mask, unless one speaker dominates it.
    """

    kind: ClassVar[str] = "segmenter"

    energy_vad: VoicingVad = stored_field("levels", default_factory=VoicingVad)
    window_frames: int = 1000  # the window length in training
    # The maximum distance of a speech frame from detected speaker activity.
    margin_frames: int = stored_field("margin", default=10)
    overlap_resolver: OverlapResolver = field(default_factory=OverlapResolver)

    def detect_speech(self, features: FrameFeatures) -> VadResult:
        frame_count = len(features.levels_db)
        if not frame_count:
            return VadResult(np.zeros(0, bool))
        samples = soxr.resample(features.samples, features.sample_rate, _SAMPLE_RATE)
        window_count = math.ceil(frame_count / self.window_frames)
        windows = np.array_split(np.arange(frame_count), window_count)
        posteriors = np.concatenate(
            parallel_map(partial(self._compute_posteriors, samples), windows)
        )
        activity = _POWERSET_CLASSES[posteriors.argmax(axis=1)]
        speaker_counts = activity.sum(axis=1)
        speech_mask, level_db = self.energy_vad.expand_candidates(features, speaker_counts > 0)
        speech_mask &= dilate_mask(speaker_counts > 0, self.margin_frames)
        local_speakers: list[LocalSpeaker] = []
        for window in windows:
            dominance = self.overlap_resolver.find_dominant_speakers(
                activity[window],
                posteriors[window, _SOLO_CLASSES],
                features.levels_db[window],
                speech_mask[window],
            )
            resolved_mask = dominance.any(axis=1)
            speech_mask[window] &= resolved_mask | (speaker_counts[window] < 2)
            window_activity = np.pad(activity[window], ((0, 0), (0, 1))) | dominance
            padding = window[0], frame_count - 1 - window[-1]
            local_speakers += [
                LocalSpeaker(
                    int(window[0]),
                    np.pad(activity_mask, padding),
                    np.pad(resolved_mask & ~dominance_mask, padding),
                )
                for activity_mask, dominance_mask in zip(
                    window_activity.T, dominance.T, strict=True
                )
                if activity_mask.any()
            ]
        return VadResult(speech_mask, level_db, tuple(local_speakers))

    def _compute_posteriors(self, samples: Array, frame_indices: Array) -> Array:
        """Return the posteriors of the powerset classes in a window, shape (frame_count, 7)."""
        samples = samples[frame_indices[0] * _HOP_SAMPLES : (frame_indices[-1] + 3) * _HOP_SAMPLES]
        samples = np.pad(samples, (0, max(_SAMPLE_RATE // 2 - len(samples), 0)))
        posteriors = np.exp(self.run(samples[None, None])[0])
        # Speech is spread over six classes, so non-speech must exceed their sum to be selected.
        posteriors[:, 0] = np.where(posteriors[:, 0] > 0.5, 1, 0)
        frame_centers = (np.arange(len(frame_indices)) + 1) * _HOP_SAMPLES
        output_positions = (frame_centers - _RECEPTIVE_FIELD_SAMPLES / 2) / _NETWORK_HOP_SAMPLES
        return np.take(posteriors, np.rint(output_positions).astype(int), axis=0, mode="clip")
