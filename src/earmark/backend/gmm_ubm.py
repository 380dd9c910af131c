"""The GMM-UBM back end (Pelecanos et al., section 4).

In each component, features are standardized by the UBM, z = (x - μ̄) / σ, and so is the speaker's
mean, which becomes the offset δ. The frame score of equation 1 is then Λ = z · δ - |δ|² / 2.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earmark.backend.secondary_classifier import SecondaryClassifier
from earmark.backend.secondary_classifier_charts import describe_classifier
from earmark.embedding.base import Evidence
from earmark.embedding.ubm import SoftAndTop1Extractor
from earmark.reporting.types import Chart, Table
from earmark.serialization import stored_field
from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class GmmUbmBackend:
    """A voiceprint is the weighted sum of its recordings' soft statistics, [C, 1 + F]."""

    kind: ClassVar[str] = "gmm-ubm"

    extractor: SoftAndTop1Extractor
    relevance_factor: float = stored_field("relevance")
    secondary_classifier: SecondaryClassifier | None = stored_field("mapping", default=None)

    def create_prior(self) -> Array:
        component_count, dimension_count = self.extractor.ubm.means.shape
        return np.zeros((component_count, 1 + dimension_count), np.float32)

    def adapt_values(self, voiceprint_values: Array, evidence: Evidence, weight: float) -> Array:
        return voiceprint_values + weight * evidence.values[0]

    def compute_mean_offsets(self, voiceprint_values: Array) -> Array:
        """Return δ, [..., C, F], from one iteration of mean-only MAP adaptation."""
        return voiceprint_values[..., 1:] / (voiceprint_values[..., :1] + self.relevance_factor)

    def compute_templates(self, voiceprint_values: Array) -> Array:
        """Return each component's intercept and slopes in equation 1, composed with equation 4."""
        offsets = self.compute_mean_offsets(voiceprint_values)
        coefficients = np.empty_like(voiceprint_values)
        coefficients[..., 0] = -0.5 * np.einsum("vcf,vcf->vc", offsets, offsets)
        coefficients[..., 1:] = offsets
        if self.secondary_classifier:
            scale, shift = self.secondary_classifier.get_scale_and_shift(voiceprint_values[..., 0])
            coefficients *= scale[..., None].astype(np.float32)
            coefficients[..., 0] += shift
        return coefficients.reshape(len(coefficients), -1)

    def compute_probes(self, evidence_values: Array) -> Array:
        """Return the top-1 statistics, divided by the frame count."""
        top1_statistics = evidence_values[:, 1]
        frame_counts = top1_statistics[..., 0].sum(axis=1, keepdims=True)
        return top1_statistics.reshape(len(top1_statistics), -1) / frame_counts

    def compute_scores(self, templates: Array, probes: Array) -> Array:
        """Return the mean of Λ over frames. Λ is linear in z, so the statistics are sufficient."""
        return templates @ probes.T

    def describe(self) -> list[Table | Chart]:
        classifier = self.secondary_classifier
        summary = self.extractor.build_summary_table(
            "GMM-UBM engine",
            ["relevance factor", f"{self.relevance_factor:g}"],
            ["mapping", classifier.method if classifier else "none"],
        )
        return [summary, *(describe_classifier(classifier) if classifier else [])]
