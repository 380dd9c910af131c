"""Policies for unsupervised adaptation: which unlabeled recordings update a voiceprint, and how."""

from dataclasses import dataclass

import numpy as np

from earmark.backend.base import Backend, Voiceprint, adapt_voiceprint
from earmark.embedding.base import Evidence
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.utils.arrays import Array

YIN_THRESHOLD = 3.5  # minimum normalized score for adaptation, from table 4 of Yin et al.
ADAPTATION_WINDOW_SIZE = 8  # the number of most recent unlabeled recordings in a voiceprint
MAX_ADAPTATION_WEIGHT = 4.0  # maximum total weight of the window, in enrollment recordings
MAX_ADAPTATION_GAIN_LLR = 2.0  # maximum increase of an LLR due to unsupervised adaptation


@dataclass(frozen=True, eq=False)
class SpeakerProfile:
    """A speaker's voiceprint before and after unsupervised adaptation."""

    supervised: Voiceprint  # the voiceprint of the enrollment recordings only
    adapted_evidence: tuple[Evidence, ...]
    current: Voiceprint

    @classmethod
    def from_supervised(cls, voiceprint: Voiceprint) -> SpeakerProfile:
        return cls(voiceprint, (), voiceprint)


@dataclass(frozen=True)
class Yin:
    """The policy of Yin et al., section 2.1: each accepted recording has full, permanent weight.

    Args:
        threshold: The minimum score for adaptation, on the scale that `adapt` returns.
    """

    threshold: float = YIN_THRESHOLD

    def should_adapt(self, current_score: float, supervised_score: float) -> bool:
        return current_score >= self.threshold

    def adapt_profile(
        self, backend: Backend, profile: SpeakerProfile, evidence: Evidence
    ) -> SpeakerProfile:
        current = adapt_voiceprint(backend, profile.current, [evidence])
        return SpeakerProfile(profile.supervised, (), current)


@dataclass(frozen=True)
class Guarded:
    """The unsupervised adaptation policy that `Verifier` uses.

    A recording must also match the supervised voiceprint, so that a series of small updates cannot
    drift to another speaker. Only the most recent recordings are used. Their total weight is
    capped, and so is their contribution to an LLR. There is no margin above acceptance, since those
    who are accepted narrowly need adaptation most.

    Args:
        threshold: The minimum LLR for adaptation.
    """

    threshold: float = DEFAULT_THRESHOLD

    @classmethod
    def above(cls, decision_threshold: float) -> Guarded:
        """Return the policy for `decision_threshold`, with at least the default threshold."""
        return cls(max(decision_threshold, DEFAULT_THRESHOLD))

    def should_adapt(self, current_score: float, supervised_score: float) -> bool:
        return min(current_score, supervised_score) >= self.threshold

    def adapt_profile(
        self, backend: Backend, profile: SpeakerProfile, evidence: Evidence
    ) -> SpeakerProfile:
        return build_profile(backend, profile.supervised, [*profile.adapted_evidence, evidence])


def build_profile(
    backend: Backend, supervised: Voiceprint, adapted_evidence: list[Evidence]
) -> SpeakerProfile:
    """Adapt `supervised` to the last ADAPTATION_WINDOW_SIZE recordings of `adapted_evidence`."""
    window = tuple(adapted_evidence[-ADAPTATION_WINDOW_SIZE:])
    current = adapt_voiceprint(backend, supervised, window, compute_adaptation_weight(len(window)))
    return SpeakerProfile(supervised, window, current)


def cap_adapted_llr(current_llr: Array | float, supervised_llr: Array | float) -> Array:
    """Limit the gain from adaptation, and so the benefit to an impostor who was accepted once."""
    return np.minimum(current_llr, supervised_llr + MAX_ADAPTATION_GAIN_LLR)


def compute_adaptation_weight(recording_count: int) -> float:
    """Return the weight of each of `recording_count` unlabeled recordings, which is at most 1."""
    return MAX_ADAPTATION_WEIGHT / max(recording_count, MAX_ADAPTATION_WEIGHT)
