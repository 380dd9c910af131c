"""The accuracy check of int8 encoders, and their compatibility with the float32 originals."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

import earmark
from earmark.models import quantized_encoder
from earmark.models.encoders import load_encoder, load_float_encoder
from support.encoders import write_toy_encoder
from support.files import DEMO_DIRECTORY

TEST_PATH = DEMO_DIRECTORY / "john-2.opus"


@pytest.fixture
def float_store(neural_model, tmp_path):
    """The `path` of a store made with the float32 encoder, a `decision` in it, and its `export`."""
    float_backend = replace(neural_model.backend, extractor=load_float_encoder())
    path = tmp_path / "float32.db"
    with earmark.Verifier(path, replace(neural_model, backend=float_backend)) as verifier:
        verifier.enroll("john", DEMO_DIRECTORY / "john-1.opus")
        decision = verifier.verify("john", TEST_PATH)
        return SimpleNamespace(path=path, decision=decision, export=verifier.export())


def test_inaccurate_quantization_returns_original_encoder(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(quantized_encoder, "_MIN_COSINE", 1.1)
    encoder = load_encoder(write_toy_encoder(tmp_path / "toy.onnx"), "wespeaker")

    assert quantized_encoder.quantize_encoder(encoder) is encoder
    assert "match at cosine" in caplog.text


def test_float_store_opens_with_int8_model_name(float_store):
    with earmark.Verifier(float_store.path, "neural") as verifier:
        assert verifier.verify("john", TEST_PATH) == float_store.decision


def test_float_export_imports_into_int8_store(float_store, tmp_path):
    with earmark.Verifier(tmp_path / "int8.db", "neural") as verifier:
        verifier.import_(float_store.export)

        decision = verifier.verify("john", TEST_PATH)

    assert decision.llr == pytest.approx(float_store.decision.llr, rel=0.1)
