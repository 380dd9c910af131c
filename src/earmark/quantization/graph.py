"""Build an ONNX graph of int8 layers, calibrating each channel's range on sample activations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import NodeProto, TensorProto, helper, numpy_helper

from earmark.quantization.weights import MAX_WEIGHT, quantize_weights
from earmark.utils.arrays import Array

_CONTRIB_DOMAIN = "com.microsoft"  # ONNX Runtime's operators, which accept channels last
_SIGNED_ZERO_POINT = 128
# A channel's range as a multiple of its largest calibration activation.
_HEADROOM = 1.3
_OUTLIER_HEADROOM = 2.5
_PER_TENSOR_HEADROOM = 0.8  # a shared scale is coarse, so the largest channel's peaks are clipped
_MAX_CALIBRATION_ROWS = 16_000  # maximum row count for quantizing one layer's weights


@dataclass(frozen=True, eq=False)
class QuantizedTensor:
    """A uint8 tensor in the graph, shape (1, time, ..., channels).

    A stored value q represents `(q - zero_point) * scales`.
    """

    name: str
    activations: Array  # the float32 values, shape (calibration inputs, time, ..., channels)
    scales: Array  # one scale for each channel
    zero_point: int


@dataclass(frozen=True, eq=False)
class Convolution:
    """A float32 convolution layer with "same" padding, over tensors with channels last."""

    weights: Array  # shape (outputs, inputs, *kernel)
    bias: Array
    strides: list[int]
    dilations: list[int]

    @property
    def pads(self) -> list[int]:
        """The padding on each side of each spatial axis."""
        axes = zip(self.dilations, self.weights.shape[2:], strict=True)
        return [dilation * (kernel_size // 2) for dilation, kernel_size in axes]

    @property
    def onnx_attributes(self) -> dict[str, Any]:
        return {"strides": self.strides, "dilations": self.dilations, "pads": 2 * self.pads}

    @property
    def weight_matrix(self) -> Array:
        """The weights in shape (inputs * kernel size, outputs)."""
        return self.weights.reshape(len(self.weights), -1).T

    def extract_patches(self, inputs: Array) -> Array:
        """Return each output's receptive field, shape (batch, time, ..., inputs * kernel size)."""
        padded_inputs = np.pad(inputs, [(0, 0), *((pad, pad) for pad in self.pads), (0, 0)])
        spatial_axes = tuple(range(1, inputs.ndim - 1))
        window_shape = [2 * pad + 1 for pad in self.pads]
        windows = sliding_window_view(padded_inputs, window_shape, spatial_axes)
        windows = windows[
            tuple(slice(None, None, step) for step in (1, *self.strides, 1, *self.dilations))
        ]
        return windows.reshape(*windows.shape[: inputs.ndim - 1], -1)

    def compute_output(self, inputs: Array) -> Array:
        """Apply the layer to `inputs`, shape (batch, time, ..., channels)."""
        outputs = [self.extract_patches(item[None]) @ self.weight_matrix for item in inputs]
        return np.concatenate(outputs) + self.bias


class GraphBuilder:
    """Collects nodes and constants. Each `add_` method returns its output tensor, or its name."""

    def __init__(self) -> None:
        self.expects_outliers = False  # widens the ranges of layers that are added while it is set
        self._nodes: list[NodeProto] = []
        self._constants: dict[tuple[Any, ...], TensorProto] = {}

    def add_node(self, operator: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        """Add an operator. Each of `inputs` is a tensor's name, or the value of a constant."""
        input_names = [
            value if isinstance(value, str) else self._add_constant(value) for value in inputs
        ]
        output_name = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, input_names, [output_name], **attributes))
        return output_name

    def add_quantization(self, name: str, activations: Array) -> QuantizedTensor:
        """Round a signed float32 tensor that is in units of `compute_signed_scales`."""
        return QuantizedTensor(
            self.add_node("QuantizeLinear", name, *_build_qparams(_SIGNED_ZERO_POINT)),
            activations,
            self.compute_signed_scales(activations),
            _SIGNED_ZERO_POINT,
        )

    def add_dequantization(self, tensor: QuantizedTensor) -> str:
        """Convert `tensor` to float32. The result is still in units of `tensor.scales`."""
        return self.add_node("DequantizeLinear", tensor.name, *_build_qparams(tensor.zero_point))

    def add_float_convolution(
        self, name: str, activations: Array, layer: Convolution
    ) -> QuantizedTensor:
        """Add a 2-D float32 convolution and a ReLU, for an input of unbounded range."""
        outputs = np.maximum(layer.compute_output(activations), 0)
        scales = self._compute_scales(outputs, zero_point=0)
        weights = layer.weights / scales[:, None, None, None]
        channels_first = self.add_node("Transpose", name, perm=[0, 3, 1, 2])
        convolved = self.add_node(
            "Conv", channels_first, weights, layer.bias / scales, **layer.onnx_attributes
        )
        channels_last = self.add_node("Transpose", convolved, perm=[0, 2, 3, 1])
        output_name = self.add_node("QuantizeLinear", channels_last, *_build_qparams(0))
        return QuantizedTensor(output_name, outputs, scales, zero_point=0)

    def add_convolution(
        self, tensor: QuantizedTensor, layer: Convolution, *, relu: bool, per_tensor: bool = False
    ) -> QuantizedTensor:
        """Add an int8 convolution. `per_tensor` gives all channels one scale, for `add_sum`."""
        outputs = layer.compute_output(tensor.activations)
        zero_point = 0 if relu else _SIGNED_ZERO_POINT
        scales = self._compute_scales(outputs, zero_point, per_tensor=per_tensor)

        input_scales = np.repeat(tensor.scales, layer.weights[0, 0].size)
        subsample = tensor.activations[:: 1 + outputs[..., 0].size // _MAX_CALIBRATION_ROWS]
        patches = layer.extract_patches(subsample).reshape(-1, len(input_scales)) / input_scales
        weights = layer.weight_matrix * input_scales[:, None]
        weight_scales = np.maximum(np.abs(weights).max(axis=0), 1e-12) / MAX_WEIGHT  # per output
        weights = weights / weight_scales
        int8_weights = quantize_weights(weights, patches)
        # The bias absorbs the mean error of the rounded weights.
        bias = layer.bias / weight_scales + patches.mean(axis=0) @ (weights - int8_weights)

        kernel = int8_weights.T.reshape(layer.weights.shape)
        name = self._add_qlinear_conv(
            tensor, kernel, bias, weight_scales / scales, zero_point, **layer.onnx_attributes
        )
        return QuantizedTensor(
            name, np.maximum(outputs, 0) if relu else outputs, scales, zero_point
        )

    def add_batch_norm(self, tensor: QuantizedTensor, gain: Array, shift: Array) -> QuantizedTensor:
        """Add batch normalization and a ReLU, as a depthwise 1-D convolution."""
        outputs = np.maximum(tensor.activations * gain + shift, 0)
        scales = self._compute_scales(outputs, zero_point=0)
        weight_scales = np.abs(gain * tensor.scales) / MAX_WEIGHT + 1e-12
        kernel = (MAX_WEIGHT * np.sign(gain)).astype(np.int8)[:, None, None]
        name = self._add_qlinear_conv(
            tensor, kernel, shift / weight_scales, weight_scales / scales, 0, group=len(gain)
        )
        return QuantizedTensor(name, outputs, scales, zero_point=0)

    def add_sum(self, left: QuantizedTensor, right: QuantizedTensor) -> QuantizedTensor:
        """Add the sum of two tensors with per-tensor scales, and a ReLU."""
        outputs = np.maximum(left.activations + right.activations, 0)
        scales = self._compute_scales(outputs, zero_point=0, per_tensor=True)
        name = self.add_node(
            "QLinearAdd",
            left.name,
            *_build_qparams(left.zero_point, left.scales[0] / scales[0]),
            right.name,
            *_build_qparams(right.zero_point, right.scales[0] / scales[0]),
            *_build_qparams(0),
            domain=_CONTRIB_DOMAIN,
        )
        return QuantizedTensor(name, outputs, scales, zero_point=0)

    def add_concatenation(self, left: QuantizedTensor, right: QuantizedTensor) -> QuantizedTensor:
        """Concatenate the channels of two tensors with the same zero point."""
        assert left.zero_point == right.zero_point
        return QuantizedTensor(
            self.add_node("Concat", left.name, right.name, axis=-1),
            np.concatenate([left.activations, right.activations], axis=-1),
            np.concatenate([left.scales, right.scales]),
            left.zero_point,
        )

    def serialize_network(
        self, input_name: str, band_count: int, output_name: str, dimension_count: int
    ) -> bytes:
        """Return an ONNX file that maps shape (1, time, band_count) to (1, dimension_count)."""
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(input_name, TensorProto.FLOAT, [1, "time", band_count])],
            [helper.make_tensor_value_info(output_name, TensorProto.FLOAT, [1, dimension_count])],
            list(self._constants.values()),
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def compute_signed_scales(self, activations: Array) -> Array:
        return self._compute_scales(activations, _SIGNED_ZERO_POINT)

    def _compute_scales(
        self, activations: Array, zero_point: int, *, per_tensor: bool = False
    ) -> Array:
        """Return for each channel a scale at which uint8 covers its `activations`."""
        rows = activations.reshape(-1, activations.shape[-1])
        peaks = np.maximum(rows.max(axis=0), -rows.min(axis=0) if zero_point else 0)
        # Narrow the spread between channels: unequal scales are folded into the next layer's
        # 7-bit weights, and outliers occur mostly in the channels with small peaks.
        if not zero_point or self.expects_outliers:
            peaks = np.sqrt(peaks * peaks.max())
        # A channel that is nearly inactive on the calibration inputs may be active on other audio.
        peaks = np.maximum(peaks, np.median(peaks) / 8 + 1e-9)
        if per_tensor:
            return np.full_like(peaks, _PER_TENSOR_HEADROOM * peaks.max() / (255 - zero_point))
        headroom = _OUTLIER_HEADROOM if self.expects_outliers else _HEADROOM
        return headroom * peaks / (255 - zero_point)

    def _add_qlinear_conv(
        self,
        tensor: QuantizedTensor,
        kernel: Array,
        bias: Array,
        kernel_scales: Array,
        output_zero_point: int,
        **attributes: Any,
    ) -> str:
        """Add a QLinearConv. It clips to 0..255, so `output_zero_point=0` includes a ReLU."""
        return self.add_node(
            "QLinearConv",
            tensor.name,
            *_build_qparams(tensor.zero_point),
            kernel,
            kernel_scales.astype("f"),
            np.int8(0),  # the kernel's zero point
            *_build_qparams(output_zero_point),
            np.rint(bias.astype("d")).clip(-(2**30), 2**30).astype(np.int32),
            domain=_CONTRIB_DOMAIN,
            channels_last=1,
            **attributes,
        )

    def _add_constant(self, value: Array | np.generic) -> str:
        """Return the name of an initializer that holds `value`. Equal values share one."""
        array = np.asarray(value)
        tensor = numpy_helper.from_array(array, f"c{len(self._constants)}")
        return self._constants.setdefault((array.dtype, array.shape, array.tobytes()), tensor).name


def _build_qparams(zero_point: int, scale: float = 1.0) -> tuple[np.float32, np.uint8]:
    """Return the scale and zero point inputs of a quantized operator."""
    return np.float32(scale), np.uint8(zero_point)
