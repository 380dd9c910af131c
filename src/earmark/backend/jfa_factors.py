"""The joint factor analysis model: s = m + d z and c = u x (Yin et al., equation 1).

All values are standardized by the UBM: centered on its mean m and divided by its deviations. A
recording has counts N, [C], and first-order statistics F, [C, F]. The equations are derived from
the model, and listed in docs/yin.md.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.utils.arrays import Array

_BLOCK_VALUE_COUNT = 1 << 16  # elements of u in one block, which must fit in the CPU cache


@dataclass(frozen=True, eq=False)
class JfaFactors:
    """The trained parameters of the model, which all speakers share."""

    u: Array  # channel loadings, [C, F, R]
    d: Array  # diagonal speaker loadings, [C, F]
    sigma: Array  # residual variances Σ, [C, F]

    @property
    def rank(self) -> int:
        return int(self.u.shape[2])

    def compute_precision(self, counts: Array) -> Array:
        """Return l = I + uᵀ diag(N / Σ) u for each recording, [T, R, R]."""
        return unpack_symmetric(counts @ self._packed_grams, self.rank) + np.eye(self.rank)

    def project_statistics(self, first_order: Array) -> Array:
        """Return a = uᵀ (F / Σ) for each recording, [T, R]."""
        return first_order.reshape(len(first_order), -1) @ self._scaled_u.reshape(-1, self.rank)

    def project_offsets(self, offsets: Array) -> Array:
        """Return u_cᵀ (offset_c / Σ_c), [C, V, R], for speakers' mean `offsets`, [V, C, F]."""
        return offsets.transpose(1, 0, 2) @ self._scaled_u

    def update_speaker(
        self, mean: Array, variance: Array, counts: Array, first_order: Array
    ) -> tuple[Array, Array]:
        """Return m(s) and d(s)² after one more recording: the progressive update of section 2.2."""
        n = counts[:, None]
        q = 1 / (self.sigma + n * variance)
        centered = first_order - n * mean
        occupied_components = np.flatnonzero(counts)  # the others are unchanged
        block_count = 1 + len(occupied_components) * self.u[0].size // _BLOCK_VALUE_COUNT
        blocks = np.array_split(occupied_components, block_count)

        # The posterior of the channel factors x.
        precision = np.eye(self.rank)
        a = np.zeros(self.rank, self.u.dtype)
        row_scales = np.sqrt(n * q)
        for block in blocks:
            u = self.u[block].reshape(-1, self.rank)
            a += (q[block] * centered[block]).ravel() @ u
            u *= row_scales[block].reshape(-1, 1)
            precision += u.T @ u
        covariance = np.linalg.inv(precision).astype(self.u.dtype)
        x = covariance @ a

        # The posterior mean and variance of the channel offset u x.
        channel_mean, channel_variance = np.zeros((2, *mean.shape), self.u.dtype)
        block_shape = (-1, mean.shape[1])
        for block in blocks:
            u = self.u[block].reshape(-1, self.rank)
            channel_mean[block] = (u @ x).reshape(block_shape)
            channel_variance[block] = np.einsum("jr,jr->j", u @ covariance, u).reshape(block_shape)

        gain = variance * q
        return (
            mean + gain * (centered - n * channel_mean),
            gain * self.sigma + (n * gain) ** 2 * channel_variance,
        )

    @cached_property
    def _scaled_u(self) -> Array:
        """Σ⁻¹ u, [C, F, R]."""
        return self.u / self.sigma[..., None]

    @cached_property
    def _packed_grams(self) -> Array:
        """The upper triangle of u_cᵀ Σ_c⁻¹ u_c for each component."""
        return pack_symmetric(self.u.transpose(0, 2, 1) @ self._scaled_u)


def pack_symmetric(matrices: Array) -> Array:
    """Return the upper triangles of symmetric [count, R, R], to halve the cost of products."""
    rank = matrices.shape[1]
    flat_indices = np.ravel_multi_index(np.triu_indices(rank), (rank, rank))
    return matrices.reshape(len(matrices), -1).take(flat_indices, axis=1)


def unpack_symmetric(triangles: Array, rank: int) -> Array:
    """Invert `pack_symmetric`."""
    rows, columns = np.triu_indices(rank)
    packed_indices = np.empty((rank, rank), int)
    packed_indices[rows, columns] = packed_indices[columns, rows] = np.arange(len(rows))
    return triangles.take(packed_indices, axis=1)
