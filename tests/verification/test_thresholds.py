"""The corrections for N candidates and for several voices, against precomputed values."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from earmark.verification.thresholds import (
    compute_identification_threshold,
    compute_naming_threshold,
    compute_voice_log_priors,
    compute_watchlist_threshold,
)


# ln 10 = 2.3026, ln 1000 = 6.9078, and the default threshold is ln 9.9 = 2.2925.
@pytest.mark.parametrize(
    ("compute_threshold", "candidate_count", "expected_llr"),
    [
        (compute_identification_threshold, 0, 1.0),
        (compute_identification_threshold, 1, 1.0),
        (compute_identification_threshold, 10, 3.3026),
        (compute_identification_threshold, 1000, 7.9078),
        (compute_naming_threshold, 0, 1.0),
        (compute_naming_threshold, 9, 1.0),
        (compute_naming_threshold, 10, 1.0101),
        (compute_naming_threshold, 1000, 5.6152),
    ],
)
def test_threshold_rises_with_candidate_count(compute_threshold, candidate_count, expected_llr):
    assert compute_threshold(1.0, candidate_count) == pytest.approx(expected_llr, abs=1e-4)


@pytest.mark.parametrize(
    ("member_llrs", "expected_count"),
    [
        ([9.0], 1),
        ([9.0] + [-30.0] * 999, 1),
        ([9.0] + [math.log(0.1)] * 10, 3),
        ([9.0, 9.0] + [-30.0] * 98, 3),
        ([0.0] * 10, 10),
    ],
    ids=["one", "dissimilar", "similar", "listed twice", "at most the list's size"],
)
def test_watchlist_threshold_counts_similar_members(member_llrs, expected_count):
    threshold_llr = compute_watchlist_threshold(1.0, np.array(member_llrs))

    assert threshold_llr == pytest.approx(1 + math.log(expected_count))


@pytest.mark.parametrize(
    ("durations", "expected_priors"),
    [
        ([0.5], [1.0]),
        ([1.0, 3.0], [0.25, 0.75]),
        ([5.0, 60.0], [0.5, 0.5]),
        ([2.5, 5.0, 60.0], [0.2, 0.4, 0.4]),
    ],
)
def test_voice_prior_is_proportional_to_capped_duration(durations, expected_priors):
    voices = [SimpleNamespace(seconds=seconds) for seconds in durations]

    assert np.exp(compute_voice_log_priors(voices)) == pytest.approx(expected_priors)
