"""The JFA back end against dense Gaussians, in which each scalar observation is one row."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from earmark.backend.jfa import JfaBackend
from earmark.backend.jfa_factors import JfaFactors
from earmark.embedding.base import Evidence
from support.files import get_shared_path

TEST_UTTERANCE_INDEX = 4  # the earlier utterances are enrolled


@pytest.fixture(scope="module")
def oracle():
    return json.loads(get_shared_path("oracles/jfa_tiny.json").read_text())


@pytest.fixture(scope="module")
def factors(oracle):
    shape = (oracle["C"], oracle["F"])
    return JfaFactors(
        u=np.reshape(oracle["u"], (*shape, -1)),
        d=np.reshape(oracle["d"], shape),
        sigma=np.reshape(oracle["sigma"], shape),
    )


@pytest.fixture(scope="module")
def utterance_statistics(oracle):
    """The counts and centered first-order statistics of each utterance, [C, 1 + F]."""
    statistics = []
    for utterance in oracle["utterances"]:
        counts = np.array(utterance["N"])  # repeated for each dimension
        centered = (utterance["F"] - counts * oracle["m"]).reshape(oracle["C"], oracle["F"])
        statistics.append(np.column_stack([counts[:: oracle["F"]], centered]))
    return statistics


def enroll_progressively(backend, utterance_statistics):
    """Return the voiceprint values after each enrollment utterance."""
    voiceprints = [backend.create_prior()]
    for statistics in utterance_statistics[:TEST_UTTERANCE_INDEX]:
        voiceprints.append(backend.adapt_values(voiceprints[-1], Evidence(statistics, 1), 1.0))
    return voiceprints[1:]


def score_trial(backend, voiceprint_values, statistics):
    templates = backend.compute_templates(voiceprint_values[None])
    return backend.compute_scores(templates, backend.compute_probes(statistics[None]))[0, 0]


def select_test_rows(oracle, *parameter_names):
    """Return the rows of each parameter for the observations of the test utterance."""
    row_indices = oracle["utterances"][TEST_UTTERANCE_INDEX]["idx"]
    return [np.array(oracle[name])[row_indices] for name in parameter_names]


def test_progressive_update_matches_oracle(oracle, factors, utterance_statistics):
    voiceprints = enroll_progressively(JfaBackend(None, factors, "expected"), utterance_statistics)

    for (mean, variance), expected in zip(voiceprints, oracle["recursive_steps"], strict=True):
        np.testing.assert_allclose(mean.ravel() + oracle["m"], expected["m"], rtol=1e-10)
        np.testing.assert_allclose(variance.ravel(), expected["d2"], rtol=1e-10)


def test_expected_likelihood_matches_oracle(oracle, factors, utterance_statistics):
    backend = JfaBackend(None, factors, "expected")
    voiceprint_values = enroll_progressively(backend, utterance_statistics)[-1]
    statistics = utterance_statistics[TEST_UTTERANCE_INDEX]
    m, u, d, sigma = select_test_rows(oracle, "m", "u", "d", "sigma")
    observations = oracle["utterances"][TEST_UTTERANCE_INDEX]["y"]
    prior = stats.multivariate_normal(m, u @ u.T + np.diag(sigma))
    prior_log_likelihood = prior.logpdf(observations) - (d**2 / sigma).sum() / 2
    expected = oracle["last_utterance_against_final_recursive_model"]["expected_stats"]

    score = score_trial(backend, voiceprint_values, statistics)

    log_likelihood = score * statistics[:, 0].sum() + prior_log_likelihood
    assert log_likelihood == pytest.approx(expected, abs=1e-9)


def test_linear_likelihood_uses_gradient_at_ubm(oracle, factors, utterance_statistics):
    backend = JfaBackend(None, factors, "linear")
    voiceprint_values = enroll_progressively(backend, utterance_statistics)[-1]
    statistics = utterance_statistics[TEST_UTTERANCE_INDEX]
    utterance = oracle["utterances"][TEST_UTTERANCE_INDEX]
    m, u, sigma = select_test_rows(oracle, "m", "u", "sigma")
    gradient = np.linalg.solve(u @ u.T + np.diag(sigma), utterance["y"] - m)
    expected = voiceprint_values[0].ravel()[utterance["idx"]] @ gradient / statistics[:, 0].sum()

    score = score_trial(backend, voiceprint_values, statistics)

    assert score == pytest.approx(expected, abs=1e-10)


def test_update_without_channel_factors_equals_relevance_map(factors, utterance_statistics):
    backend = JfaBackend(None, replace(factors, u=0 * factors.u), "linear")
    statistics = utterance_statistics[0]
    expected_mean = statistics[:, 1:] / (statistics[:, :1] + factors.sigma / factors.d**2)

    mean, _ = enroll_progressively(backend, utterance_statistics)[0]

    np.testing.assert_allclose(mean, expected_mean)
