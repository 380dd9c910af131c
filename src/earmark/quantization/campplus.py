"""Rebuild 3D-Speaker's ONNX export of CAM++ (Wang et al., 2023) as an int8 graph.

Tensors have channels last, and stay in uint8 between layers. The export computes each layer's
context-aware mask for every frame. The mask is constant within a segment, so this graph computes
it once for each segment.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import onnx
from scipy import special

from earmark.quantization.graph import Convolution, GraphBuilder, QuantizedTensor
from earmark.utils.arrays import Array

_INPUT_NAME = "x"
_HEAD_CHANNEL_COUNT = 32
_DENSE_LAYER_COUNTS = (12, 24, 16)  # the layer count of each dense block
# The masks of the last layers are near 0 except for rare voices, which give far larger activations.
_OUTLIER_LAYER_COUNT = 9
_SEGMENT_FRAMES = 100
_OPERATOR_COUNTS = {"Conv": 225, "BatchNormalization": 56, "Sigmoid": sum(_DENSE_LAYER_COUNTS)}


def is_campplus(network: bytes) -> bool:
    """Return whether `network` has the operator counts of the CAM++ export."""
    counts = Counter(node.op_type for node in onnx.load_from_string(network).graph.node)
    return all(counts[operator] == count for operator, count in _OPERATOR_COUNTS.items())


def quantize_campplus(network: bytes, calibration_inputs: Array) -> bytes:
    """Return `network` in int8. `calibration_inputs` has shape (inputs, time, bands)."""
    graph = GraphBuilder()
    layers = _LayerReader(network)
    tensor = _add_head(graph, layers, calibration_inputs)
    tdnn_output = graph.add_convolution(tensor, layers.read_convolution_after_head(), relu=True)
    tensor = _convert_to_signed(graph, tdnn_output)
    pooling = _SegmentPooling(graph, tdnn_output)

    for block_number, layer_count in enumerate(_DENSE_LAYER_COUNTS, 1):
        is_last_block = block_number == len(_DENSE_LAYER_COUNTS)
        for remaining_count in range(layer_count, 0, -1):
            graph.expects_outliers = is_last_block and remaining_count <= _OUTLIER_LAYER_COUNT
            layer_output = _add_dense_layer(graph, layers, pooling, tensor)
            tensor = graph.add_concatenation(tensor, layer_output)
        normalized = graph.add_batch_norm(tensor, *layers.read_batch_norm())
        tensor = graph.add_convolution(normalized, layers.read_convolution(), relu=is_last_block)

    projection = layers.read_convolution()
    gain, shift = layers.read_batch_norm()
    weights = projection.weight_matrix * np.tile(tensor.scales, 2)[:, None] * gain
    statistics = _add_statistics_pooling(graph, tensor, pooling.frame_count)
    embedding = graph.add_node("Gemm", statistics, weights, projection.bias * gain + shift)
    return graph.serialize_network(_INPUT_NAME, calibration_inputs.shape[-1], embedding, len(shift))


class _LayerReader:
    """Reads the export's layers of each type in the order of their nodes."""

    def __init__(self, network: bytes) -> None:
        graph = onnx.load_from_string(network).graph
        self._tensors = {tensor.name: tensor for tensor in graph.initializer} | {
            node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"
        }
        self._nodes = {
            operator: iter([node for node in graph.node if node.op_type == operator])
            for operator in _OPERATOR_COUNTS
        }

    def read_convolution(self) -> Convolution:
        """Return the next convolution, with time moved from the last spatial axis to the first."""
        (weights, *bias), attributes = self._read_node("Conv")
        return Convolution(
            weights.swapaxes(2, -1),
            bias[0] if bias else np.zeros(len(weights), "f"),
            list(attributes["strides"].ints)[::-1],
            list(attributes["dilations"].ints)[::-1],
        )

    def read_convolution_after_head(self) -> Convolution:
        """Return the next convolution, its inputs reordered from channel-major to band-major."""
        layer = self.read_convolution()
        output_count, _, kernel_size = layer.weights.shape
        weights = layer.weights.reshape(output_count, _HEAD_CHANNEL_COUNT, -1, kernel_size)
        return replace(layer, weights=weights.swapaxes(1, 2).reshape(layer.weights.shape))

    def read_batch_norm(self) -> tuple[Array, Array]:
        """Return the next batch normalization as a gain and a shift for each channel."""
        (scale, shift, mean, variance), attributes = self._read_node("BatchNormalization")
        gain = scale / np.sqrt(variance + attributes["epsilon"].f)
        return gain, shift - gain * mean

    def _read_node(self, operator: str) -> tuple[list[Array], dict[str, onnx.AttributeProto]]:
        node = next(self._nodes[operator])
        parameters = [onnx.numpy_helper.to_array(self._tensors[name]) for name in node.input[1:]]
        return parameters, {attribute.name: attribute for attribute in node.attribute}


class _SegmentPooling:
    """Nodes for a layer's context: its mean over the input plus its mean over the segment.

    Attributes:
        frame_count: The name of the input's length, a float32 scalar.
        segment_indices: The name of each frame's segment index, shape (time,).
        matrix: The name of the matrix that maps frames to contexts, shape (segments, time).
    """

    def __init__(self, graph: GraphBuilder, tensor: QuantizedTensor) -> None:
        add_node = graph.add_node
        length = add_node("Gather", add_node("Shape", tensor.name), np.int64(1))
        self.frame_count = add_node("Cast", length, to=onnx.TensorProto.FLOAT)
        frame_indices = add_node("Range", np.int64(0), length, np.int64(1))
        self.segment_indices = add_node("Div", frame_indices, np.int64(_SEGMENT_FRAMES))

        last_index = add_node("Gather", self.segment_indices, np.int64(-1))
        segment_count = add_node("Add", last_index, np.int64(1))
        segment_range = add_node("Range", np.int64(0), segment_count, np.int64(1))
        segment_column = add_node("Unsqueeze", segment_range, np.array([1]))
        segment_mask = add_node("Equal", segment_column, self.segment_indices)
        membership = add_node("Cast", segment_mask, to=onnx.TensorProto.FLOAT)
        mean_weights = add_node("Div", membership, add_node("ReduceSum", membership, np.array([1])))
        self.matrix = add_node("Add", mean_weights, add_node("Reciprocal", self.frame_count))


def _compute_context(activations: Array) -> Array:
    """Return the context that `_SegmentPooling` gives each frame of `activations`."""
    boundaries = range(_SEGMENT_FRAMES, activations.shape[1], _SEGMENT_FRAMES)
    segment_means = [
        np.broadcast_to(segment.mean(axis=1, keepdims=True), segment.shape)
        for segment in np.split(activations, boundaries, axis=1)
    ]
    return np.concatenate(segment_means, axis=1) + activations.mean(axis=1, keepdims=True)


def _add_head(
    graph: GraphBuilder, layers: _LayerReader, calibration_inputs: Array
) -> QuantizedTensor:
    """Add the 2-D residual blocks. Their output has shape (1, time, bands * channels)."""
    features = graph.add_node("Unsqueeze", _INPUT_NAME, np.array([3]))
    tensor = graph.add_float_convolution(
        features, calibration_inputs[..., None], layers.read_convolution()
    )
    for is_downsampling in True, False, True, False:
        hidden = graph.add_convolution(tensor, layers.read_convolution(), relu=True)
        residual_layer = layers.read_convolution()
        if is_downsampling:
            shortcut_layer = layers.read_convolution()
            tensor = graph.add_convolution(tensor, shortcut_layer, relu=False, per_tensor=True)
        residual = graph.add_convolution(hidden, residual_layer, relu=False, per_tensor=True)
        tensor = graph.add_sum(tensor, residual)
    tensor = graph.add_convolution(tensor, layers.read_convolution(), relu=True)
    input_count, frame_count, band_count, _ = tensor.activations.shape
    return QuantizedTensor(
        graph.add_node("Reshape", tensor.name, np.array([0, 0, -1])),
        tensor.activations.reshape(input_count, frame_count, -1),
        np.tile(tensor.scales, band_count),
        tensor.zero_point,
    )


def _convert_to_signed(graph: GraphBuilder, tensor: QuantizedTensor) -> QuantizedTensor:
    """Requantize `tensor` to the zero point of the dense layers' outputs, for concatenation."""
    scale_ratios = tensor.scales / graph.compute_signed_scales(tensor.activations)
    rescaled = graph.add_node("Mul", graph.add_dequantization(tensor), scale_ratios)
    return graph.add_quantization(rescaled, tensor.activations)


def _add_dense_layer(
    graph: GraphBuilder, layers: _LayerReader, pooling: _SegmentPooling, tensor: QuantizedTensor
) -> QuantizedTensor:
    """Add a bottleneck, a TDNN layer, and the context-aware mask that gates the TDNN's output."""
    normalized = graph.add_batch_norm(tensor, *layers.read_batch_norm())
    bottleneck = graph.add_convolution(normalized, layers.read_convolution(), relu=True)
    tdnn_output = graph.add_convolution(bottleneck, layers.read_convolution(), relu=False)

    # The mask in NumPy, on the calibration activations, for the output's range.
    hidden_layer = layers.read_convolution()
    mask_layer = layers.read_convolution()
    hidden_values = hidden_layer.compute_output(_compute_context(bottleneck.activations))
    mask_values = special.expit(mask_layer.compute_output(np.maximum(hidden_values, 0)))
    outputs = tdnn_output.activations * mask_values

    # The same mask in the graph, in float32, with one row for each segment.
    add_node = graph.add_node
    frames = add_node("Flatten", graph.add_dequantization(bottleneck), axis=2)
    context = add_node("MatMul", pooling.matrix, frames)
    hidden_weights = hidden_layer.weight_matrix * bottleneck.scales[:, None]
    hidden = add_node("Relu", add_node("Gemm", context, hidden_weights, hidden_layer.bias))
    mask = add_node("Sigmoid", add_node("Gemm", hidden, mask_layer.weight_matrix, mask_layer.bias))
    scaled_mask = add_node("Mul", mask, tdnn_output.scales / graph.compute_signed_scales(outputs))
    frame_mask = add_node("Gather", scaled_mask, pooling.segment_indices)
    masked_output = add_node("Mul", graph.add_dequantization(tdnn_output), frame_mask)
    return graph.add_quantization(masked_output, outputs)


def _add_statistics_pooling(graph: GraphBuilder, tensor: QuantizedTensor, frame_count: str) -> str:
    """Add each channel's mean and unbiased standard deviation over time, concatenated."""
    add_node = graph.add_node
    values = graph.add_dequantization(tensor)
    mean = add_node("ReduceMean", values, axes=[1], keepdims=0)
    square_sum = add_node("ReduceSumSquare", add_node("Sub", values, mean), axes=[1], keepdims=0)
    variance = add_node("Div", square_sum, add_node("Sub", frame_count, np.float32(1)))
    return add_node("Concat", mean, add_node("Sqrt", variance), axis=1)
