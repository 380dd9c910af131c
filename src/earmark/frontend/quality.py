"""Speaker-independent quality measures of a recording: SNR, bandwidth and phrase length."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.features.frames import dilate_mask
from earmark.frontend.lexical_signature import LexicalSignatureExtractor
from earmark.serialization import stored_field
from earmark.utils.arrays import Array
from earmark.vad.base import Speech


@dataclass(frozen=True, eq=False)
class Conditions:
    """The quality measures of a recording. The defaults mean unmeasured, and incur no penalty.

    Attributes:
        snr_db: The level of speech above its pauses, averaged over bands.
        wideband_score: A score from 0 for the telephone band to 1 for wideband speech.
        phrase_seconds: The mean duration of speech between pauses.
        lexical_signature: The output of `LexicalSignatureExtractor`, or empty.
    """

    snr_db: float = stored_field("clarity", default=40.0)
    wideband_score: float = stored_field("wideband", default=math.nan)
    phrase_seconds: float = 3.0
    lexical_signature: Array = stored_field(
        "words", default_factory=lambda: np.empty(0, np.float32)
    )

    def interpolate(self, other: Conditions, weight: float) -> Conditions:
        """Return the weighted mean of each measure, in which `other` has `weight`, from 0 to 1."""
        if weight == 1:
            return other
        return Conditions(
            **{
                name: value + weight * (getattr(other, name) - value)
                for name, value in vars(self).items()
            }
        )


@dataclass(frozen=True)
class QualityEstimator:
    """Estimates the `Conditions` of a chunk.

    Attributes:
        signal_quantile: The quantile of a band's energy in speech that is its signal level.
        noise_quantile: The quantile of a band's energy in speech and pauses that is its noise
            level.
        pause_frames: The maximum distance from speech at which non-speech counts as a pause.
        max_snr_db: The upper bound to which the SNR of each band is clipped.
        phrase_gap_frames: The minimum gap that ends a phrase.
        low_band_hz: The telephone band.
        high_band_hz: The band whose dynamic range indicates wideband speech.
        max_bandwidth_frames: The maximum number of frames from which the bandwidth is estimated.
        high_band_floor_db: The distance of the high band's power floor below the low band's power.
        high_band_range_db: The high band's dynamic ranges that give wideband scores of 0 (constant
            noise) and 1 (modulated by speech).
    """

    signature_extractor: LexicalSignatureExtractor | None = stored_field("sketcher", default=None)
    signal_quantile: float = stored_field("loud", default=0.8)
    noise_quantile: float = stored_field("quiet", default=0.05)
    pause_frames: int = 20
    max_snr_db: float = stored_field("clear_db", default=45.0)
    phrase_gap_frames: int = stored_field("gap_frames", default=12)
    low_band_hz: tuple[float, ...] = stored_field("voice_hz", default=(300, 3400))
    high_band_hz: tuple[float, ...] = stored_field("treble_hz", default=(4500, 7000))
    max_bandwidth_frames: int = stored_field("treble_frames", default=200)
    high_band_floor_db: float = stored_field("treble_floor_db", default=60.0)
    high_band_range_db: tuple[float, ...] = stored_field("treble_swing_db", default=(6.0, 18.0))

    def estimate_conditions(self, speech: Speech) -> Conditions:
        energies = speech.frame_features.band_energies
        context_mask = dilate_mask(speech.speech_mask, self.pause_frames)
        signal_energies = _compute_band_quantile(energies[speech.speech_mask], self.signal_quantile)
        noise_energies = _compute_band_quantile(energies[context_mask], self.noise_quantile)
        band_snr_db = 10 * np.log10(signal_energies / noise_energies)
        extractor = self.signature_extractor
        return Conditions(
            snr_db=float(band_snr_db.clip(0, self.max_snr_db).mean()),
            wideband_score=self._estimate_wideband_score(speech, np.flatnonzero(context_mask)),
            phrase_seconds=self._estimate_phrase_seconds(speech.speech_mask),
            lexical_signature=(
                extractor.compute_signature(energies, speech.speech_mask, signal_energies)
                if extractor
                else np.empty(0, np.float32)
            ),
        )

    def _estimate_wideband_score(self, speech: Speech, frame_indices: Array) -> float:
        """Detect speech above 4 kHz. The sample rate does not imply it, as calls are resampled."""
        sample_rate = speech.frame_features.sample_rate
        if sample_rate < 2 * self.high_band_hz[1]:
            return 0.0
        hop_samples = sample_rate // FRAMES_PER_SECOND
        frame_indices = frame_indices[:: math.ceil(len(frame_indices) / self.max_bandwidth_frames)]
        frames = sliding_window_view(speech.samples, 2 * hop_samples)[frame_indices * hop_samples]
        power = np.abs(fft.rfft(frames * np.blackman(2 * hop_samples).astype(np.float32))) ** 2
        frequencies_hz = fft.rfftfreq(2 * hop_samples, 1 / sample_rate)
        low_band_power, high_band_power = (
            power[:, (min_hz < frequencies_hz) & (frequencies_hz < max_hz)].sum(axis=1)
            for min_hz, max_hz in (self.low_band_hz, self.high_band_hz)
        )
        signal_power = np.quantile(low_band_power, self.signal_quantile)
        floor_power = signal_power * 10 ** (-self.high_band_floor_db / 10) + 1e-20
        min_db, max_db = 10 * np.log10(np.quantile(high_band_power, [0.1, 0.95]) + floor_power)
        return float(np.interp(max_db - min_db, self.high_band_range_db, [0, 1]))

    def _estimate_phrase_seconds(self, speech_mask: Array) -> float:
        """Return the mean phrase duration, with each phrase weighted by its duration."""
        phrase_mask = ndimage.binary_closing(
            np.pad(speech_mask, self.phrase_gap_frames), np.ones(self.phrase_gap_frames)
        )
        frame_counts = np.bincount(ndimage.label(phrase_mask)[0])[1:]
        return float(frame_counts @ frame_counts / frame_counts.sum()) / FRAMES_PER_SECOND


def _compute_band_quantile(energies: Array, quantile: float) -> Array:
    """Return a quantile of each band of `energies`, shape (frame_count, band_count)."""
    return np.sort(energies.T.copy())[:, int(quantile * len(energies))] + np.float32(1e-20)
