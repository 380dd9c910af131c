"""The default model's int8 encoder, against its float32 original."""

import pytest

from earmark.models.encoders import load_float_encoder
from support.encoders import compute_embedding_cosine
from support.files import DEMO_DIRECTORY, get_recording_path


def test_quantization_shrinks_network_threefold(neural_model):
    assert neural_model.backend.extractor.network.size < load_float_encoder().network.size / 3


# The lengths lie on both sides of the network's segment boundary, at 200 input frames.
@pytest.mark.parametrize("frame_count", [51, 199, 200, 201, 640, 1400])
def test_quantization_preserves_embedding_at_any_length(frame_count, neural_model):
    audio_path = get_recording_path(speaker_index=frame_count % 7)

    cosine = compute_embedding_cosine(
        neural_model.backend.extractor, load_float_encoder(), audio_path, frame_count
    )

    assert cosine > 0.99


# The synthetic demo voices drive the last layers far beyond their calibrated range.
@pytest.mark.parametrize(
    "audio_path", sorted(DEMO_DIRECTORY.glob("*.opus")), ids=lambda path: path.stem
)
def test_quantization_preserves_embedding_of_outlier_voice(audio_path, neural_model):
    cosine = compute_embedding_cosine(
        neural_model.backend.extractor, load_float_encoder(), audio_path
    )

    assert cosine > 0.96
