"""The LLR of a trial, given the levels of a population."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.calibration.compensation import ScoreCompensation, TrialFeatures

COMPENSATION = ScoreCompensation(
    impostor_std=1.0,
    min_level=1.0,
    gain=1.5,
    prior_offset=-0.5,
    store_offset=1.0,
    snr_gain=0.01,
    narrowband_snr_gain=0.1,
    usual_target_level=5.0,
    target_gain=0.25,
)
# The calibrated LLR is 2.
FEATURES = TrialFeatures(
    scores=3.0,
    slope=2.0,
    offset=-4.0,
    snr_db=30.0,
    wideband_score=1.0,
    lexical_overlap=0.0,
    impostor_count=8,
    impostor_level=-np.inf,
    target_count=0,
    target_level=0.0,
)


def compute_breakdown(**changes):
    return COMPENSATION.compute_llr_breakdown(replace(FEATURES, **changes), lambda llr: llr)


@pytest.mark.parametrize(
    ("changes", "expected_llr"),
    [
        ({"impostor_count": 0}, 1.5),
        ({"impostor_count": 2}, 2.25),
        ({}, 3.0),
        ({"impostor_count": 99}, 3.0),
        ({"impostor_level": 11.0}, 3.0 - 30.0),
        ({"snr_db": 36.0}, 3.06),
        ({"snr_db": 36.0, "wideband_score": 0.0}, 3.66),
        ({"snr_db": 24.0, "wideband_score": 0.0}, 2.94),
        ({"target_count": 8, "target_level": 4.5}, 3.25),
        ({"target_count": 2, "target_level": 4.5}, 3.125),
        ({"target_count": 8, "target_level": -99.0}, 3.5),
        ({"target_count": 8, "target_level": 99.0}, 3.0),
    ],
)
def test_llr_matches_worked_examples(changes, expected_llr):
    assert compute_breakdown(**changes).llr == pytest.approx(expected_llr)


@given(level=st.floats(-9, 30), increase=st.floats(0, 5), impostor_count=st.integers(0, 100))
def test_higher_impostor_level_never_raises_llr(level, increase, impostor_count):
    llrs = compute_breakdown(
        impostor_count=impostor_count, impostor_level=np.array([level, level + increase])
    ).llr

    assert 3.0 >= llrs[0] >= llrs[1]


@given(level=st.floats(-9, 30), impostor_count=st.integers(0, 100))
def test_small_store_penalty_is_nonnegative_and_ends_at_full_weight(level, impostor_count):
    llrs = compute_breakdown(impostor_count=impostor_count, impostor_level=level)

    penalty = llrs.llr_without_small_store_penalty - llrs.llr

    assert penalty >= 0
    assert impostor_count < 8 or penalty == 0
