"""The extractor protocol, and the evidence that an extractor produces."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from earmark.errors import ModelError
from earmark.frontend.base import FrontEnd
from earmark.frontend.quality import Conditions
from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Evidence:
    """The representation of one voice in one recording, which is stored in place of the audio.

    Attributes:
        values: An embedding or sufficient statistics, depending on the model.
        seconds: The duration of the speech; NaN for an externally computed embedding.
    """

    values: Array
    seconds: float = math.nan
    conditions: Conditions = field(default_factory=Conditions)


class Extractor(Protocol):
    """The part of a back end that is trained without speaker labels, so its output can be cached.

    Two extractors produce interchangeable evidence if their `identity` attributes are equal or,
    without that attribute, if their fields are.
    """

    evidence_format: ClassVar[str]  # separates the cache entries of extractors with equal fields

    @property
    def front_end(self) -> FrontEnd | None:
        """The source of the feature frames, or None if embeddings are computed externally."""

    def accumulate_statistics(self, frames: Array) -> Array:
        """Return statistics of `frames` that can be summed over the segments of a recording."""

    def finalize_statistics(self, statistics: Array) -> Array:
        """Convert summed statistics to evidence values."""

    def import_embedding(self, embedding: Array) -> Array:
        """Convert an externally computed embedding to evidence values, or raise `ModelError`."""


def extract_evidence_values(extractor: Extractor, frames: Array) -> Array:
    return extractor.finalize_statistics(extractor.accumulate_statistics(frames))


def require_front_end(extractor: Extractor) -> FrontEnd:
    """Return the front end of `extractor`, or raise `ModelError` if it cannot process audio."""
    if not extractor.front_end:
        raise ModelError(
            "this model was trained on external embeddings, so it takes only embeddings, not audio"
        )
    return extractor.front_end
