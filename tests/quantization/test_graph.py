import numpy as np
from scipy import signal

from earmark.quantization.graph import Convolution


def test_convolution_output_matches_scipy():
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((2, 9, 8, 3))
    weights = rng.standard_normal((4, 3, 3, 3))
    bias = np.arange(4.0)

    outputs = Convolution(weights, bias, strides=[1, 2], dilations=[1, 1]).compute_output(inputs)

    for batch_index, channel_index in np.ndindex(2, 4):
        planes = zip(np.moveaxis(inputs[batch_index], -1, 0), weights[channel_index], strict=True)
        correlation = sum(signal.correlate2d(plane, kernel, "same") for plane, kernel in planes)
        expected = correlation[:, ::2] + bias[channel_index]
        np.testing.assert_allclose(outputs[batch_index, ..., channel_index], expected)
