"""The energy and pitch of every 10 ms frame of one channel, before voice activity detection."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import soxr
from scipy import fft, ndimage

from earmark.features.fbank import FilterBank
from earmark.features.pitch import track_pitch
from earmark.utils.arrays import Array

NARROWBAND_SAMPLE_RATE = 8000
_FILTER_BANK = FilterBank(NARROWBAND_SAMPLE_RATE, band_count=16, low_hz=100, high_hz=3800)
# Undo the pre-emphasis, with which high-frequency noise would dominate the level.
_DEEMPHASIS_WEIGHTS = np.geomspace(1, 0.01, _FILTER_BANK.band_count, dtype=np.float32)
_HUM_TRANSITION_BAND_HZ = (65, 80)  # the high-pass filter's stopband and passband edges
_HUM_ANALYSIS_SAMPLE_RATE = 500


@dataclass(frozen=True, eq=False)
class FrameFeatures:
    """Peak-normalized mono samples, and their features per frame."""

    samples: Array
    sample_rate: int
    narrowband_samples: Array  # `samples` resampled to NARROWBAND_SAMPLE_RATE
    band_energies: Array  # shape (frame_count, band_count)
    levels_db: Array
    pitch_hz: Array
    aperiodicity: Array  # 0 for a periodic frame, 1 for noise
    peak_amplitude: float  # the divisor of the peak normalization

    @classmethod
    def from_samples(cls, samples: Array, sample_rate: int, max_hum_fraction: float) -> Self:
        """Analyze mono float32 `samples`, after removing DC and hum and normalizing them in place.

        Hum is removed only if it has more than `max_hum_fraction` of the total energy.
        """
        peak_amplitude = 1.0
        if len(samples):
            samples -= samples.mean()
            peak_amplitude = max(float(samples.max()), -float(samples.min()), 1e-30)
            samples /= peak_amplitude
            _remove_hum(samples, sample_rate, max_hum_fraction)
        narrowband_samples = (
            samples
            if sample_rate == NARROWBAND_SAMPLE_RATE
            else soxr.resample(samples, sample_rate, NARROWBAND_SAMPLE_RATE)
        )
        # The resampler can round the length up, which must not add a frame.
        sample_count = len(samples) * NARROWBAND_SAMPLE_RATE // sample_rate
        band_energies = (
            _FILTER_BANK.compute_energies(narrowband_samples[:sample_count]) * _DEEMPHASIS_WEIGHTS
        )
        frame_energies = band_energies @ np.ones(_FILTER_BANK.band_count, np.float32)
        pitch_hz, aperiodicity = track_pitch(narrowband_samples, len(frame_energies))
        return cls(
            samples=samples,
            sample_rate=sample_rate,
            narrowband_samples=narrowband_samples,
            band_energies=band_energies,
            levels_db=10 * np.log10(frame_energies + np.float32(1e-20)),
            pitch_hz=pitch_hz,
            aperiodicity=aperiodicity,
            peak_amplitude=peak_amplitude,
        )


def dilate_mask(mask: Array, radius_frames: int) -> Array:
    """Return the mask of frames that are within `radius_frames` of a frame in `mask`."""
    return ndimage.maximum_filter1d(mask, 2 * radius_frames + 1)


def _remove_hum(samples: Array, sample_rate: int, max_hum_fraction: float) -> None:
    """High-pass `samples` in place if hum below the voice range could mask the pitch."""
    decimation_factor = sample_rate // _HUM_ANALYSIS_SAMPLE_RATE
    sample_groups = samples[: len(samples) // decimation_factor * decimation_factor].reshape(
        -1, decimation_factor
    )
    decimated_samples = sample_groups @ np.full(
        decimation_factor, 1 / decimation_factor, np.float32
    )
    if len(decimated_samples) < _HUM_ANALYSIS_SAMPLE_RATE // 4:
        return
    fft_size = fft.next_fast_len(len(decimated_samples), real=True)
    hum_bin_count = fft_size * _HUM_TRANSITION_BAND_HZ[0] // _HUM_ANALYSIS_SAMPLE_RATE
    hum_spectrum = fft.rfft(decimated_samples, fft_size)[:hum_bin_count]
    hum_energy = 2 * decimation_factor * np.vdot(hum_spectrum, hum_spectrum).real / fft_size
    if hum_energy > max_hum_fraction * (samples @ samples):
        fft_size = fft.next_fast_len(len(samples) + sample_rate, real=True)
        gains = np.interp(fft.rfftfreq(fft_size, 1 / sample_rate), _HUM_TRANSITION_BAND_HZ, [0, 1])
        spectrum = fft.rfft(samples, fft_size) * gains.astype(np.float32)
        samples[:] = fft.irfft(spectrum, fft_size)[: len(samples)]
