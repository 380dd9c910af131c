"""An encoder that was exported without a dynamic time axis cannot be used."""

import pytest

import earmark
from earmark.models.encoders import load_encoder
from support.files import get_shared_path


def test_load_encoder_rejects_fixed_input_length():
    with pytest.raises(earmark.ModelError, match="fixed input length of 200"):
        load_encoder(get_shared_path("awkward/fixed-200-frames.onnx"), "wespeaker")
