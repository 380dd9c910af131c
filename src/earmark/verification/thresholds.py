"""Corrections for multiple comparisons: every rule for N candidates, and for several voices.

The false-accept rate grows with the candidate count N, so each rule raises the trial threshold.
"""

import math
from collections.abc import Sequence

import numpy as np

from earmark.diarization.types import Voice
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.utils.arrays import Array

_CANDIDATES_PER_LIKELIHOOD_RATIO = 2.0
_FULL_PRIOR_SECONDS = 5.0  # minimum speech duration for a voice to get the maximum prior


def compute_identification_threshold(threshold_llr: float, candidate_count: int) -> float:
    """Add ln N, which keeps the false-accept rate of a search at that of one verification.

    It applies to `identify`, the group `ignored`, duplicate speakers, and a live call's N voices.
    """
    return threshold_llr + math.log(candidate_count or 1)


def compute_watchlist_threshold(threshold_llr: float, member_llrs: Array) -> float:
    """Add ln N, counting only the members who resemble the voice.

    Most of a long list is of another sex, language or channel, and causes no false hit. The best
    member counts as 1. Each other counts in proportion to their likelihood ratio, which is capped
    at 1 because one person may be listed several times.
    """
    ratios = np.exp(np.minimum(member_llrs, 0))
    other_count = _CANDIDATES_PER_LIKELIHOOD_RATIO * float(ratios.sum() - ratios.max())
    return threshold_llr + math.log(min(1 + other_count, len(member_llrs)))


def compute_naming_threshold(threshold_llr: float, candidate_count: int) -> float:
    """Add ln N minus the default threshold, but never a negative amount.

    In diarization a voice is as likely to be enrolled as not, so the default threshold, which
    represents the prior odds against a target, is subtracted.
    """
    return threshold_llr + max(math.log(candidate_count or 1) - DEFAULT_THRESHOLD, 0)


def compute_voice_log_priors(voices: Sequence[Voice]) -> Array:
    """Return the log prior that each voice of a recording is the claimed one, to add to its LLR."""
    seconds = np.minimum([voice.seconds for voice in voices], _FULL_PRIOR_SECONDS)
    return np.log(seconds / seconds.sum())
