"""Extractors of Baum-Welch statistics under a universal background model (UBM).

In shapes, C is the number of components and F the number of feature dimensions.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from earmark.errors import ModelError
from earmark.frontend.mfcc import MfccFrontEnd
from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.statistics import (
    DEFAULT_BEAM,
    BaumWelchStatistics,
    compute_statistics,
    compute_statistics_per_beam,
)
from earmark.reporting.types import Table
from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class UbmExtractor:
    """A front end and its UBM. Subclasses define `accumulate_statistics`."""

    front_end: MfccFrontEnd
    ubm: DiagonalGmm
    beam: float = field(default=DEFAULT_BEAM, kw_only=True)

    def center_statistics(self, statistics: BaumWelchStatistics) -> Array:
        """Return the counts and the centered first-order statistics, as float32 [C, 1 + F].

        Column 0 is N. The others are (F - N m) / σ, for the UBM's means m and deviations σ.
        """
        centered = statistics.sums[:, : 1 + self.ubm.means.shape[1]].astype(np.float32)
        residuals = statistics.first_order - centered[:, :1] * self.ubm.means
        centered[:, 1:] = residuals / self.ubm.standard_deviations
        return centered

    def finalize_statistics(self, statistics: Array) -> Array:
        return statistics

    def import_embedding(self, embedding: Array) -> Array:
        raise ModelError(
            "this model needs audio; for embeddings, train the neural preset", about="preset"
        )

    def build_summary_table(self, title: str, *extra_rows: list[str]) -> Table:
        rows = [["front end", str(self.front_end)], ["components", str(len(self.ubm.weights))]]
        return Table(title, [], [*rows, *extra_rows])


@dataclass(frozen=True, eq=False)
class BaumWelchExtractor(UbmExtractor):
    """Evidence is the centered statistics, [C, 1 + F]."""

    evidence_format: ClassVar[str] = "baum-welch"

    def accumulate_statistics(self, frames: Array) -> Array:
        return self.center_statistics(compute_statistics(self.ubm, frames, beam=self.beam))


@dataclass(frozen=True, eq=False)
class SoftAndTop1Extractor(UbmExtractor):
    """Evidence is [2, C, 1 + F]: soft statistics for enrollment, then top-1 ones for scoring."""

    evidence_format: ClassVar[str] = "soft-and-top1"

    def accumulate_statistics(self, frames: Array) -> Array:
        beam_statistics = compute_statistics_per_beam(self.ubm, frames, [self.beam, 0])
        return np.stack([self.center_statistics(statistics) for statistics in beam_statistics])
