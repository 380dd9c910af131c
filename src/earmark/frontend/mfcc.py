"""The MFCC front ends of the GMM-based presets."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from earmark.features.cepstra import append_deltas, compute_cepstra, warp_features
from earmark.features.fbank import FilterBank
from earmark.frontend.lexical_signature import LexicalSignatureExtractor
from earmark.frontend.preprocessing import Preprocessor
from earmark.frontend.quality import QualityEstimator
from earmark.serialization import stored_field
from earmark.utils.arrays import Array
from earmark.vad.base import Speech


@dataclass(frozen=True)
class MfccFrontEnd:
    """Mel-frequency cepstral coefficients and their deltas.

    Attributes:
        coefficient_counts: The number of static coefficients, of deltas, of double deltas, etc.
        first_coefficient: The index of the first cepstral coefficient; 0 includes c0.
        warped_features: The coefficients to which feature warping is applied.
        mean_subtraction_weight: The fraction of the cepstral mean that is subtracted.
    """

    uses_chunk_statistics: ClassVar[bool] = True

    filter_bank: FilterBank = stored_field("bank")
    coefficient_counts: tuple[int, ...] = stored_field("widths")
    first_coefficient: int = stored_field("first")
    warped_features: Literal["all", "static", "none"] = stored_field("warping")
    mean_subtraction_weight: float = stored_field("mean_removed", default=0.0)
    preprocessor: Preprocessor = stored_field("analyser", default_factory=Preprocessor)

    @property
    def rate(self) -> int:
        return self.filter_bank.sample_rate

    def compute_features(self, speech: Speech) -> Array:
        static_count = self.coefficient_counts[0]
        log_energies = self.filter_bank.compute_log_energies(speech.samples)
        cepstra = compute_cepstra(log_energies, self.first_coefficient, static_count)
        speech_indices = np.flatnonzero(speech.speech_mask)
        if self.warped_features == "static":
            return append_deltas(warp_features(cepstra[speech_indices]), self.coefficient_counts)
        features = append_deltas(cepstra[: len(speech.speech_mask)], self.coefficient_counts)
        features = features[speech_indices]
        if self.mean_subtraction_weight:
            cepstral_mean = cepstra[speech_indices].mean(axis=0)
            features[:, :static_count] -= self.mean_subtraction_weight * cepstral_mean
        return warp_features(features) if self.warped_features == "all" else features

    def __str__(self) -> str:
        counts = " + ".join(map(str, self.coefficient_counts))
        suffix = {"all": ", warped", "static": ", cepstra warped", "none": ""}[self.warped_features]
        return f"{counts} cepstra and deltas at {self.rate} Hz{suffix}"


_PAPER_FILTER_BANK = FilterBank(8000, 24, 100, 3800)
FRONT_ENDS = {
    "pelecanos": MfccFrontEnd(
        _PAPER_FILTER_BANK, (19, 19), first_coefficient=1, warped_features="all"
    ),
    "yin": MfccFrontEnd(
        _PAPER_FILTER_BANK, (13, 13), first_coefficient=1, warped_features="static"
    ),
    "telephone": MfccFrontEnd(
        FilterBank(8000, 40, 60, 3900),
        (17, 17, 17),
        first_coefficient=0,
        warped_features="none",
        mean_subtraction_weight=0.8,
        preprocessor=Preprocessor(quality_estimator=QualityEstimator(LexicalSignatureExtractor())),
    ),
}
