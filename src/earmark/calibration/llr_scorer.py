"""Batch scoring with calibration, and with compensation from a population of enrolled speakers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.backend.base import Backend, Voiceprint, build_voiceprint
from earmark.calibration.compensation import LlrBreakdown, ScoreCompensation, TrialFeatures
from earmark.calibration.logistic import Calibration
from earmark.calibration.population import (
    NO_MEMBER,
    EnrollmentLevels,
    Population,
    measure_enrollment_levels,
    measure_test_levels,
)
from earmark.embedding.base import Evidence
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.scoring.pairs import PairIndices, compute_pair_scores, index_all_pairs
from earmark.scoring.quality_measures import QUALITY_TERMS
from earmark.scoring.scorer import Gallery, ProbeSet, Scorer
from earmark.utils.arrays import Array, Columns

# False-accept rates refer to the more similar half of the impostors, like same-gender trials.
HARD_IMPOSTOR_FRACTION = 0.5

# Minimum number of speaker pairs above a threshold for measuring its false-accept rate.
_MIN_FALSE_ACCEPT_PAIR_COUNT = 10
_MAX_MEASURED_SPEAKER_COUNT = 1000
# Shorter recordings score lower, which the calibration already expects.
_MIN_TARGET_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class LlrGallery(Columns):
    """A `Gallery` with the inputs to score compensation, one row for each voiceprint."""

    base: Gallery
    lexical_vectors: Array
    impostor_levels: EnrollmentLevels

    def __len__(self) -> int:
        return len(self.base)


@dataclass(frozen=True, eq=False)
class LlrProbeSet:
    """A `ProbeSet` with the inputs to score compensation, one row for each recording."""

    base: ProbeSet
    lexical_vectors: Array
    population_indices: Array  # each actual speaker's index if known, or NO_MEMBER


@dataclass(frozen=True, eq=False)
class LlrScorer:
    """The `TrialScorer` for LLRs. Without a population, it scores as for a store of one speaker."""

    scorer: Scorer
    calibration: Calibration
    compensation: ScoreCompensation
    population: Population | None = None

    @property
    def backend(self) -> Backend:
        return self.scorer.backend

    def with_population(
        self,
        members: Mapping[str, Evidence],
        later_recordings: Mapping[str, Evidence] | None = None,
    ) -> LlrScorer:
        """Return a copy whose population is `members`. Fewer than 2 members give no population.

        Args:
            members: The first recording of each speaker.
            later_recordings: Another recording of some of those speakers.
        """
        if len(members) < 2:
            return replace(self, population=None)
        speaker_indices = {name: index for index, name in enumerate(members)}
        gallery = self.scorer.build_gallery(self._build_voiceprints(members))
        targets = {
            speaker_indices[name]: evidence
            for name, evidence in (later_recordings or {}).items()
            if min(evidence.seconds, members[name].seconds) >= _MIN_TARGET_SECONDS
        }
        target_scores = np.empty(0)
        if targets:
            target_scores = self.scorer.score_pairs(
                gallery,
                self.scorer.build_probe_set(list(targets.values())),
                (np.array(list(targets)), np.arange(len(targets))),
            )
        probe_set = self.scorer.build_probe_set(list(members.values()))
        return replace(
            self, population=Population(speaker_indices, gallery, probe_set, target_scores)
        )

    def build_gallery(
        self, voiceprints: Sequence[Voiceprint], names: Sequence[str] = ()
    ) -> LlrGallery:
        gallery = LlrGallery(
            self.scorer.build_gallery(voiceprints),
            self._compute_lexical_vectors(voiceprints),
            EnrollmentLevels.without_population(len(voiceprints)),
        )
        return self.attach_population(gallery, names or [""] * len(voiceprints))

    def attach_population(self, gallery: LlrGallery, names: Sequence[str]) -> LlrGallery:
        """Recompute the impostor levels of `gallery`, whose speakers are `names`."""
        if not self.population:
            return gallery
        probe_set = self.population.probe_set
        scores = self.scorer.score_matrix(gallery.base, probe_set)
        quality = gallery.base.quality
        single_quality = quality.get_mean_recording()
        compute_coefficients = self.calibration.compute_coefficients
        # Impostors score higher against a larger voiceprint, which the calibration already expects.
        # So, as in adaptive t-norm, levels are those of one recording with the same LLRs.
        if len(rows := np.flatnonzero(quality.total_weight != 1)):
            slope, offset = compute_coefficients(quality[rows, None], probe_set.quality)
            llrs = slope * scores[rows] + offset
            slope, offset = compute_coefficients(single_quality[rows, None], probe_set.quality)
            scores[rows] = (llrs - offset) / slope

        def compute_thresholds(member_indices: Array) -> Array:
            slope, offset = compute_coefficients(single_quality, probe_set.quality[member_indices])
            return (DEFAULT_THRESHOLD - offset) / slope

        levels = measure_enrollment_levels(
            scores,
            compute_thresholds,
            self.find_population_indices(names),
            self.compensation.sharpness,
        )
        return replace(gallery, impostor_levels=levels)

    def build_probe_set(
        self, evidence_list: Sequence[Evidence], names: Sequence[str] = ()
    ) -> LlrProbeSet:
        """Prepare test recordings. Give `names` only if their actual speakers are known."""
        return LlrProbeSet(
            self.scorer.build_probe_set(evidence_list),
            self._compute_lexical_vectors(evidence_list),
            self.find_population_indices(names or [""] * len(evidence_list)),
        )

    def compute_raw_scores(
        self, gallery: LlrGallery, probe_set: LlrProbeSet, pairs: PairIndices
    ) -> Array:
        return self.scorer.compute_raw_scores(gallery.base, probe_set.base, pairs)

    def score_pairs(
        self,
        gallery: LlrGallery,
        probe_set: LlrProbeSet,
        pairs: PairIndices,
        raw_scores: Array | None = None,
    ) -> Array:
        features = self.compute_trial_features(gallery, probe_set, pairs, raw_scores)
        return self.compensation.compute_llr_breakdown(
            features, self.calibration.compress_low_llrs
        ).llr

    def score_matrix(self, gallery: LlrGallery, probe_set: LlrProbeSet) -> Array:
        return self.compute_llr_breakdown(gallery, probe_set).llr

    def score_trial(self, voiceprint: Voiceprint, evidence: Evidence, name: str = "") -> float:
        """Return the LLR of `evidence` against `voiceprint`, whose speaker is `name`."""
        gallery = self.build_gallery([voiceprint], [name])
        return float(self.score_matrix(gallery, self.build_probe_set([evidence]))[0, 0])

    def compute_llr_breakdown(self, gallery: LlrGallery, probe_set: LlrProbeSet) -> LlrBreakdown:
        """Return the LLRs of all pairs, [V, T], with and without each penalty."""
        pairs = index_all_pairs(len(gallery), len(probe_set.base.probes))
        features = self.compute_trial_features(gallery, probe_set, pairs)
        return self.compensation.compute_llr_breakdown(features, self.calibration.compress_low_llrs)

    def compute_trial_features(
        self,
        gallery: LlrGallery,
        probe_set: LlrProbeSet,
        pairs: PairIndices,
        raw_scores: Array | None = None,
    ) -> TrialFeatures:
        enrollment_quality = gallery.base.quality[pairs[0]]
        test_quality = probe_set.base.quality[pairs[1]]
        overlap = np.zeros(())
        if lexical_penalty := self.compensation.lexical_penalty:
            inner_products = compute_pair_scores(
                np.inner, gallery.lexical_vectors, probe_set.lexical_vectors, pairs
            )
            overlap = lexical_penalty.compute_overlap(
                inner_products, enrollment_quality, test_quality
            )
        slope, offset = self.calibration.compute_coefficients(enrollment_quality, test_quality)
        impostor_count, impostor_level = self._measure_impostors(gallery, probe_set, pairs)
        target_scores = self.population.target_scores if self.population else np.empty(0)
        return TrialFeatures(
            scores=self.scorer.score_pairs(gallery.base, probe_set.base, pairs, raw_scores),
            slope=slope,
            offset=offset,
            snr_db=QUALITY_TERMS["clarity"](enrollment_quality, test_quality),
            wideband_score=QUALITY_TERMS["wideband"](enrollment_quality, test_quality),
            lexical_overlap=overlap,
            impostor_count=impostor_count,
            impostor_level=impostor_level,
            target_count=np.array(len(target_scores)),
            target_level=np.array(np.median(target_scores) if len(target_scores) else 0),
        )

    def score_all_pairs(self, members: Mapping[str, Evidence]) -> Array:
        """Return each member's LLR against each other's recording, with -inf on the diagonal.

        Each recording is scored as that of someone who is not enrolled.
        """
        if len(members) < 2:
            return np.full((len(members), len(members)), -np.inf)
        llrs = self.score_matrix(
            self.build_gallery(self._build_voiceprints(members), list(members)),
            self.build_probe_set(list(members.values()), list(members)),
        )
        return np.where(np.eye(len(llrs), dtype=bool), -np.inf, llrs)

    def measure_threshold(
        self, members: Mapping[str, Evidence], false_accept_rate: float
    ) -> float | None:
        """Return the threshold with `false_accept_rate` among `members`, or None without trials."""
        llrs = self.score_all_pairs(members)[~np.eye(len(members), dtype=bool)]
        # Fewer than one of n impostor LLRs is expected to exceed ln n, so such a pair is treated
        # as a duplicate enrollment.
        impostor_llrs = llrs[llrs < math.log(len(llrs))]
        if not len(impostor_llrs):
            return None
        return float(np.quantile(impostor_llrs, 1 - false_accept_rate * HARD_IMPOSTOR_FRACTION))

    def find_population_indices(self, names: Sequence[str]) -> Array:
        indices = self.population.speaker_indices if self.population else {}
        return np.array([indices.get(name, NO_MEMBER) for name in names])

    def _measure_impostors(
        self, gallery: LlrGallery, probe_set: LlrProbeSet, pairs: PairIndices
    ) -> tuple[Array, Array]:
        """Return each trial's impostor count, and the mean impostor level of its two sides."""
        if not self.population:
            return np.zeros(()), np.array(-np.inf)
        enrollment = gallery.impostor_levels
        test_levels = measure_test_levels(
            self.scorer.score_matrix(self.population.gallery, probe_set.base).T,
            probe_set.population_indices,
            enrollment.own_indices,
            pairs,
            self.compensation.sharpness,
        )
        return enrollment.impostor_counts[pairs[0]], (enrollment.levels[pairs[0]] + test_levels) / 2

    def _build_voiceprints(self, members: Mapping[str, Evidence]) -> list[Voiceprint]:
        return [build_voiceprint(self.backend, [evidence]) for evidence in members.values()]

    def _compute_lexical_vectors(self, sides: Sequence[Voiceprint | Evidence]) -> Array:
        if not self.compensation.lexical_penalty:
            return np.empty((len(sides), 0), np.float32)
        signatures = np.stack([side.conditions.lexical_signature for side in sides])
        return self.compensation.lexical_penalty.project_signatures(signatures)


def compute_required_speaker_count(false_accept_rate: float) -> float:
    """Return the speaker count needed for a rate, or infinity above _MAX_MEASURED_SPEAKER_COUNT."""
    pair_count = _MIN_FALSE_ACCEPT_PAIR_COUNT / (false_accept_rate * HARD_IMPOSTOR_FRACTION)
    speaker_count = math.ceil(math.sqrt(2 * pair_count)) + 1
    return speaker_count if speaker_count <= _MAX_MEASURED_SPEAKER_COUNT else math.inf
