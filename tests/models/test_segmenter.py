"""This machine's segmenter, and which models store it."""

import shutil
from dataclasses import replace

import earmark
from earmark.models.catalog import load_segmenter
from earmark.serialization import encode_file


def test_corrupt_quantized_file_is_rebuilt(neural_model_directory, tmp_path, monkeypatch):
    model_directory = shutil.copytree(neural_model_directory, tmp_path / "models")
    monkeypatch.setenv("EARMARK_MODELS", str(model_directory))
    (quantized_path,) = model_directory.glob("segmentation-*")
    expected_content = quantized_path.read_bytes()
    quantized_path.write_bytes(expected_content[:1000])

    segmenter = load_segmenter()

    assert segmenter
    assert quantized_path.read_bytes() == expected_content


def test_built_in_model_uses_segmenter_without_storing_it(segmented_telephone_model):
    assert segmented_telephone_model.segmenter is load_segmenter()

    decoded_model = earmark.Model.from_bytes(encode_file(segmented_telephone_model))

    assert decoded_model.diarization.segmenter is None


def test_neural_model_stores_its_segmenter(neural_model):
    decoded_model = earmark.Model.from_bytes(encode_file(neural_model))

    assert decoded_model.diarization.segmenter is not None
    assert decoded_model.segmenter is decoded_model.diarization.segmenter


def test_model_without_diarization_has_no_segmenter(segmented_telephone_model):
    assert replace(segmented_telephone_model, diarization=None).segmenter is None
