"""Calibration on synthetic Gaussian scores, whose true LLRs are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

import earmark
from earmark.calibration.logistic import CalibrationTrials, create_logistic_loss, fit_calibration
from earmark.scoring.quality_measures import QualityMeasures

SCORE_GRID = np.linspace(-30, 30)


def make_quality(total_weight, seconds, snr_db):
    return QualityMeasures(*np.broadcast_arrays(total_weight, seconds, snr_db, 0.0, 3.0))


def generate_trials(seed, trial_count=60000):
    """Return trials and their true LLRs, which depend on voiceprint size, duration and SNR."""
    rng = np.random.default_rng(seed)
    is_target = rng.random(trial_count) < 0.2
    total_weights = rng.choice([1.0, 2, 8], trial_count)
    test_seconds = rng.choice([2.0, 20], trial_count)
    enrollment_snr_db, test_snr_db = rng.uniform(20, 40, (2, trial_count))
    snr_db = np.minimum(enrollment_snr_db, test_snr_db).clip(22, 36)
    target_means = 3.5 - 1.2 / total_weights - 1.5 / np.sqrt(test_seconds) + 0.05 * (snr_db - 29)
    scores = rng.normal(target_means * is_target)
    trials = CalibrationTrials(
        scores,
        is_target,
        make_quality(total_weights, 10 * total_weights, enrollment_snr_db),
        make_quality(1, test_seconds, test_snr_db),
        *rng.integers(40, size=(2, trial_count)),
    )
    return trials, target_means * (scores - target_means / 2)


@pytest.fixture(scope="module")
def calibration():
    return fit_calibration(generate_trials(seed=2)[0])


@pytest.fixture(scope="module")
def small_trial_set():
    return generate_trials(seed=1, trial_count=5000)[0]


@pytest.mark.parametrize(
    ("use_quality_terms", "min_error", "max_error"), [(True, 0, 0.25), (False, 0.35, np.inf)]
)
def test_fit_recovers_true_llrs_only_with_quality_terms(use_quality_terms, min_error, max_error):
    trials, true_llrs = generate_trials(seed=0)
    threshold_interval_mask = np.abs(true_llrs - 2) < 3

    llrs = fit_calibration(trials, use_quality_terms=use_quality_terms).calibrate_trials(trials)

    assert min_error < np.abs(llrs - true_llrs)[threshold_interval_mask].mean() < max_error


def test_llr_increases_with_score(small_trial_set):
    calibration = fit_calibration(small_trial_set)

    llrs = calibration.compute_llrs(SCORE_GRID, make_quality(8, 80, 38), make_quality(1, 20, 38))

    assert np.diff(llrs).min() > 0


def test_quality_terms_are_clipped_to_training_range(small_trial_set):
    calibration = fit_calibration(small_trial_set)
    boundary_quality = (make_quality(8, 80, 38), make_quality(1, 20, 38))
    extreme_quality = (make_quality(1e3, 1e6, 38), make_quality(1, 3600, 38))

    llrs = calibration.compute_llrs(SCORE_GRID, *extreme_quality)

    np.testing.assert_allclose(llrs, calibration.compute_llrs(SCORE_GRID, *boundary_quality))


def test_fit_on_separable_scores_gives_bounded_llrs(small_trial_set):
    trials = replace(small_trial_set, scores=small_trial_set.is_target * 10.0)

    llrs = fit_calibration(trials).calibrate_trials(trials)

    assert 5 < llrs.max() < 20


@pytest.mark.parametrize("requested_rate", [0.05, 0.007])
def test_threshold_meets_false_accept_rate_on_new_trials(calibration, requested_rate):
    trials, _ = generate_trials(seed=3)
    impostor_llrs = calibration.calibrate_trials(trials)[~trials.is_target]

    threshold = calibration.interpolate_threshold(requested_rate)

    assert 0.4 * requested_rate < (impostor_llrs >= threshold).mean() < 1.1 * requested_rate


def test_threshold_for_unmeasured_rate_raises_usage_error(calibration):
    with pytest.raises(earmark.UsageError, match="cannot support"):
        calibration.interpolate_threshold(1e-5)


def test_loss_gradient_matches_finite_differences():
    llrs = np.random.default_rng(0).normal(size=12)
    compute_loss = create_logistic_loss(np.arange(12) < 3, prior_log_odds=-2.0)
    expected_gradient = optimize.approx_fprime(llrs, lambda values: compute_loss(values)[0])

    _, gradient = compute_loss(llrs)

    np.testing.assert_allclose(gradient, expected_gradient, atol=1e-6)
