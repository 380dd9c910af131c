"""Discriminate music, including singing, from speech by logistic regression.

Speech has energy dips between syllables and a gliding pitch. Music has shallower dips, sustained
notes, and partials at constant frequencies.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.features.frames import NARROWBAND_SAMPLE_RATE, FrameFeatures, dilate_mask
from earmark.serialization import stored_field
from earmark.utils.arrays import Array, l2_normalize

_HOP_FRAMES = 4  # the hop between consecutive spectra, and the lag at which pitches are compared
_FFT_SIZE = 512  # 64 ms
_FFT_BINS = slice(6, 192)  # 100 to 3000 Hz
_SYLLABLE_FRAMES = 5
_PHRASE_FRAMES = 50
_WINDOW_FRAMES = 300


@dataclass(frozen=True)
class MusicDetector:
    """A linear classifier on `summarize_music_features`.

    It is fitted by `experiments/music_detection.py`.
    """

    bias: float = stored_field("offset", default=15.6)
    weights: tuple[float, ...] = (-10.7, 14.2, -22.0, 18.7, -33.3, 33.3)

    def compute_log_odds(self, feature_sums: Array) -> Array:
        """Return the log odds of music, given sums of rows of `compute_music_features`."""
        return summarize_music_features(feature_sums) @ self.weights + self.bias

    def detect_music(self, music_features: Array) -> Array:
        """Return a mask of the frames within any window that is classified as music."""
        log_odds = self.compute_log_odds(_compute_moving_average(music_features, _WINDOW_FRAMES))
        return dilate_mask(log_odds > 0, _WINDOW_FRAMES // 2)


def compute_music_features(features: FrameFeatures) -> Array:
    """Return additive features of shape (frame_count, 7). The first column counts frames."""
    frame_count = len(features.levels_db)
    floor_db = ndimage.maximum_filter1d(features.levels_db, _WINDOW_FRAMES) - 40
    levels_db = np.maximum(features.levels_db, floor_db)
    syllable_levels_db = _compute_moving_average(levels_db, _SYLLABLE_FRAMES)
    modulation_db = syllable_levels_db - _compute_moving_average(levels_db, _PHRASE_FRAMES)
    lagged_indices = np.maximum(np.arange(frame_count) - _HOP_FRAMES, 0)
    voiced_mask = np.maximum(features.aperiodicity, features.aperiodicity[lagged_indices]) < 0.3
    log_pitch_change = np.abs(np.log(features.pitch_hz / features.pitch_hz[lagged_indices]))
    persistence = _compute_partial_persistence(features.narrowband_samples, frame_count)
    return np.column_stack(
        [
            np.ones(frame_count),
            modulation_db**2,
            voiced_mask,
            voiced_mask & (log_pitch_change < 0.008),  # sustained pitch
            voiced_mask & (log_pitch_change > 0.015) & (log_pitch_change < 0.15),  # gliding pitch
            persistence * (modulation_db < 0),  # persistence in energy dips
            persistence * (features.aperiodicity > 0.4),  # persistence in unvoiced frames
        ]
    )


def summarize_music_features(feature_sums: Array) -> Array:
    """Convert sums of frame features, shape (..., 7), to the classifier's inputs, (..., 6)."""
    frame_counts, *column_sums = np.moveaxis(feature_sums, -1, 0)
    means = [column_sum / frame_counts for column_sum in column_sums]
    modulation_power, voiced_fraction, sustained_fraction, gliding_fraction, *persistences = means
    return np.stack(
        [
            np.log(modulation_power + 1) / 2,
            sustained_fraction / (voiced_fraction + 0.05),
            gliding_fraction / (voiced_fraction + 0.05),
            gliding_fraction,
            *persistences,
        ],
        axis=-1,
    )


def _compute_moving_average(values: Array, window_size: int, axis: int = 0) -> Array:
    return np.asarray(ndimage.uniform_filter1d(values, window_size, axis))


def _compute_partial_persistence(samples: Array, frame_count: int) -> Array:
    """Return each frame's cosine similarity between spectral fine structures 80 ms apart."""
    hop_samples = _HOP_FRAMES * NARROWBAND_SAMPLE_RATE // FRAMES_PER_SECOND
    padded_samples = np.pad(samples, (0, _FFT_SIZE + 2 * hop_samples))
    windows = sliding_window_view(padded_samples, _FFT_SIZE)[::hop_samples]
    spectra = np.abs(fft.rfft(windows * np.hanning(_FFT_SIZE).astype(np.float32))[:, _FFT_BINS])
    log_spectra = np.log(spectra + (1e-3 * spectra.mean() + np.float32(1e-20)))
    partials = log_spectra - _compute_moving_average(log_spectra, 11, axis=1)
    # Subtracting the long-term mean removes the partials of a constant hum.
    partials = l2_normalize(
        partials - _compute_moving_average(partials, _WINDOW_FRAMES // _HOP_FRAMES)
    )
    similarities = np.pad(np.vecdot(partials[2:], partials[:-2]), (1, 0), "edge")
    return np.repeat(similarities, _HOP_FRAMES)[:frame_count]
