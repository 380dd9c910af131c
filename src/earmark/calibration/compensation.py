"""Calibration from a store: the LLR of a trial, given how the store's own speakers score.

A sample of the speakers, the population, are impostors for each side of a trial. A soft maximum of
their scores, the impostor level, is about `mean + sharpness * variance / 2`, so it follows both
their location and their spread. With the population's weight `w`, from 0 to 1:

    LLR = calibrated LLR + (1 - w) * prior_offset + w * (store_offset - slope * gain * excess)

`excess` is the impostor level above `min_level`, with a smooth transition. A population at
`min_level` earns all of `store_offset`, and a more similar one lowers the LLR without limit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from earmark.calibration.lexical_overlap import LexicalOverlapPenalty
from earmark.utils.arrays import Array, Columns

REFERENCE_SNR_DB = 30.0


@dataclass(frozen=True, eq=False)
class TrialFeatures(Columns):
    """All inputs to the LLRs of some trials. The arrays broadcast, and levels are scores."""

    scores: Array  # the normalized scores
    slope: Array  # the calibration slope
    offset: Array  # the calibration offset
    snr_db: Array  # the lower SNR of the two sides
    wideband_score: Array  # the lower of the two sides
    lexical_overlap: Array
    impostor_count: Array  # the population size, excluding the claimed and the nearest speaker
    impostor_level: Array  # the mean of the two sides' levels
    target_count: Array  # the number of population members with a later recording
    target_level: Array  # the median score of those recordings


@dataclass(frozen=True, eq=False)
class LlrBreakdown(Columns):
    """The LLRs of some trials, with and without the penalties that explain a rejection."""

    llr: Array
    llr_without_small_store_penalty: Array  # as if the population had its full weight
    llr_without_penalties: Array  # also excludes the lexical overlap penalty


@dataclass(frozen=True, eq=False)
class ScoreCompensation:
    """The constants of the equation above. Offsets are LLRs, and levels are normalized scores.

    Attributes:
        impostor_std: The standard deviation of the impostor scores in calibration.
        min_level: The impostor level below which a population raises the LLR no further.
        gain: The score that is subtracted per unit of excess impostor level.
        prior_offset: The offset without a population.
        store_offset: The offset with a population at `min_level`.
        snr_gain: The increase of `store_offset` per dB above REFERENCE_SNR_DB. A calibration may
            expect more similar impostors on clean audio, which a population measures instead.
        narrowband_snr_gain: The further increase in the telephone band, where a high SNR is due to
            a noise gate. It has no effect below REFERENCE_SNR_DB.
        usual_target_level: The target level below which scores are raised.
        target_gain: The score that is added per unit of that deficit, up to `impostor_std`. A
            higher target level has no effect, as the recordings may be from one session.
        sharpness_stds: The exponent of the soft maximum, per `impostor_std`.
        max_population_size: The number of speakers sampled, which bounds the cost of a decision.
        full_weight_count: The count of impostors, or of targets, that has a weight of 1.
        penalty_floor_llr: The LLR below which the lexical penalty has no effect. It expresses
            uncertainty, so it must not produce strong evidence for an impostor.
    """

    impostor_std: float
    min_level: float
    gain: float = 1.5
    prior_offset: float = 0.0
    store_offset: float = 0.75
    snr_gain: float = 0.0
    narrowband_snr_gain: float = 0.0
    usual_target_level: float = 0.0
    target_gain: float = 0.0
    lexical_penalty: LexicalOverlapPenalty | None = None
    sharpness_stds: float = 2.5
    max_population_size: int = 100
    full_weight_count: int = 8
    penalty_floor_llr: float = -1.0

    @classmethod
    def from_impostor_moments(cls, mean: float, std: float) -> ScoreCompensation:
        """Return defaults that have little effect on a population with this `mean` and `std`."""
        return cls(impostor_std=std, min_level=mean + 1.2 * std)

    @property
    def sharpness(self) -> float:
        return self.sharpness_stds / self.impostor_std

    def compute_llr_breakdown(
        self, features: TrialFeatures, compress_low_llrs: Callable[[Array], Array]
    ) -> LlrBreakdown:
        excess_level = (
            np.logaddexp(0, self.sharpness * (features.impostor_level - self.min_level))
            / self.sharpness
        )
        target_deficit = self._compute_weight(features.target_count) * np.clip(
            self.usual_target_level - features.target_level, 0, self.impostor_std
        )
        snr_excess_db = features.snr_db - REFERENCE_SNR_DB
        narrowband_excess_db = (1 - features.wideband_score) * np.maximum(snr_excess_db, 0)
        store_offset = (
            self.store_offset
            + self.snr_gain * snr_excess_db
            + self.narrowband_snr_gain * narrowband_excess_db
            + features.slope * (self.target_gain * target_deficit - self.gain * excess_level)
        )
        weight = self._compute_weight(features.impostor_count)
        offset = (1 - weight) * self.prior_offset + weight * store_offset
        calibrated_llr = features.slope * features.scores + features.offset
        llr = compress_low_llrs(calibrated_llr + offset)
        full_weight_llr = compress_low_llrs(calibrated_llr + np.maximum(offset, store_offset))
        if not self.lexical_penalty:
            return LlrBreakdown(llr, full_weight_llr, full_weight_llr)

        penalty = self.lexical_penalty.compute_penalty(
            features.lexical_overlap, excess_level / self.impostor_std, weight
        )
        # The population's correction and the penalty have one cause, so only the larger applies.
        penalty_llr = features.slope * np.maximum(penalty - weight * self.gain * excess_level, 0)
        penalized_llr, penalized_full_weight_llr = (
            np.maximum(value - penalty_llr, self._compute_penalty_floor(value))
            for value in (llr, full_weight_llr)
        )
        return LlrBreakdown(penalized_llr, penalized_full_weight_llr, full_weight_llr)

    def _compute_weight(self, count: Array) -> Array:
        return np.sqrt(np.minimum(count / self.full_weight_count, 1))

    def _compute_penalty_floor(self, llr: Array) -> Array:
        """The floor has a small slope, which preserves the order of candidates."""
        return np.minimum(llr, self.penalty_floor_llr + (llr - self.penalty_floor_llr) / 100)
