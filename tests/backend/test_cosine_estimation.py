"""The cosine back end's estimates: its whitening transform, and a voiceprint's mean."""

import numpy as np
import pytest

import earmark
from earmark.backend import whitening
from earmark.backend.base import adapt_voiceprint, build_voiceprint
from earmark.embedding.base import Evidence
from support.models import make_synthetic_embeddings

DIMENSION_COUNT = 48
SPEAKER_COUNT = 30
RECORDING_COUNT = 12  # for each speaker
SHRINKAGE = 0.5


def run_subspace_iteration(vectors, rank):
    """Return the basis and scatter of the third pass, each pass summed over two shards."""
    recording_counts = [RECORDING_COUNT] * (SPEAKER_COUNT // 2)
    next_basis = whitening.initialize_basis(DIMENSION_COUNT, rank, seed=0)
    for _ in range(3):
        basis = next_basis
        first_scatter, second_scatter = (
            whitening.accumulate_scatter(basis, shard, recording_counts)
            for shard in np.split(vectors.copy(), 2)
        )
        scatter = first_scatter + second_scatter
        if rank < DIMENSION_COUNT:
            next_basis = whitening.refine_basis(scatter)
    return basis, scatter


def compute_dense_attenuation_matrix(vectors, rank):
    covariance = np.mean([np.cov(rows.T) for rows in np.split(vectors, SPEAKER_COUNT)], axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    top_values = eigenvalues[::-1][:rank]
    top_vectors = eigenvectors[:, ::-1][:, :rank]
    degrees_of_freedom = SPEAKER_COUNT * (RECORDING_COUNT - 1)
    eigenvalue_floor = np.trace(covariance) * (SHRINKAGE / DIMENSION_COUNT + 1 / degrees_of_freedom)
    return (
        top_vectors
        * (1 - np.sqrt(eigenvalue_floor / (top_values + eigenvalue_floor)))
        @ top_vectors.T
    )


@pytest.mark.parametrize("rank", [4, 60])
def test_whitening_matches_dense_eigendecomposition(rank):
    vectors = np.array(list(make_synthetic_embeddings(SPEAKER_COUNT).values()), "f")
    basis, scatter = run_subspace_iteration(vectors, rank)

    directions, attenuation = whitening.compute_whitening(basis, scatter, rank, SHRINKAGE)

    expected = compute_dense_attenuation_matrix(vectors, rank)
    np.testing.assert_allclose(directions * attenuation @ directions.T, expected, atol=1e-3)


def test_adaptation_weights_short_recording_less():
    backend = earmark.Model.load().backend
    offsets = np.random.default_rng(0).standard_normal((2, len(backend.center)), "f")
    enrollment_values, adaptation_values = backend.center + offsets
    voiceprint = build_voiceprint(backend, [Evidence(enrollment_values, seconds=20)])

    def compute_shift(seconds):
        adapted = adapt_voiceprint(backend, voiceprint, [Evidence(adaptation_values, seconds)])
        return np.linalg.norm(adapted.values - voiceprint.values)

    assert compute_shift(seconds=1) < compute_shift(seconds=20) / 3
