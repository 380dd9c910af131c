"""Quantize a layer's weights with minimal error in the layer's output."""

import numpy as np
from scipy import linalg

from earmark.utils.arrays import Array

# CPUs without VNNI add pairs of products in 16 bits, which larger weights would overflow.
MAX_WEIGHT = 63
_DAMPING = 0.03  # the ridge on the covariance's diagonal, as a fraction of the diagonal's mean
_BLOCK_SIZE = 64


def quantize_weights(weights: Array, inputs: Array) -> Array:
    """Round `weights`, shape (inputs, outputs), to int8 values within ±MAX_WEIGHT.

    `inputs` has one calibration input in each row. Inputs are correlated, so the rows that are not
    yet rounded can compensate for each row's rounding error (Frantar et al., GPTQ, 2023).
    """
    centered_inputs = inputs - inputs.mean(axis=0)
    covariance = (centered_inputs.T @ centered_inputs).astype("d")
    covariance[np.diag_indices_from(covariance)] += _DAMPING * covariance.diagonal().mean() + 1e-9
    # With H = U D Uᵀ, the optimal correction of input j for an error at input i < j is U[i, j].
    upper_factor = linalg.cholesky(covariance[::-1, ::-1], lower=True)[::-1, ::-1]
    feedback = np.ascontiguousarray((upper_factor / upper_factor.diagonal()).T, "f")

    quantized = np.empty(weights.shape, "f")
    errors = np.empty(weights.shape, "f")
    for start in range(0, len(weights), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        corrected_rows = weights[block] + feedback[block, :start] @ errors[:start]
        for index, row in enumerate(corrected_rows, start):
            correction = feedback[index, start:index] @ errors[start:index]
            quantized[index] = np.rint(row + correction).clip(-MAX_WEIGHT, MAX_WEIGHT)
            errors[index] = weights[index] - quantized[index]
    return quantized.astype(np.int8)
