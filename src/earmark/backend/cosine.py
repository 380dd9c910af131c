"""The back end for embeddings: centering, within-speaker whitening, and cosine similarity."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from earmark.embedding.base import Evidence, Extractor
from earmark.reporting.types import Chart, Series, Table
from earmark.serialization import stored_field
from earmark.utils.arrays import Array, QuantizedMatrix, l2_normalize


class EmbeddingExtractor(Extractor, Protocol):
    """An extractor whose evidence is one vector."""

    def describe(self) -> Table: ...


@dataclass(frozen=True, eq=False)
class CosineBackend:
    """A voiceprint is the sum of its recordings' unit vectors, each weighted by its precision.

    Its norm therefore measures certainty: a recording has little effect on a voiceprint of many
    recordings, and a short recording has less effect than a long one.
    """

    kind: ClassVar[str] = "cosine"

    extractor: EmbeddingExtractor
    center: Array = stored_field("centre")  # [D]
    # The principal directions of within-speaker variation, [D, K].
    nuisance_directions: QuantizedMatrix = stored_field("nuisance")
    attenuation: Array = stored_field("removed")  # the fraction removed along each direction, [K]
    # The speech duration at which a recording has half the precision of a very long one.
    half_precision_seconds: float = stored_field("half_seconds", default=4.0)
    # The precision of a recording of unknown duration.
    default_precision: float = stored_field("unknown_precision", default=5 / 7)

    def create_prior(self) -> Array:
        return np.zeros_like(self.center)

    def adapt_values(self, voiceprint_values: Array, evidence: Evidence, weight: float) -> Array:
        precision = np.nan_to_num(
            evidence.seconds / (evidence.seconds + self.half_precision_seconds),
            nan=self.default_precision,
        )
        unit_vector = self.compute_probes(evidence.values[None])[0]
        return voiceprint_values + np.float32(weight * precision) * unit_vector

    def compute_templates(self, voiceprint_values: Array) -> Array:
        return l2_normalize(voiceprint_values)

    def compute_probes(self, evidence_values: Array) -> Array:
        directions = self.nuisance_directions.values
        centered = evidence_values - self.center
        centered -= (centered @ directions * self.attenuation) @ directions.T
        return l2_normalize(centered)

    def compute_scores(self, templates: Array, probes: Array) -> Array:
        return templates @ probes.T

    def describe(self) -> list[Table | Chart]:
        rank = len(self.attenuation)
        rows = [["dimensions", str(len(self.center))], ["directions whitened", str(rank)]]
        retained_fractions = Series("kept", np.arange(1, rank + 1), 1 - self.attenuation)
        return [
            self.extractor.describe(),
            Table("Cosine back end", [], rows),
            Chart("Within-speaker whitening", "direction", "share kept", [retained_fractions]),
        ]
