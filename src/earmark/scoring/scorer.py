"""Batch scoring of voiceprints against evidence, with score normalization."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from earmark.backend.base import Backend, Voiceprint
from earmark.embedding.base import Evidence
from earmark.scoring.normalization import ScoreNormalizer
from earmark.scoring.normalization_methods import Norm
from earmark.scoring.pairs import PairIndices, compute_pair_scores, index_all_pairs
from earmark.scoring.quality_measures import QualityMeasures
from earmark.utils.arrays import Array, Columns


class TrialScorer[GalleryType = Any, ProbeSetType = Any](Protocol):
    """Scores a gallery of voiceprints against a set of test recordings.

    Building a gallery or a probe set does the work that depends on one side alone, once for all its
    trials. The `base` attribute of each is a `Gallery` or a `ProbeSet`, which other scorers of the
    same back end can reuse.
    """

    @property
    def backend(self) -> Backend: ...

    def build_gallery(
        self, voiceprints: Sequence[Voiceprint], names: Sequence[str] = ()
    ) -> GalleryType:
        """Prepare `voiceprints`. `names` excludes each speaker from their own impostor set."""

    def build_probe_set(self, evidence_list: Sequence[Evidence]) -> ProbeSetType:
        """Prepare test recordings."""

    def compute_raw_scores(
        self, gallery: GalleryType, probe_set: ProbeSetType, pairs: PairIndices
    ) -> Array:
        """Return the back end's scores of `pairs`."""

    def score_pairs(
        self,
        gallery: GalleryType,
        probe_set: ProbeSetType,
        pairs: PairIndices,
        raw_scores: Array | None = None,
    ) -> Array:
        """Return the final scores of `pairs`, reusing their `raw_scores` if given."""

    def score_matrix(self, gallery: GalleryType, probe_set: ProbeSetType) -> Array:
        """Return the final score of every voiceprint against every recording, [V, T]."""


@dataclass(frozen=True, eq=False)
class Gallery(Columns):
    """Voiceprints that are prepared for scoring, one in each row."""

    templates: Array
    moments: Array  # the Z-norm mean and standard deviation, [V, 2]
    quality: QualityMeasures

    def __len__(self) -> int:
        return len(self.templates)

    @property
    def base(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class ProbeSet:
    """Test recordings that are prepared for scoring, one in each row."""

    probes: Array
    quality: QualityMeasures
    # T-norm moments by norm and cohort level, each [T, 2], computed on first use.
    moment_cache: dict[tuple[Norm, int], Array] = field(default_factory=dict)

    @property
    def base(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class Scorer:
    """The `TrialScorer` for normalized, uncalibrated scores. It does not use speaker names."""

    normalizer: ScoreNormalizer

    @property
    def backend(self) -> Backend:
        return self.normalizer.backend

    def build_gallery(
        self, voiceprints: Sequence[Voiceprint], names: Sequence[str] = ()
    ) -> Gallery:
        templates = self.backend.compute_templates(
            np.stack([voiceprint.values for voiceprint in voiceprints])
        )
        quality = QualityMeasures.from_sides(
            voiceprints, [voiceprint.total_weight for voiceprint in voiceprints]
        )
        moments = self.normalizer.compute_template_moments(templates, quality.total_weight)
        return Gallery(templates, moments, quality)

    def renormalize_gallery(self, gallery: Gallery) -> Gallery:
        """Return a gallery that shares the templates of `gallery`, with this scorer's moments."""
        moments = self.normalizer.compute_template_moments(
            gallery.templates, gallery.quality.total_weight
        )
        return replace(gallery, moments=moments)

    def build_probe_set(self, evidence_list: Sequence[Evidence]) -> ProbeSet:
        return ProbeSet(
            self.backend.compute_probes(np.stack([evidence.values for evidence in evidence_list])),
            QualityMeasures.from_sides(evidence_list, [1] * len(evidence_list)),
        )

    def compute_raw_scores(
        self, gallery: Gallery, probe_set: ProbeSet, pairs: PairIndices
    ) -> Array:
        return compute_pair_scores(
            self.backend.compute_scores, gallery.templates, probe_set.probes, pairs
        )

    def score_pairs(
        self,
        gallery: Gallery,
        probe_set: ProbeSet,
        pairs: PairIndices,
        raw_scores: Array | None = None,
    ) -> Array:
        if raw_scores is None:
            raw_scores = self.compute_raw_scores(gallery, probe_set, pairs)
        rows, columns = pairs
        level_indices, level_positions = np.unique(
            self.normalizer.select_levels(gallery.quality.total_weight), return_inverse=True
        )
        probe_moments = np.stack(
            [self._get_probe_moments(probe_set, level) for level in level_indices.tolist()]
        )
        return self.normalizer.normalize_scores(
            raw_scores, gallery.moments[rows], probe_moments[level_positions[rows], columns]
        )

    def score_matrix(self, gallery: Gallery, probe_set: ProbeSet) -> Array:
        return self.score_pairs(
            gallery, probe_set, index_all_pairs(len(gallery), len(probe_set.probes))
        )

    def _get_probe_moments(self, probe_set: ProbeSet, level_index: int) -> Array:
        key = (self.normalizer.norm, level_index)
        if key not in probe_set.moment_cache:
            probe_set.moment_cache[key] = self.normalizer.compute_probe_moments(
                probe_set.probes, level_index
            )
        return probe_set.moment_cache[key]
