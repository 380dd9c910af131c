"""A tiny ONNX speaker encoder, and a comparison of two encoders."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import earmark
from earmark.embedding.base import extract_evidence_values
from earmark.pipeline.speech_loader import load_speech

CAMPPLUS_PATH = "models/campplus_test_only.onnx"  # for `get_shared_path`
_TOY_DIMENSION_COUNT = 64


def write_toy_encoder(path, band_count=80):
    """Write an encoder with no metadata, which averages a rectified random projection."""
    weights = np.random.default_rng(0).standard_normal((band_count, _TOY_DIMENSION_COUNT), "f")
    nodes = [
        helper.make_node("MatMul", ["features", "weights"], ["projected"]),
        helper.make_node("Relu", ["projected"], ["rectified"]),
        helper.make_node("ReduceMean", ["rectified"], ["embedding"], axes=[1], keepdims=0),
    ]
    graph = helper.make_graph(
        nodes,
        "toy",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["B", "T", band_count])],
        [
            helper.make_tensor_value_info(
                "embedding", TensorProto.FLOAT, ["B", _TOY_DIMENSION_COUNT]
            )
        ],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, path)
    return path


def compute_embedding_cosine(encoder, reference_encoder, audio_path, frame_count=None):
    """Return the cosine between two encoders' embeddings of the first `frame_count` frames."""
    front_end = reference_encoder.front_end
    speech = load_speech(earmark.Input(audio_path), front_end.rate)
    frames = front_end.compute_features(speech)[:frame_count]
    embedding = extract_evidence_values(encoder, frames)
    return embedding @ extract_evidence_values(reference_encoder, frames)
