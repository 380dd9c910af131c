"""Quantize any ONNX network with ONNX Runtime's quantization tools."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx

from earmark.utils.arrays import Array
from earmark.utils.onnx import import_onnxruntime, open_session


def quantize_convolutions(network: bytes, calibration_inputs: Array) -> bytes:
    """Return `network` with int8 convolutions, by static quantization.

    The other layers stay in float32, so activations are converted at each convolution.
    """
    input_name = open_session(network).get_inputs()[0].name
    batches = ({input_name: features[None]} for features in calibration_inputs)
    with _import_quantization_tools() as tools, tempfile.TemporaryDirectory() as directory:
        input_path = Path(directory, "input.onnx")
        preprocessed_path = Path(directory, "preprocessed.onnx")
        output_path = Path(directory, "output.onnx")
        input_path.write_bytes(network)
        tools.quant_pre_process(input_path, preprocessed_path, skip_symbolic_shape=True)
        tools.quantize_static(
            preprocessed_path,
            output_path,
            SimpleNamespace(get_next=lambda: next(batches, None)),  # a CalibrationDataReader
            tools.QuantFormat.QOperator,
            ["Conv", "Relu"],
            per_channel=True,
            activation_type=tools.QuantType.QUInt8,
        )
        return output_path.read_bytes()


def quantize_lstms(network: bytes) -> bytes:
    """Return `network` with int8 LSTM weights, by dynamic quantization.

    LSTMs are memory-bound, so this halves their run time.
    """
    model = onnx.load_from_string(network)
    with _import_quantization_tools() as tools, tempfile.TemporaryDirectory() as directory:
        tools.quant_utils.add_pre_process_metadata(model)  # suppresses a spurious warning
        output_path = Path(directory, "output.onnx")
        tools.quantize_dynamic(model, output_path, ["LSTM"], per_channel=True)
        return output_path.read_bytes()


@contextmanager
def _import_quantization_tools() -> Iterator[Any]:
    """Yield `onnxruntime.quantization`, and keep it from configuring the root logger."""
    import_onnxruntime()
    from onnxruntime import quantization

    null_handler = logging.NullHandler()
    logging.root.addHandler(null_handler)
    try:
        yield quantization
    finally:
        logging.root.removeHandler(null_handler)
