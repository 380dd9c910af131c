"""`make_decision` against a reference that lists its rules in order."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.calibration.compensation import LlrBreakdown
from earmark.verification.decision import make_decision

DEFAULT_THRESHOLD = math.log(9.9)
# A coarse grid, so that an LLR often equals the threshold.
LLRS = st.integers(-2, 8).map(float)


def decide_by_reference(llrs, failed_checks, threshold_llr, supervised_llr):
    """Return the reason, and whether adaptation is allowed."""
    rules = [
        *((reason, True) for reason in failed_checks),
        ("match", llrs.llr >= threshold_llr),
        ("small store", llrs.llr_without_small_store_penalty >= threshold_llr),
        ("same words", llrs.llr_without_penalties >= threshold_llr),
        ("no match", True),
    ]
    reason = next(reason for reason, is_applicable in rules if is_applicable)
    required_llr = max(threshold_llr, DEFAULT_THRESHOLD)
    return reason, reason == "match" and llrs.llr >= required_llr and supervised_llr >= required_llr


@settings(max_examples=500)
@given(
    llr_values=st.lists(LLRS, min_size=3, max_size=3).map(sorted),
    failed_checks=st.just(()) | st.sampled_from([("replay",), ("spoof", "replay")]),
    threshold_llr=LLRS,
    supervised_llr=LLRS,
)
def test_make_decision_matches_reference(llr_values, failed_checks, threshold_llr, supervised_llr):
    arguments = (LlrBreakdown(*llr_values), failed_checks, threshold_llr, supervised_llr)
    expected_reason, expected_adaptation = decide_by_reference(*arguments)

    outcome = make_decision(*arguments)

    assert outcome.reason == expected_reason
    assert outcome.is_accepted == (expected_reason == "match")
    assert outcome.is_vetoed == bool(failed_checks)
    assert outcome.allows_adaptation == expected_adaptation


@pytest.mark.parametrize(
    ("threshold_llr", "expected_reason"),
    [(1.0, "match"), (2.0, "small store"), (3.0, "same words"), (3.001, "no match")],
)
def test_llr_equal_to_threshold_reaches_it(threshold_llr, expected_reason):
    assert make_decision(LlrBreakdown(1.0, 2.0, 3.0), (), threshold_llr).reason == expected_reason


def test_first_failed_check_overrides_high_llr():
    outcome = make_decision(LlrBreakdown(50.0, 50.0, 50.0), ("spoof", "replay"), 0.0, 50.0)

    assert outcome.reason == "spoof"
    assert not outcome.is_accepted
    assert not outcome.allows_adaptation


@pytest.mark.parametrize(
    ("llr", "supervised_llr", "threshold_llr", "expected_adaptation"),
    [
        (5.0, 5.0, 5.0, True),
        (20.0, 4.9, 5.0, False),
        # Below the default threshold, adaptation still requires ln 9.9 = 2.293.
        (2.3, 2.3, -99.0, True),
        (2.29, 20.0, -99.0, False),
    ],
)
def test_adaptation_requires_threshold_on_both_llrs(
    llr, supervised_llr, threshold_llr, expected_adaptation
):
    outcome = make_decision(LlrBreakdown(llr, llr, llr), (), threshold_llr, supervised_llr)

    assert outcome.is_accepted
    assert outcome.allows_adaptation == expected_adaptation


def test_adaptation_requires_supervised_llr():
    assert not make_decision(LlrBreakdown(50.0, 50.0, 50.0), (), 0.0).allows_adaptation
