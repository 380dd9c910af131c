"""Assign overlapped speech to the speaker who dominates it, such as a command over a television."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from earmark.utils.arrays import Array

_LEVEL_QUANTILE = 0.75


@dataclass(frozen=True)
class OverlapResolver:
    """Finds the dominant speaker, if there is one, of each overlapping pair in a window.

    Attributes:
        min_frames: The minimum speech frame count of an overlap, and of any level measurement.
        dominance_db: A speaker whose solo speech is this far below an overlap cannot dominate it.
        min_posterior_ratio: If the levels exclude neither speaker, the dominant one is the one
            whose single-speaker posterior is this many times the other's.
        max_ambiguous_fraction: An overlap with this fraction of the window's speech goes to the
            likelier speaker at any posterior ratio, because too little speech would remain.
        min_overlap_fraction: The minimum fraction of the dominant speaker's speech that is in the
            overlap. A smaller overlap adds little evidence, so it is not worth a wrong assignment.
    """

    min_frames: int = 40
    dominance_db: float = 6.0
    min_posterior_ratio: float = 3.0
    max_ambiguous_fraction: float = 0.75
    min_overlap_fraction: float = 0.4

    def find_dominant_speakers(
        self, activity: Array, solo_posteriors: Array, levels_db: Array, speech_mask: Array
    ) -> Array:
        """Return a mask of the overlapped frames that each speaker dominates.

        Args:
            activity: The speakers' activity, shape (frame_count, speaker_count).
            solo_posteriors: The probability that each speaker talks alone, of the same shape.
            levels_db: The level of each frame.
            speech_mask: The speech frames, including overlap.

        Returns:
            Shape (frame_count, speaker_count + 1). The last column is for an overlap that is too
            loud for both of its speakers, who are then two labels of the background.
        """
        speaker_count = activity.shape[1]
        speech_activity = activity & speech_mask[:, None]
        solo_mask = activity.sum(axis=1) == 1
        dominance = np.zeros((len(activity), speaker_count + 1), bool)
        for pair in combinations(range(speaker_count), 2):
            overlap_mask = speech_activity[:, pair].all(axis=1)
            overlap_frame_count = overlap_mask.sum()
            if overlap_frame_count < self.min_frames:
                continue
            min_level_db = self._measure_level(levels_db[overlap_mask]) - self.dominance_db
            candidates = [
                speaker
                for speaker in pair
                if self._measure_level(levels_db[speech_activity[:, speaker] & solo_mask])
                >= min_level_db
            ]
            posterior_sums = solo_posteriors[overlap_mask].sum(axis=0)
            speaker = max(
                candidates, key=lambda index: posterior_sums[index], default=speaker_count
            )
            if candidates:
                speaker_frame_count = speech_activity[:, speaker].sum()
                if overlap_frame_count < self.min_overlap_fraction * speaker_frame_count:
                    continue
            if (
                len(candidates) == 2
                and posterior_sums[speaker]
                < self.min_posterior_ratio * min(posterior_sums[candidates])
                and overlap_frame_count < self.max_ambiguous_fraction * speech_mask.sum()
            ):
                continue
            dominance[:, speaker] |= activity[:, pair].all(axis=1)
        return dominance

    def _measure_level(self, levels_db: Array) -> float:
        """Return inf for under `min_frames`, as a speaker without solo speech may be loud."""
        if len(levels_db) < self.min_frames:
            return math.inf
        return float(np.quantile(levels_db, _LEVEL_QUANTILE))
