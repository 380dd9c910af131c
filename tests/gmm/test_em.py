import numpy as np
import pytest

from earmark.gmm.em import build_split_schedule, fit_gmm
from earmark.gmm.statistics import compute_statistics

TRUE_WEIGHTS = [0.2, 0.3, 0.5]
TRUE_MEANS = np.array([[-6, 0], [0, 5], [7, -2.0]])
TRUE_STANDARD_DEVIATIONS = np.array([[1, 0.5], [0.7, 1.5], [1, 1]])


def train_gmm(frames, component_count, iteration_count=15, seed=0):
    """Return the fitted GMM, and the log-likelihood at each iteration."""
    log_likelihoods = []

    def accumulate_statistics(gmm):
        statistics = compute_statistics(gmm, frames, beam=20)
        log_likelihoods.append(statistics.log_likelihood)
        return statistics

    schedule = build_split_schedule(component_count, iteration_count)
    return fit_gmm(accumulate_statistics, frames.shape[1], schedule, seed), log_likelihoods


@pytest.fixture(scope="module")
def training_result():
    """The result of 60 iterations on samples from the true GMM."""
    rng = np.random.default_rng(0)
    components = rng.choice(3, 20000, p=TRUE_WEIGHTS)
    frames = rng.normal(TRUE_MEANS[components], TRUE_STANDARD_DEVIATIONS[components])
    return train_gmm(frames, component_count=3, iteration_count=60)


def test_fit_gmm_recovers_true_parameters(training_result):
    gmm, _ = training_result

    order = np.argsort(gmm.means[:, 0])
    np.testing.assert_allclose(gmm.means[order], TRUE_MEANS, atol=0.06)
    np.testing.assert_allclose(gmm.standard_deviations[order], TRUE_STANDARD_DEVIATIONS, rtol=0.04)
    np.testing.assert_allclose(gmm.weights[order], TRUE_WEIGHTS, atol=0.01)


def test_fit_gmm_does_not_decrease_log_likelihood(training_result):
    _, log_likelihoods = training_result

    assert np.diff(log_likelihoods[-60:]).min() > -0.1


def test_fit_gmm_is_determined_by_seed():
    frames = np.random.default_rng(0).normal(size=(2000, 6))

    gmm, _ = train_gmm(frames, 8, seed=0)
    same_seed_gmm, _ = train_gmm(frames, 8, seed=0)
    other_seed_gmm, _ = train_gmm(frames, 8, seed=1)

    np.testing.assert_array_equal(gmm.means, same_seed_gmm.means)
    assert not np.allclose(gmm.means, other_seed_gmm.means)


@pytest.mark.parametrize("frame_count", [5, 500])
def test_fit_gmm_returns_valid_model_for_degenerate_data(frame_count):
    frames = np.random.default_rng(0).normal(size=(frame_count, 3))
    frames[:, 1] = 2  # a constant feature

    gmm, _ = train_gmm(frames, 16)

    assert len(gmm.weights) == 16
    assert gmm.weights.min() > 0
    assert gmm.variances.min() > 0
    assert np.isfinite(compute_statistics(gmm, frames).sums).all()
