"""Baum-Welch statistics against a dense float64 reference."""

import numpy as np
import pytest
from scipy import special, stats

from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.statistics import DEFAULT_BEAM, compute_statistics, find_top_components

# (component_count, dimension_count, frame_count), around the boundaries of tiles and blocks.
SHAPES = [(1, 1, 5), (5, 3, 1), (64, 8, 97), (65, 13, 3500), (300, 4, 700)]
SHAPE_WITH_FLUSH = (3, 2, 20000)


def make_gmm_and_frames(component_count, dimension_count, frame_count):
    rng = np.random.default_rng(component_count)
    gmm = DiagonalGmm(
        weights=rng.dirichlet(np.full(component_count, 3.0)),
        means=rng.normal(size=(component_count, dimension_count)),
        variances=rng.uniform(0.5, 2, (component_count, dimension_count)),
    )
    return gmm, rng.normal(size=(frame_count, dimension_count)).astype(np.float32)


def compute_log_densities(gmm, frames):
    log_pdfs = stats.norm.logpdf(frames[:, None], gmm.means, gmm.standard_deviations)
    return log_pdfs.sum(axis=2) + np.log(gmm.weights)


def compute_dense_sums(log_densities, frames):
    moments = np.column_stack([np.ones(len(frames)), frames, frames.astype(np.float64) ** 2])
    return special.softmax(log_densities, axis=1).T @ moments


def drop_borderline_frames(gmm, frames, beam):
    """Drop frames with a component so near the pruning threshold that rounding decides."""
    log_densities = compute_log_densities(gmm, frames)
    beam_margins = log_densities - log_densities.max(axis=1, keepdims=True) + beam
    return frames[~((np.abs(beam_margins) < 1e-3) & (beam_margins != 0)).any(axis=1)]


@pytest.mark.parametrize("shape", [*SHAPES, SHAPE_WITH_FLUSH], ids=str)
def test_statistics_with_wide_beam_match_dense_reference(shape):
    gmm, frames = make_gmm_and_frames(*shape)
    log_densities = compute_log_densities(gmm, frames)
    expected_sums = compute_dense_sums(log_densities, frames)
    expected_log_likelihood = special.logsumexp(log_densities, axis=1).sum()

    statistics = compute_statistics(gmm, frames, beam=80)

    np.testing.assert_allclose(statistics.sums, expected_sums, rtol=1e-3, atol=5e-3)
    assert statistics.log_likelihood == pytest.approx(expected_log_likelihood, rel=1e-5)


@pytest.mark.parametrize("beam", [0, DEFAULT_BEAM])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_statistics_prune_components_outside_beam(shape, beam):
    gmm, frames = make_gmm_and_frames(*shape)
    frames = drop_borderline_frames(gmm, frames, beam)
    log_densities = compute_log_densities(gmm, frames)
    log_densities[log_densities < log_densities.max(axis=1, keepdims=True) - beam] = -np.inf
    expected_sums = compute_dense_sums(log_densities, frames)

    statistics = compute_statistics(gmm, frames, beam=beam)

    np.testing.assert_allclose(statistics.sums, expected_sums, rtol=1e-3, atol=5e-3)


@pytest.mark.parametrize("beam", [0, DEFAULT_BEAM])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_find_top_components_matches_dense_argmax(shape, beam):
    gmm, frames = make_gmm_and_frames(*shape)
    frames = drop_borderline_frames(gmm, frames, beam)

    top_components = find_top_components(gmm, frames)

    np.testing.assert_array_equal(top_components, compute_log_densities(gmm, frames).argmax(axis=1))


def test_with_temperature_scales_log_posteriors():
    gmm, frames = make_gmm_and_frames(9, 4, 20)
    expected_posteriors = special.softmax(compute_log_densities(gmm, frames) / 2.5, axis=1)

    tempered_gmm = gmm.with_temperature(2.5)

    posteriors = special.softmax(compute_log_densities(tempered_gmm, frames), axis=1)
    np.testing.assert_allclose(posteriors, expected_posteriors)
