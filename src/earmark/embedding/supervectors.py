"""The GMM supervector extractor: a recording's MAP-adapted mean offsets, concatenated."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earmark.embedding.ubm import UbmExtractor
from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.statistics import compute_statistics
from earmark.reporting.types import Table
from earmark.serialization import stored_field
from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class SupervectorExtractor(UbmExtractor):
    """Evidence is a supervector of C x F values."""

    kind: ClassVar[str] = "supervectors"
    evidence_format: ClassVar[str] = "supervector"

    # The UBM at a higher temperature: softer posteriors give statistics with less variance.
    alignment_gmm: DiagonalGmm = stored_field("aligner")
    relevance_factor: float = stored_field("relevance")
    weight_power: float = 0.3  # the exponent of each component's relative UBM weight
    # The squared norm below which compression barely affects a mean offset.
    squared_norm_offset: float = stored_field("short", default=0.5)

    def accumulate_statistics(self, frames: Array) -> Array:
        statistics = compute_statistics(self.alignment_gmm, frames, beam=self.beam)
        return self.center_statistics(statistics)

    def finalize_statistics(self, statistics: Array) -> Array:
        offsets = statistics[:, 1:] / (statistics[:, :1] + self.relevance_factor)
        # Divide each offset by the square root of its norm, so that no component dominates a score.
        squared_norms = np.einsum("cf,cf->c", offsets, offsets) + self.squared_norm_offset
        scales = (self.ubm.weights * len(statistics)) ** self.weight_power / squared_norms**0.25
        return np.ravel(offsets * scales[:, None].astype(np.float32))

    def describe(self) -> Table:
        return self.build_summary_table(
            "GMM supervectors", ["relevance factor", f"{self.relevance_factor:g}"]
        )
