"""The built-in VAD, based on voicing and energy.

Anchor frames are voiced, exceed the background level, and have a changing spectrum. These three
conditions reject noise, hum and tones respectively. The speech mask is the anchors plus a hangover.
All thresholds are relative, so the result does not depend on the gain.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import ndimage

from earmark.features.frames import FrameFeatures, dilate_mask
from earmark.serialization import stored_field
from earmark.utils.arrays import Array
from earmark.vad.base import VadResult

_SPEECH_LEVEL_QUANTILE = 0.9


@dataclass(frozen=True)
class VoicingVad:
    """A VAD that needs no trained network.

    Attributes:
        background_frames: The minimum duration, in frames, of a level that counts as background.
        voiced_margin_db: The minimum level of an anchor frame above the background.
        active_margin_db: The minimum level of any speech frame above the background.
        dynamic_range_db: The maximum distance of a speech frame below the speech level, in dB.
        transient_db: Frames above the speech level + `transient_db` are transients, such as clicks.
        max_aperiodicity: The upper bound on the aperiodicity of a voiced frame.
        hangover_frames: The extension around anchors, which covers unvoiced consonants.
        tone_lag_frames: The lag at which spectra are compared to detect tones.
        max_tone_distance: The upper bound on a tone's spectral distance at `tone_lag_frames`.
        min_spectral_variation: The minimum mean distance of the anchors from their mean spectrum.
    """

    kind: ClassVar[str] = "voicing"

    background_frames: int = 151
    voiced_margin_db: float = stored_field("voiced_db", default=6.0)
    active_margin_db: float = stored_field("active_db", default=3.0)
    dynamic_range_db: float = stored_field("range_db", default=35.0)
    transient_db: float = stored_field("bang_db", default=15.0)
    max_aperiodicity: float = stored_field("aperiodicity", default=0.4)
    hangover_frames: int = stored_field("reach", default=30)
    tone_lag_frames: int = stored_field("steady_frames", default=4)
    max_tone_distance: float = stored_field("steady_change", default=0.012)
    min_spectral_variation: float = stored_field("least_variety", default=0.1)

    def detect_speech(self, features: FrameFeatures) -> VadResult:
        voiced_mask = features.aperiodicity < self.max_aperiodicity
        return VadResult(*self.expand_candidates(features, voiced_mask))

    def expand_candidates(
        self, features: FrameFeatures, candidate_mask: Array
    ) -> tuple[Array, float]:
        """Return the speech mask, anchored within `candidate_mask`, and the speech level in dB."""
        levels_db = features.levels_db
        minima_db = ndimage.minimum_filter1d(levels_db, self.background_frames)
        snr_db = levels_db - ndimage.maximum_filter1d(minima_db, self.background_frames)
        spectra = features.band_energies / 10 ** (levels_db[:, None] / 10)  # each row sums to 1
        anchor_mask = _erode_mask(
            candidate_mask & (snr_db > self.voiced_margin_db) & ~self._detect_tones(spectra)
        )
        if not anchor_mask.any() or self._is_stationary(spectra[anchor_mask]):
            return np.zeros_like(anchor_mask), 0.0

        quantile_index = int(_SPEECH_LEVEL_QUANTILE * anchor_mask.sum())
        speech_level_db = np.sort(levels_db[anchor_mask])[quantile_index]
        audible_mask = levels_db - speech_level_db > -self.dynamic_range_db
        transient_mask = levels_db - speech_level_db > self.transient_db
        speech_mask = (
            dilate_mask(anchor_mask & audible_mask, self.hangover_frames)
            & ~dilate_mask(transient_mask, self.hangover_frames)
            & audible_mask
            & (snr_db > self.active_margin_db)
        )
        return speech_mask, float(speech_level_db)

    def _detect_tones(self, spectra: Array) -> Array:
        """Return a mask of the frames in or near a run of constant spectrum."""
        lagged_spectra = spectra[np.maximum(np.arange(len(spectra)) - self.tone_lag_frames, 0)]
        constant_mask = _compute_spectral_distance(spectra, lagged_spectra) < self.max_tone_distance
        return dilate_mask(_erode_mask(constant_mask), 2 * self.tone_lag_frames)

    def _is_stationary(self, spectra: Array) -> bool:
        variation = _compute_spectral_distance(spectra, spectra.mean(axis=0)).mean()
        return bool(variation < self.min_spectral_variation)


def _compute_spectral_distance(spectra: Array, reference_spectra: Array) -> Array:
    """Return each frame's total variation distance between normalized spectra, from 0 to 1."""
    return np.abs(spectra - reference_spectra) @ np.full(spectra.shape[1], 0.5, np.float32)


def _erode_mask(mask: Array) -> Array:
    """Return a mask of the frames that are set along with both of their neighbors."""
    return np.asarray(ndimage.minimum_filter1d(mask, 3))
