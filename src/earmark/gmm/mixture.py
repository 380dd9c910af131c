"""A Gaussian mixture model with diagonal covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.gmm.simd import TILE_SIZE
from earmark.utils.arrays import Array, allocate_aligned


@dataclass(frozen=True, eq=False)
class DiagonalGmm:
    """A mixture of C Gaussian components in F dimensions."""

    weights: Array  # shape (C,)
    means: Array  # shape (C, F)
    variances: Array  # shape (C, F)

    def with_temperature(self, temperature: float) -> DiagonalGmm:
        """Return the GMM whose posteriors are proportional to posterior ** (1 / `temperature`)."""
        log_std_sums = np.log(self.variances).sum(axis=1) / 2
        log_weights = (np.log(self.weights) - log_std_sums) / temperature + log_std_sums
        weights = np.exp(log_weights - log_weights.max())
        return DiagonalGmm(weights / weights.sum(), self.means, self.variances * temperature)

    @cached_property
    def standard_deviations(self) -> Array:
        return np.sqrt(self.variances)

    @cached_property
    def density_tiles(self) -> Array:
        """The matrix W such that `[1, x, x²] @ W` is each component's weighted log density.

        It is split into tiles, shape (tile_count, 1 + 2F, TILE_SIZE), because BLAS multiplies small
        matrices without packing them first. The last tile is padded with zero-density components.
        """
        means = self.means.astype(np.float64)
        variances = self.variances.astype(np.float64)
        normalizers = np.log(2 * np.pi * variances) + means**2 / variances
        constants = np.log(self.weights) - normalizers.sum(axis=1) / 2
        coefficients = np.column_stack([constants, means / variances, -0.5 / variances])
        coefficients = np.pad(coefficients, [(0, -len(means) % TILE_SIZE), (0, 0)])
        coefficients[len(means) :, 0] = -1e30  # in place of -inf, which fast math forbids
        tiles = allocate_aligned((len(coefficients) // TILE_SIZE, coefficients.shape[1], TILE_SIZE))
        tiles[:] = coefficients.reshape(len(tiles), TILE_SIZE, -1).mT
        return tiles
