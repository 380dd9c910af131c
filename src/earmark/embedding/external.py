"""The extractor for embeddings that are computed outside earmark."""

from dataclasses import dataclass
from typing import ClassVar

from earmark.errors import ModelError
from earmark.reporting.types import Table
from earmark.serialization import stored_field
from earmark.utils.arrays import Array, l2_normalize


@dataclass(frozen=True, eq=False)
class ExternalEmbeddingExtractor:
    """Validates and length-normalizes precomputed embeddings. It has no front end."""

    kind: ClassVar[str] = "brought"
    evidence_format: ClassVar[str] = "external-embedding"
    front_end: ClassVar[None] = None

    dimension_count: int = stored_field("dimensions")

    def accumulate_statistics(self, frames: Array) -> Array:
        return frames.sum(axis=0)

    def finalize_statistics(self, statistics: Array) -> Array:
        return l2_normalize(statistics)

    def import_embedding(self, embedding: Array) -> Array:
        if len(embedding) != self.dimension_count:
            raise ModelError(
                f"the embedding has {len(embedding)} dimensions; expected {self.dimension_count} "
                "for this model"
            )
        return l2_normalize(embedding)

    def describe(self) -> Table:
        return Table(
            "Embeddings brought by the user", [], [["dimensions", str(self.dimension_count)]]
        )
