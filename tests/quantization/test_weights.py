import numpy as np
import pytest

from earmark.quantization.weights import MAX_WEIGHT, quantize_weights


@pytest.mark.parametrize("seed", range(3))
def test_quantize_weights_halves_output_error_of_nearest_rounding(seed):
    rng = np.random.default_rng(seed)
    mixing_matrix = rng.standard_normal((20, 150), "f")
    calibration_inputs, test_inputs = rng.standard_normal((2, 1000, 20), "f") @ mixing_matrix
    weights = rng.uniform(-MAX_WEIGHT, MAX_WEIGHT, (150, 8)).astype("f")

    quantized_weights = quantize_weights(weights, calibration_inputs)

    output_error = np.std(test_inputs @ (quantized_weights - weights))
    nearest_rounding_error = np.std(test_inputs @ (np.rint(weights) - weights))
    assert np.abs(quantized_weights).max() <= MAX_WEIGHT
    assert output_error < nearest_rounding_error / 2
