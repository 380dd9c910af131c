"""Quantize an encoder to int8, provided that its embeddings are preserved."""

import logging
from dataclasses import replace

import numpy as np

from earmark.embedding.base import extract_evidence_values
from earmark.embedding.onnx_encoder import OnnxEncoder
from earmark.models.reference_speakers import compute_encoder_inputs
from earmark.models.registry import Quantizer
from earmark.quantization.campplus import is_campplus, quantize_campplus
from earmark.quantization.generic import quantize_convolutions
from earmark.utils.concurrency import limit_blas_threads

logger = logging.getLogger(__name__)

_QUANTIZERS = {"campplus": quantize_campplus, "generic": quantize_convolutions}
_INPUT_COUNT = 48
_CALIBRATION_INPUT_COUNT = 36  # the remaining inputs validate the result
_MIN_COSINE = 0.985  # minimum mean cosine similarity of int8 and float32 embeddings


def quantize_encoder(encoder: OnnxEncoder, quantizer: Quantizer | None = None) -> OnnxEncoder:
    """Return `encoder` in int8, or warn and return it unchanged if that fails or is inaccurate.

    Without `quantizer`, the network's architecture selects one. Calibration always uses the
    reference speakers, so the result and its cached embeddings do not depend on the corpus.
    """
    if encoder.source_digest:
        return encoder
    network = encoder.network.tobytes()
    inputs = compute_encoder_inputs(encoder.front_end, _INPUT_COUNT)
    try:
        quantizer = quantizer or ("campplus" if is_campplus(network) else "generic")
        with limit_blas_threads():  # makes the result independent of the CPU count
            int8_network = _QUANTIZERS[quantizer](network, inputs[:_CALIBRATION_INPUT_COUNT])
        int8_encoder = replace(
            encoder,
            network=np.frombuffer(int8_network, np.uint8),
            source_digest=encoder.network_digest,
        )
        cosines = [
            extract_evidence_values(int8_encoder, frames) @ extract_evidence_values(encoder, frames)
            for frames in inputs[_CALIBRATION_INPUT_COUNT:]
        ]
    except Exception as error:  # ONNX Runtime's exceptions have no common base
        logger.warning("%s is used unquantized: quantization failed (%s).", encoder.name, error)
        return encoder
    if np.mean(cosines) < _MIN_COSINE:
        logger.warning(
            "%s is used unquantized: its int8 embeddings match at cosine %.3f, below %g.",
            encoder.name,
            np.mean(cosines),
            _MIN_COSINE,
        )
        return encoder
    return int8_encoder
