"""Score normalization by an impostor cohort: the forms of equation 2 in Yin et al.

Moments are a mean and a standard deviation, along the last axis of an array.
"""

from dataclasses import dataclass

import numpy as np

from earmark.backend.base import Backend
from earmark.errors import ModelError
from earmark.scoring.cohort import Cohort, compute_moments
from earmark.scoring.normalization_methods import ADAPTIVE_NORMS, Norm
from earmark.utils.arrays import Array

_IDENTITY_MOMENTS = (0.0, 1.0)


@dataclass(frozen=True)
class ScoreNormalizer:
    """Computes the moments of each side of a trial separately, so that trials can share them."""

    backend: Backend
    cohort: Cohort
    norm: Norm

    def compute_template_moments(self, templates: Array, total_weights: Array) -> Array:
        """Return the Z-norm moments of `templates`, whose voiceprints have `total_weights`."""
        if self.cohort.is_depleted:
            raise ModelError(
                "too many speakers of this model's cohort have been deleted; migrate to another "
                "model",
                about="reenroll",
            )
        moments = np.tile(_IDENTITY_MOMENTS, (len(templates), 1))
        if self.norm == "at":
            row_mask = np.rint(total_weights) > len(self.cohort.levels)
        else:
            row_mask = np.full(len(templates), self.norm not in ("none", "t"))
        if row_mask.any():
            probes = self.cohort.probes
            scores = self.backend.compute_scores(templates[row_mask], probes.values)
            moments[row_mask] = self._compute_cohort_moments(scores, probes.speaker_indices)
        if self.norm == "at":
            # A voiceprint larger than the last level has its scores mapped to that level's scale.
            level_mean, level_std = self.cohort.levels[-1].moments.mean(axis=0)
            means, stds = moments[row_mask].T
            scales = stds / level_std
            moments[row_mask] = np.column_stack([means - level_mean * scales, scales])
        return moments

    def select_levels(self, total_weights: Array) -> Array:
        """Return the index of the cohort level for each voiceprint's total weight."""
        level_count = len(self.cohort.levels) if self.norm in ADAPTIVE_NORMS else 1
        return (np.clip(np.rint(total_weights), 1, level_count) - 1).astype(int)

    def compute_probe_moments(self, probes: Array, level_index: int) -> Array:
        """Return the T-norm moments of `probes` against one cohort level, [T, 2]."""
        if self.norm in ("none", "z"):
            return np.tile(_IDENTITY_MOMENTS, (len(probes), 1))
        level = self.cohort.levels[level_index]
        scores = self.backend.compute_scores(level.templates.values, probes)
        if self.norm in ("zt", "zat"):
            scores = _standardize_scores(scores, level.moments[:, None])
        return self._compute_cohort_moments(scores.T, level.templates.speaker_indices)

    def normalize_scores(
        self, raw_scores: Array, template_moments: Array, probe_moments: Array
    ) -> Array:
        """Apply the moments of both sides, which broadcast against `raw_scores`."""
        z_scores = _standardize_scores(raw_scores, template_moments)
        if self.norm in ("s", "as", "near"):
            return (z_scores + _standardize_scores(raw_scores, probe_moments)) / 2
        return _standardize_scores(z_scores, probe_moments)

    def _compute_cohort_moments(self, scores: Array, speaker_indices: Array) -> Array:
        """Return the moments of each row. `speaker_indices` has the speaker of each column."""
        if self.norm == "near":
            top_scores = _select_top_scores(scores, speaker_indices, self.cohort.neighbor_count)
            means = self.cohort.neighbor_weight * top_scores.mean(axis=1, dtype=np.float64)
            return np.column_stack([means, np.ones(len(means))])
        if self.norm == "as":
            top_count = max(
                round(self.cohort.top_fraction * len(speaker_indices)), self.cohort.min_top_count
            )
            scores = _select_top_scores(scores, speaker_indices, top_count)
        return compute_moments(scores)


def _select_top_scores(scores: Array, speaker_indices: Array, top_count: int) -> Array:
    """Return each row's highest scores, excluding its nearest speaker, who may be the target."""
    top_count = min(top_count, len(speaker_indices) - int(np.bincount(speaker_indices).max()))
    nearest_speakers = speaker_indices[scores.argmax(axis=1)]
    masked_scores = np.where(speaker_indices == nearest_speakers[:, None], -np.inf, scores)
    return np.partition(masked_scores, -top_count, axis=1)[:, -top_count:]


def _standardize_scores(scores: Array, moments: Array) -> Array:
    return (scores - moments[..., 0]) / moments[..., 1]
