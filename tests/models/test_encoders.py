"""Loading an encoder that the user selects."""

import onnx
import pytest

import earmark
from earmark.models.encoders import load_encoder
from support.encoders import CAMPPLUS_PATH, write_toy_encoder
from support.files import get_shared_path, write_file


@pytest.fixture
def encoder_path(tmp_path):
    return write_toy_encoder(tmp_path / "toy.onnx")


def test_load_rejects_unsupported_framework(encoder_path):
    network = onnx.load(encoder_path)
    onnx.helper.set_model_props(network, {"framework": "nemo"})
    onnx.save(network, encoder_path)

    with pytest.raises(earmark.ModelError, match="is from the framework 'nemo'"):
        load_encoder(encoder_path, "wespeaker")


def test_load_rejects_external_weights(encoder_path):
    onnx.save(onnx.load(encoder_path), encoder_path, save_as_external_data=True)

    with pytest.raises(earmark.ModelError, match="weights in an external file"):
        load_encoder(encoder_path, "wespeaker")


def test_load_requires_family_if_file_declares_none(encoder_path):
    with pytest.raises(earmark.ModelError, match="does not declare its family"):
        load_encoder(encoder_path)


def test_load_rejects_family_that_conflicts_with_file():
    with pytest.raises(earmark.ModelError, match=r"family='wespeaker' conflicts with .*3d-speaker"):
        load_encoder(get_shared_path(CAMPPLUS_PATH), "wespeaker")


def test_load_rejects_wrong_band_count(tmp_path):
    path = write_toy_encoder(tmp_path / "narrow.onnx", band_count=40)

    with pytest.raises(earmark.ModelError, match="is not a speaker encoder"):
        load_encoder(path, "wespeaker")


def test_load_rejects_non_onnx_file(tmp_path):
    with pytest.raises(earmark.ModelError, match="not a valid ONNX model"):
        load_encoder(write_file(tmp_path / "text.onnx", "hello"))


def test_missing_onnx_path_is_not_treated_as_repository():
    with pytest.raises(earmark.ModelError, match="no such file"):
        load_encoder("models/missing.onnx")


def test_load_rejects_downloaded_text_encoder():
    with pytest.raises(earmark.ModelError) as error_info:
        load_encoder("Xenova/all-MiniLM-L6-v2")

    if "cannot be downloaded" in str(error_info.value):
        pytest.skip("needs Hugging Face")
    assert "is not a speaker encoder" in str(error_info.value)
