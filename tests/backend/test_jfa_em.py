"""JFA training on synthetic statistics, against the exact joint posterior."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import pytest
from scipy import linalg

from earmark.backend import jfa_em
from earmark.backend.jfa_factors import JfaFactors, pack_symmetric


@dataclass(frozen=True)
class SyntheticData:
    """The true factors, and the statistics of H recordings that are drawn from them."""

    factors: JfaFactors
    counts: np.ndarray  # [H, C]
    first_order: np.ndarray  # [H, C, F]
    second_order: np.ndarray  # summed over the recordings, [C, F]
    recording_counts: list[int]  # one count per speaker


def generate_data(seed, shape, rank, speaker_count, recording_count, mean_frame_count):
    """Draw `recording_count` recordings of each speaker. `shape` is (C, F)."""
    rng = np.random.default_rng(seed)
    factors = JfaFactors(
        u=rng.normal(0, 0.25, (*shape, rank)),
        d=rng.uniform(0.2, 0.6, shape),
        sigma=rng.uniform(0.6, 1.2, shape),
    )
    speaker_offsets = factors.d * rng.normal(size=(speaker_count, *shape))
    x = rng.normal(size=(speaker_count * recording_count, rank))
    means = speaker_offsets.repeat(recording_count, axis=0) + np.einsum("cfr,hr->hcf", factors.u, x)
    counts = 2.0 + rng.poisson(mean_frame_count, (len(means), shape[0]))
    n = counts[..., None]
    first_order = n * means + rng.normal(size=means.shape) * np.sqrt(n * factors.sigma)
    second_order = first_order**2 / n + factors.sigma * rng.chisquare(n - 1, means.shape)
    return SyntheticData(
        factors, counts, first_order, second_order.sum(axis=0), [recording_count] * speaker_count
    )


def compute_exact_posterior(factors, n, f, covariance_weight):
    """Return one speaker's statistics over [x_1 ... x_H, z], and their log-likelihood term."""
    recording_count, component_count, dimension_count = f.shape
    rank = factors.rank
    sigma = factors.sigma.ravel()
    channel_loading = linalg.block_diag(*[factors.u.reshape(-1, rank)] * recording_count)
    speaker_loading = np.tile(np.diag(factors.d.ravel()), (recording_count, 1))
    loading = np.hstack([channel_loading, speaker_loading])
    weights = (n.repeat(dimension_count, axis=1) / sigma).ravel()
    precision = np.eye(loading.shape[1]) + loading.T @ (weights[:, None] * loading)
    projection = loading.T @ (f.reshape(recording_count, -1) / sigma).ravel()
    mean = np.linalg.solve(precision, projection)
    moment = covariance_weight * np.linalg.inv(precision) + np.outer(mean, mean)

    x_slices = [slice(index * rank, (index + 1) * rank) for index in range(recording_count)]
    z = slice(recording_count * rank, None)
    xx = np.array([moment[x, x] for x in x_slices])
    xz = np.array([moment[z, x] for x in x_slices]).reshape(recording_count, *factors.u.shape)
    zz = np.diag(moment)[z].reshape(component_count, -1)
    statistics = jfa_em.JfaStatistics(
        xx=n.T @ pack_symmetric(xx),
        xz=np.einsum("hc,hcfr->cfr", n, xz),
        zz=n.sum(axis=0)[:, None] * zz,
        fx=np.einsum("hcf,hr->cfr", f, [mean[x] for x in x_slices]),
        fz=f.sum(axis=0) * mean[z].reshape(component_count, -1),
        counts=n.sum(axis=0),
        channel_moment=xx.sum(axis=0),
        speaker_moment=zz,
        degrees_of_freedom=recording_count,
        speaker_count=1,
    )
    return statistics, (projection @ mean - np.linalg.slogdet(precision).logabsdet) / 2


def run_exact_e_step(factors, data, covariance_weight=1):
    """Return the statistics and the log-likelihood. A weight of 0 omits posterior covariances."""
    speaker_count = len(data.recording_counts)
    speaker_counts = np.split(data.counts, speaker_count)
    speaker_first_order = np.split(data.first_order, speaker_count)
    posteriors = [
        compute_exact_posterior(factors, n, f, covariance_weight)
        for n, f in zip(speaker_counts, speaker_first_order, strict=True)
    ]
    statistics, log_likelihoods = zip(*posteriors, strict=True)
    log_normalizer = data.counts.sum(axis=0)[:, None] * np.log(2 * np.pi * factors.sigma)
    residual_term = -(log_normalizer + data.second_order / factors.sigma).sum() / 2
    return reduce(add, statistics), residual_term + sum(log_likelihoods)


def run_alternating_e_step(data):
    return jfa_em.run_e_step(data.factors, data.counts, data.first_order, data.recording_counts)


def compute_relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def compute_channel_covariance(factors):
    u = factors.u.reshape(-1, factors.rank)
    return u @ u.T


@pytest.fixture(scope="module")
def sparse_data():
    return generate_data(
        seed=1, shape=(20, 5), rank=2, speaker_count=10, recording_count=3, mean_frame_count=1
    )


@pytest.fixture(scope="module")
def exact_statistics(sparse_data):
    return run_exact_e_step(sparse_data.factors, sparse_data)[0]


def test_m_step_increases_exact_likelihood():
    data = generate_data(
        seed=0, shape=(3, 2), rank=2, speaker_count=25, recording_count=3, mean_frame_count=6
    )
    initial_arrays = vars(jfa_em.initialize_factors(3, 2, rank=2, seed=0)).values()
    factors = JfaFactors(*(array.astype(np.float64) for array in initial_arrays))

    log_likelihoods = []
    for parameter in ["u", "d"] * 10:
        statistics, log_likelihood = run_exact_e_step(factors, data)
        factors = jfa_em.run_m_step(factors, statistics, data.second_order, parameter)
        log_likelihoods.append(log_likelihood)

    assert np.diff(log_likelihoods).min() > 0


@pytest.mark.parametrize(
    ("name", "max_error"),
    [("xx", 0.2), ("zz", 0.2), ("fx", 0.2), ("fz", 0.2), ("speaker_moment", 0.2), ("xz", 0.4)],
)
def test_e_step_approximates_exact_posterior(sparse_data, exact_statistics, name, max_error):
    statistics = run_alternating_e_step(sparse_data)

    error = compute_relative_error(getattr(statistics, name), getattr(exact_statistics, name))
    assert error < max_error


def test_converged_e_step_omits_only_xz_covariance(sparse_data, exact_statistics, monkeypatch):
    monkeypatch.setattr(jfa_em, "_ALTERNATION_COUNT", 300)
    mean_statistics, _ = run_exact_e_step(sparse_data.factors, sparse_data, covariance_weight=0)

    statistics = run_alternating_e_step(sparse_data)

    np.testing.assert_allclose(statistics.xz, mean_statistics.xz, atol=1e-6)
    # The omitted covariance is negative, because x and z can explain the same offset.
    assert np.vdot(exact_statistics.xz - mean_statistics.xz, sparse_data.factors.u) < 0


def test_training_recovers_true_factors():
    data = generate_data(
        seed=2, shape=(24, 5), rank=3, speaker_count=400, recording_count=8, mean_frame_count=8
    )
    shard_counts = np.split(data.counts.astype(np.float32), 2)
    shard_first_order = np.split(data.first_order.astype(np.float32), 2)
    factors = jfa_em.initialize_factors(24, 5, rank=3, seed=0)

    for parameter in jfa_em.build_schedule(u_iteration_count=5, d_iteration_count=4):
        shard_statistics = [
            jfa_em.run_e_step(factors, counts, first_order, [8] * 200)
            for counts, first_order in zip(shard_counts, shard_first_order, strict=True)
        ]
        statistics = reduce(add, shard_statistics)
        factors = jfa_em.run_m_step(factors, statistics, data.second_order, parameter)

    true_covariance = compute_channel_covariance(data.factors)
    assert compute_relative_error(compute_channel_covariance(factors), true_covariance) < 0.12
    assert compute_relative_error(factors.d, data.factors.d) < 0.08
    np.testing.assert_allclose(factors.sigma, data.factors.sigma, rtol=0.05)
