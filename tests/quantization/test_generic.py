"""The segmenter with int8 LSTMs, against its float32 original."""

from dataclasses import replace

import numpy as np
import pytest

from earmark.models.networks import fetch_network
from earmark.segmentation.pyannote import Segmenter
from support.audio import SAMPLE_RATE, read_samples
from support.files import get_shared_path


@pytest.fixture
def float_segmenter(neural_model):
    return Segmenter(np.frombuffer(fetch_network("segmentation"), np.uint8))


def test_lstm_quantization_halves_network_size(neural_model, float_segmenter):
    assert neural_model.segmenter.network.size < float_segmenter.network.size / 2


def test_lstm_quantization_preserves_speech_mask(neural_model, float_segmenter):
    meeting_path = min(get_shared_path("domains/ami").glob("*.opus"))

    def compute_speech_mask(segmenter):
        preprocessor = replace(neural_model.front_end.preprocessor, vad=segmenter)
        return preprocessor.detect_speech(read_samples(meeting_path), SAMPLE_RATE).speech_mask

    int8_mask = compute_speech_mask(neural_model.segmenter)
    float_mask = compute_speech_mask(float_segmenter)

    assert float_mask.any()
    assert (int8_mask == float_mask).mean() > 0.97
