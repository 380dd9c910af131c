"""Thresholds given as an LLR, as costs and as a false-accept rate."""

import math
from dataclasses import replace

import pytest

import earmark
from earmark import FalseAcceptRate
from support.speakers import (
    analyze_domain,
    analyze_recording,
    enroll_first_recordings,
    measure_error_rates,
)


@pytest.fixture
def get_applied_threshold(store_location):
    """A function that returns the LLR threshold that `verify` reports for a given threshold."""
    with earmark.Verifier(store_location) as verifier:
        verifier.enroll("ann", analyze_recording(0))
        recording = analyze_recording(0, 1)
        yield lambda threshold: verifier.verify("ann", recording, threshold=threshold).threshold


def test_verify_applies_llr_or_costs(get_applied_threshold):
    assert get_applied_threshold(7.0) == 7
    assert get_applied_threshold(earmark.Costs(0.5, 1, 1)) == 0


def test_lower_false_accept_rate_raises_threshold(get_applied_threshold):
    strict_llr = get_applied_threshold(FalseAcceptRate(0.01))

    assert strict_llr > get_applied_threshold(FalseAcceptRate(0.05))


@pytest.mark.parametrize("threshold", [math.nan, FalseAcceptRate(1e-6)])
def test_verify_rejects_unusable_threshold(get_applied_threshold, threshold):
    with pytest.raises(earmark.UsageError):
        get_applied_threshold(threshold)


def test_false_accept_rate_is_measured_on_large_store(tmp_path):
    model = earmark.Model.load()
    recordings_by_name = analyze_domain("malayalam", model, 24, 3)
    # The calibration's thresholds accept everyone, so only a measurement can meet the rate.
    thresholds = [replace(point, threshold=-50) for point in model.calibration.measured_thresholds]
    calibration = replace(model.calibration, measured_thresholds=tuple(thresholds))
    miscalibrated_model = replace(model, calibration=calibration)
    with earmark.Verifier(
        tmp_path / "voices.db", miscalibrated_model, threshold=FalseAcceptRate(0.1)
    ) as verifier:
        assert verifier.limit() == -50

        enroll_first_recordings(verifier, recordings_by_name)
        false_accept_rate, false_reject_rate = measure_error_rates(
            verifier.verify, recordings_by_name
        )

    assert 0.02 < false_accept_rate < 0.1
    assert false_reject_rate < 0.2
