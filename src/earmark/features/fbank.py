"""A log-mel filter bank that follows Kaldi's conventions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import fft

from earmark.serialization import stored_field
from earmark.utils.arrays import Array
from earmark.utils.jit import compile_kernel

FRAMES_PER_SECOND = 100
_FRAME_SECONDS = 0.025
_PREEMPHASIS = np.float32(0.97)
_ENERGY_FLOOR = np.finfo(np.float32).eps
_BLOCK_SAMPLES = 1 << 16  # a block's frames and spectra fit in the L2 cache


@dataclass(frozen=True)
class FilterBank:
    """Triangular mel filters on complete 25 ms frames every 10 ms, without dither."""

    sample_rate: int = stored_field("rate")
    band_count: int = stored_field("bands")
    low_hz: float = stored_field("low")
    high_hz: float = stored_field("high")
    window: Literal["hamming", "povey"] = "hamming"

    def compute_energies(self, samples: Array) -> Array:
        """Return the band energies of float32 `samples`, shape (frame_count, band_count)."""
        window = self._window_weights
        hop_length = self.sample_rate // FRAMES_PER_SECOND
        fft_size = 2 * len(self._mel_filters)
        frame_count = max(0, 1 + (len(samples) - len(window)) // hop_length)
        energies = np.empty((frame_count, self.band_count), np.float32)
        frames_per_block = _BLOCK_SAMPLES // fft_size
        frames = np.zeros((min(frames_per_block, frame_count), fft_size), np.float32)
        power = np.empty((len(frames), fft_size // 2), np.float32)
        for start in range(0, frame_count, frames_per_block):
            row_count = min(frames_per_block, frame_count - start)
            _extract_frames(samples[start * hop_length :], hop_length, window, frames[:row_count])
            _compute_power(fft.rfft(frames[:row_count]).view(np.float32), power[:row_count])
            np.matmul(power[:row_count], self._mel_filters, out=energies[start : start + row_count])
        return energies

    def compute_log_energies(self, samples: Array) -> Array:
        """Return Kaldi's `fbank` features, shape (frame_count, band_count)."""
        energies = self.compute_energies(samples)
        return np.log(np.maximum(energies, _ENERGY_FLOOR, out=energies), out=energies)

    @cached_property
    def _window_weights(self) -> Array:
        length = int(self.sample_rate * _FRAME_SECONDS)
        weights = np.hamming(length) if self.window == "hamming" else np.hanning(length) ** 0.85
        return weights.astype(np.float32)

    @cached_property
    def _mel_filters(self) -> Array:
        """The filter weights, shape (fft_size / 2, band_count). The Nyquist bin is omitted."""
        fft_size = 1 << (len(self._window_weights) - 1).bit_length()
        bin_mels = _convert_hz_to_mel(np.arange(fft_size // 2) * self.sample_rate / fft_size)
        low_mel, high_mel = _convert_hz_to_mel(np.array([self.low_hz, self.high_hz]))
        edge_mels, mel_step = np.linspace(low_mel, high_mel, self.band_count + 2, retstep=True)
        weights = 1 - np.abs(bin_mels[:, None] - edge_mels[1:-1]) / mel_step
        return np.maximum(0, weights).astype(np.float32)


def _convert_hz_to_mel(frequencies_hz: Array) -> Array:
    return 1127 * np.log1p(frequencies_hz / 700)


@compile_kernel
def _extract_frames(samples: Array, hop_length: int, window: Array, frames: Array) -> None:
    """Fill `frames` with frames of `samples` after DC removal, pre-emphasis and windowing."""
    length = len(window)
    dc_gain = np.float32(1) - _PREEMPHASIS
    for row in range(len(frames)):
        frame = samples[row * hop_length : row * hop_length + length]
        total = np.float32(0)
        for index in range(length):
            total += frame[index]
        dc_offset = total / np.float32(length) * dc_gain
        frames[row, 0] = (frame[0] * dc_gain - dc_offset) * window[0]
        for index in range(length - 1):
            emphasized = frame[index + 1] - _PREEMPHASIS * frame[index] - dc_offset
            frames[row, index + 1] = emphasized * window[index + 1]


@compile_kernel
def _compute_power(spectra: Array, power: Array) -> None:
    """Fill `power` from `spectra`, in which real and imaginary parts are interleaved."""
    for row in range(len(power)):
        for bin_index in range(power.shape[1]):
            real = spectra[row, 2 * bin_index]
            imaginary = spectra[row, 2 * bin_index + 1]
            power[row, bin_index] = real * real + imaginary * imaginary
