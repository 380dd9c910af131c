"""Low-rank within-speaker whitening, by subspace iteration on the scatter matrix W.

W is [D, D] and is never formed: each pass over the data accumulates its product with a basis.
"""

from dataclasses import dataclass

import numpy as np

from earmark.utils.arrays import Additive, Array

_OVERSAMPLING_COUNT = 16  # additional basis vectors, which speed up convergence


@dataclass(frozen=True, eq=False)
class ScatterStatistics(Additive):
    """The statistics of one pass, which can be summed over disjoint sets of speakers."""

    product: Array  # W @ basis, [D, K]
    trace: float  # the trace of W
    degrees_of_freedom: int  # recordings minus speakers
    mean_sum: Array  # the sum of the speakers' means, [D]
    speaker_count: int


def initialize_basis(dimension_count: int, rank: int, seed: int) -> Array:
    """Return a random basis, [D, K], or the identity if K would be at least D."""
    column_count = rank + _OVERSAMPLING_COUNT
    if column_count >= dimension_count:
        return np.eye(dimension_count, dtype=np.float32)
    return np.random.default_rng(seed).standard_normal((dimension_count, column_count), np.float32)


def accumulate_scatter(
    basis: Array, vectors: Array, recording_counts: list[int]
) -> ScatterStatistics:
    """Return the statistics of `vectors`, [recordings, D], which is centered in place.

    Rows are grouped by speaker, and `recording_counts` has the number of rows of each speaker.
    """
    mean_sum = np.zeros(vectors.shape[1])
    for speaker_vectors in np.split(vectors, np.cumsum(recording_counts)[:-1]):
        speaker_mean = speaker_vectors.mean(axis=0)
        speaker_vectors -= speaker_mean
        mean_sum += speaker_mean
    return ScatterStatistics(
        product=vectors.T @ (vectors @ basis),
        trace=float(np.vdot(vectors, vectors)),
        degrees_of_freedom=len(vectors) - len(recording_counts),
        mean_sum=mean_sum,
        speaker_count=len(recording_counts),
    )


def refine_basis(scatter: ScatterStatistics) -> Array:
    """Return the orthonormal basis for the next pass: one step of subspace iteration."""
    return _compute_principal_axes(scatter.product.astype(np.float64))[1].astype(np.float32)


def compute_whitening(
    basis: Array, scatter: ScatterStatistics, rank: int, shrinkage: float
) -> tuple[Array, Array]:
    """Return the nuisance directions, [D, rank], and the attenuation along each, [rank].

    Attenuation scales a direction by √(ρ / (variance + ρ)). The floor ρ is `shrinkage` times the
    mean variance, plus the variance that sampling noise alone would give a direction.
    """
    # The Nyström approximation W ≈ Y (Qᵀ Y)⁺ Yᵀ, for Y = W Q, is as accurate as another pass.
    product = scatter.product.astype(np.float64)
    eigenvalues, eigenvectors = np.linalg.eigh(basis.T @ product)
    nonzero_mask = eigenvalues > 1e-5 * eigenvalues.max()
    inverse_root = eigenvectors[:, nonzero_mask] / np.sqrt(eigenvalues[nonzero_mask])
    scatter_eigenvalues, directions = _compute_principal_axes(product @ inverse_root)
    eigenvalue_floor = scatter.trace * (shrinkage / len(basis) + 1 / scatter.degrees_of_freedom)
    attenuation = 1 - np.sqrt(eigenvalue_floor / (scatter_eigenvalues[:rank] + eigenvalue_floor))
    return directions[:, :rank].astype(np.float32), attenuation.astype(np.float32)


def _compute_principal_axes(matrix: Array) -> tuple[Array, Array]:
    """Return the nonzero eigenvalues of `matrix @ matrix.T`, descending, and their eigenvectors.

    `matrix` is tall, so they are computed from the smaller `matrix.T @ matrix`.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(matrix.T @ matrix)
    order = np.flatnonzero(eigenvalues > 1e-12 * eigenvalues.max())[::-1]
    axes = matrix @ (eigenvectors[:, order] / np.sqrt(eigenvalues[order]))
    # The sign of an eigenvector is arbitrary; fix it, so that it does not depend on rounding.
    return eigenvalues[order], axes * np.sign(np.arange(1, len(matrix) + 1) @ axes)
