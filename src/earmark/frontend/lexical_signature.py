"""A signature of lexical content, which is similar for any two speakers of the same words."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

from earmark.features.cepstra import compute_cepstra
from earmark.serialization import stored_field
from earmark.utils.arrays import Array, l2_normalize


@dataclass(frozen=True)
class LexicalSignatureExtractor:
    """Pools 400 ms patches of the spectral envelope, which depend more on words than on speakers.

    Patches are softly assigned to cells, and the signature is the mean patch of each cell. It has
    no temporal order, so neither words nor audio can be recovered from it.

    Attributes:
        dct_count: The number of temporal DCT coefficients of each cepstral trajectory.
        partition_indices: The patch coefficients whose signs define the cells.
        sigmoid_slope: The sharpness of the soft assignment.
        relevance_factor: The prior count that shrinks each cell's mean toward zero.
        squared_norm_floor: The squared norm below which compression barely affects a cell.
        log_dynamic_range: The distance of the energy floor below loud speech, in natural-log
            units. The floor makes all pauses equal.
    """

    patch_frames: int = stored_field("stretch_frames", default=40)
    hop_frames: int = stored_field("hop", default=2)
    cepstrum_count: int = stored_field("cepstra", default=4)
    dct_count: int = stored_field("cosines", default=8)
    partition_indices: tuple[int, ...] = stored_field("splits", default=(1, 8, 9, 16, 17, 24))
    sigmoid_slope: float = stored_field("sharpness", default=4.0)
    relevance_factor: float = stored_field("relevance", default=2.0)
    squared_norm_floor: float = stored_field("short", default=0.3)
    log_dynamic_range: float = stored_field("depth", default=7.0)

    def compute_signature(
        self, energies: Array, speech_mask: Array, signal_energies: Array
    ) -> Array:
        """Return a unit vector. `signal_energies` is the energy of each band in loud speech."""
        floor_energies = signal_energies * np.float32(np.exp(-self.log_dynamic_range))
        patches = self._extract_patches(np.maximum(energies, floor_energies), speech_mask)
        posteriors = np.ones((len(patches), 1), np.float32)
        for gate in special.expit(self.sigmoid_slope * patches[:, self.partition_indices]).T:
            posteriors = np.hstack([posteriors * gate[:, None], posteriors * (1 - gate[:, None])])
        counts = posteriors.sum(axis=0)[:, None] + self.relevance_factor
        means = posteriors.T @ np.delete(patches, self.partition_indices, axis=1) / counts
        # Compress the norms, so that no single cell dominates.
        means /= (np.vecdot(means, means)[:, None] + self.squared_norm_floor) ** 0.25
        return l2_normalize(means.ravel())

    def _extract_patches(self, energies: Array, speech_mask: Array) -> Array:
        """Return patches of shape (patch_count, cepstrum_count * dct_count).

        They are standardized over the chunk, which removes speaker and channel effects.
        """
        center_frames = np.flatnonzero(speech_mask)[:: self.hop_frames]
        cepstra = compute_cepstra(np.log(energies), 0, self.cepstrum_count)
        cepstra = np.pad(cepstra, ((self.patch_frames // 2,) * 2, (0, 0)), "edge")
        windows = sliding_window_view(cepstra, self.patch_frames, axis=0)[center_frames]
        basis = fft.dct(np.eye(self.patch_frames, dtype=np.float32), norm="ortho")
        coefficients = windows.reshape(-1, self.patch_frames) @ basis[:, : self.dct_count]
        patches = coefficients.reshape(len(center_frames), -1)
        return (patches - patches.mean(axis=0)) / (patches.std(axis=0) + np.float32(1e-6))
