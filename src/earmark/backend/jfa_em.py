"""Maximum-likelihood training of the JFA parameters u, d and Σ, with minimum-divergence steps.

The exact posterior couples a speaker's factors z with the channel factors x of all their
recordings, at a cost that is cubic in the recording count. This E step alternates between z and x
as if they were independent. `xz` therefore has an error of about one third: it omits the covariance
of x and z, and two alternations do not reach the exact means. On synthetic data, training still
recovers the true factors within 12%.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from earmark.backend.jfa_factors import JfaFactors, pack_symmetric, unpack_symmetric
from earmark.utils.arrays import Additive, Array

type EstimatedParameter = Literal["u", "d"]  # "d" includes Σ

_ALTERNATION_COUNT = 2
_INITIAL_RELEVANCE_FACTOR = 2.0  # Σ / d²
_D_FLOOR = 0.02  # the lower bound on d, in standard deviations of the UBM
_SIGMA_FLOOR = 0.05  # the lower bound on Σ, in variances of the UBM
_RIDGE = 1e-2  # keeps the equations of components with no frames solvable


@dataclass(frozen=True, eq=False)
class JfaStatistics(Additive):
    """The blocks of A = Σ N E[y yᵀ] and c = Σ F E[y], for y = [x; z], summed over speakers."""

    xx: Array  # [C, R (R + 1) / 2]
    xz: Array  # [C, F, R]
    zz: Array  # [C, F]
    fx: Array  # [C, F, R]
    fz: Array  # [C, F]
    counts: Array  # [C]
    channel_moment: Array  # Σ E[x xᵀ] about each speaker's mean, [R, R]
    speaker_moment: Array  # Σ E[z²], [C, F]
    degrees_of_freedom: int  # recordings minus speakers
    speaker_count: int


def initialize_factors(
    component_count: int, dimension_count: int, rank: int, seed: int
) -> JfaFactors:
    """Return a small random u, a large d, and the UBM's Σ."""
    sigma = np.ones((component_count, dimension_count), np.float32)
    u = np.random.default_rng(seed).standard_normal((*sigma.shape, rank), np.float32)
    return JfaFactors(
        u * np.float32(0.1 / np.sqrt(rank)), sigma * _INITIAL_RELEVANCE_FACTOR**-0.5, sigma
    )


def build_schedule(u_iteration_count: int, d_iteration_count: int) -> list[EstimatedParameter]:
    """Return the parameter that each iteration estimates: first u, under a large d, then d and Σ.

    The model has no eigenvoices, so with a small d, u would absorb the main between-speaker
    variation, which scoring would then remove. Under a large d, z explains all that a speaker's
    recordings have in common, and u learns only the within-speaker variation.
    """
    return [
        "u" if index < u_iteration_count else "d"
        for index in range(u_iteration_count + d_iteration_count)
    ]


def run_e_step(
    factors: JfaFactors, counts: Array, first_order: Array, recording_counts: list[int]
) -> JfaStatistics:
    """Return the statistics of H recordings with `counts` [H, C] and `first_order` [H, C, F].

    Rows are grouped by speaker, and `recording_counts` has the row count of each of the S speakers.
    """
    speaker_count = len(recording_counts)
    speaker_slices = [
        slice(end - recording_count, end)
        for recording_count, end in zip(recording_counts, np.cumsum(recording_counts), strict=True)
    ]
    membership = np.repeat(np.eye(speaker_count, dtype=counts.dtype), recording_counts, axis=1)
    flat_first_order = first_order.reshape(len(first_order), -1)
    speaker_n = (membership @ counts)[..., None]  # [S, C, 1]
    speaker_f = (membership @ flat_first_order).reshape(-1, *first_order.shape[1:])  # [S, C, F]
    offset_variances = 1 / (factors.d**-2 + speaker_n / factors.sigma)
    gains = offset_variances / factors.sigma
    a = factors.project_statistics(first_order)
    x_covariances = np.linalg.inv(factors.compute_precision(counts)).astype(a.dtype)

    # Alternate between x given the speaker offsets d z, and the offsets given x.
    x = np.empty_like(a)
    weighted_x = np.empty((speaker_count, counts.shape[1], factors.rank), a.dtype)  # Σ_h N_h x_h
    offsets = gains * speaker_f
    channel_f = np.empty_like(speaker_f)
    for _ in range(_ALTERNATION_COUNT):
        projected_offsets = factors.project_offsets(offsets)
        for speaker_index, rows in enumerate(speaker_slices):
            residuals = a[rows] - counts[rows] @ projected_offsets[:, speaker_index]
            x[rows] = (x_covariances[rows] @ residuals[..., None])[..., 0]
            np.dot(counts[rows].T, x[rows], out=weighted_x[speaker_index])
        np.matmul(weighted_x.transpose(1, 0, 2), factors.u.mT, out=channel_f.transpose(1, 0, 2))
        np.multiply(gains, np.subtract(speaker_f, channel_f, out=channel_f), out=offsets)

    # Alternation attributes the mean of a speaker's x to z, so the minimum-divergence step uses
    # only the deviations of x from that mean.
    group_sizes = np.repeat(recording_counts, recording_counts)
    x_deviations = x - membership.T @ (membership @ x) / group_sizes[:, None]
    z = offsets / factors.d
    zz = z**2 + offset_variances / factors.d**2
    return JfaStatistics(
        xx=counts.T @ pack_symmetric(x_covariances + x[:, :, None] * x[:, None]),
        xz=z.transpose(1, 2, 0) @ weighted_x.transpose(1, 0, 2),
        zz=np.einsum("sc,scf->cf", speaker_n[..., 0], zz),
        fx=(flat_first_order.T @ x).reshape(factors.u.shape),
        fz=np.einsum("scf,scf->cf", speaker_f, z),
        counts=counts.sum(axis=0, dtype=np.float64),
        channel_moment=(
            x_deviations.T @ x_deviations + np.tensordot(1 - 1 / group_sizes, x_covariances, 1)
        ),
        speaker_moment=zz.sum(axis=0),
        degrees_of_freedom=len(x) - speaker_count,
        speaker_count=speaker_count,
    )


def run_m_step(
    factors: JfaFactors,
    statistics: JfaStatistics,
    second_order: Array,
    parameter: EstimatedParameter,
) -> JfaFactors:
    """Solve A [u, d] = c for `parameter` with the other fixed, then minimize the divergence.

    `second_order` is Σ S̃, the centered second-order statistics of all recordings, [C, F].
    """
    u = factors.u
    xx = unpack_symmetric(statistics.xx, factors.rank)
    if parameter == "u":
        xx += _RIDGE * np.eye(factors.rank, dtype=xx.dtype)
        # All rows of a component share one matrix, so one inversion leaves only a product.
        u = (np.linalg.inv(xx) @ (statistics.fx - factors.d[..., None] * statistics.xz).mT).mT
    else:
        residual_fz = statistics.fz - np.einsum("cfr,cfr->cf", u, statistics.xz)
        d = residual_fz / (statistics.zz + _RIDGE)
        explained_sums = np.einsum("cfr,cfr->cf", u, 2 * statistics.fx - u @ xx) + d * residual_fz
        # The ridge acts as a fractional frame with the UBM's variance, for empty components.
        sigma = (second_order - explained_sums + _RIDGE) / (statistics.counts[:, None] + _RIDGE)
        z_std = np.sqrt(statistics.speaker_moment / statistics.speaker_count)
        factors = JfaFactors(
            u,
            d=np.maximum(np.abs(d) * z_std, _D_FLOOR),
            sigma=np.maximum(sigma, _SIGMA_FLOOR).astype(u.dtype),
        )
    x_covariance = statistics.channel_moment / statistics.degrees_of_freedom
    return replace(factors, u=u @ np.linalg.cholesky(x_covariance).astype(u.dtype))
