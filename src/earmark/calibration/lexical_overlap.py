"""A score penalty for trials whose two sides contain the same words."""

from dataclasses import dataclass

import numpy as np

from earmark.scoring.quality_measures import QualityMeasures
from earmark.serialization import stored_field
from earmark.utils.arrays import Array

_COMMON_DIRECTION_COUNT = 16


@dataclass(frozen=True, eq=False)
class LexicalOverlapPenalty:
    """Offsets the high scores that acoustic models give two speakers who say the same words."""

    mean_signature: Array = stored_field("mean")  # the mean signature of unconstrained speech
    # The principal directions of the signatures, which reflect the speaker and the channel.
    common_directions: Array = stored_field("common")  # [directions, signature length]
    overlap_threshold: float = stored_field("start")  # the overlap at which the penalty starts
    slope: float = stored_field("slope")
    # The excess impostor level, in impostor standard deviations, at which the population accounts
    # for the shared vocabulary and the penalty is zero.
    saturation_stds: float = stored_field("explains", default=3.0)
    # The phrase durations of a word list and of continuous speech.
    phrase_seconds_range: tuple[float, ...] = stored_field("phrase_seconds", default=(0.6, 1.5))
    # The overlap added per side that is a word list: its vocabulary is small even if few words
    # match.
    word_list_overlap: float = stored_field("by_list", default=0.09)
    # The text-independent overlap of a same-speaker trial, per second of speech.
    voice_overlap_per_second: float = stored_field("by_voice", default=0.005)

    @classmethod
    def from_signatures(
        cls, signatures: Array, overlap_threshold: float, slope: float
    ) -> LexicalOverlapPenalty:
        mean = signatures.mean(axis=0)
        directions = np.linalg.svd(signatures - mean, full_matrices=False).Vh
        return cls(mean, directions[:_COMMON_DIRECTION_COUNT], overlap_threshold, slope)

    def project_signatures(self, signatures: Array) -> Array:
        """Return lexical vectors: the signatures without their mean and common directions.

        They are not normalized, so a voiceprint's inner product is the mean of its recordings'.
        """
        centered = signatures - self.mean_signature
        return centered - centered @ self.common_directions.T @ self.common_directions

    def compute_overlap(
        self, inner_products: Array, enrollment: QualityMeasures, test: QualityMeasures
    ) -> Array:
        """Return each trial's lexical overlap, from the inner product of its lexical vectors."""
        mean_seconds = np.sqrt(enrollment.seconds / enrollment.total_weight * test.seconds)
        overlap = inner_products - self.voice_overlap_per_second * mean_seconds
        for quality in enrollment, test:
            overlap = overlap + np.interp(
                np.log(quality.phrase_seconds),
                np.log(self.phrase_seconds_range),
                [self.word_list_overlap, 0],
            )
        return overlap

    def compute_penalty(
        self, overlap: Array, excess_level_stds: Array, population_weight: Array
    ) -> Array:
        """Return the penalty in score units, without the part that a population accounts for."""
        saturation = (
            population_weight * np.minimum(excess_level_stds / self.saturation_stds, 1) ** 2
        )
        return self.slope * np.maximum(overlap - self.overlap_threshold, 0) * (1 - saturation)
