"""The embeddings that an ONNX encoder computes."""

from dataclasses import replace

import numpy as np

import earmark
from earmark.embedding.base import extract_evidence_values
from earmark.models.encoders import load_encoder
from earmark.pipeline.speech_loader import load_speech
from earmark.utils import onnx
from earmark.vad.base import VadResult
from support.encoders import CAMPPLUS_PATH, write_toy_encoder
from support.files import get_shared_path


def test_campplus_embedding_matches_reference_implementation():
    encoder = load_encoder(get_shared_path(CAMPPLUS_PATH))
    speech = load_speech(earmark.Input(get_shared_path("corpus/dev/ls1272/128104/00.opus")), 16000)
    all_frames = replace(speech, vad_result=VadResult(np.ones_like(speech.speech_mask)))
    expected = np.loadtxt(get_shared_path("oracles/campplus_ls1272-128104-00.txt"))

    embedding = extract_evidence_values(encoder, encoder.front_end.compute_features(all_frames))

    assert embedding @ expected / np.linalg.norm(expected) > 0.999


def test_long_input_is_embedded_in_equal_chunks(tmp_path, monkeypatch):
    encoder = load_encoder(write_toy_encoder(tmp_path / "toy.onnx"), "wespeaker")
    chunk = np.random.default_rng(0).standard_normal((2500, 80), "f")
    run_session = onnx.run_session
    input_lengths = []

    def record_input_length(session, batch):
        input_lengths.append(batch.shape[1])
        return run_session(session, batch)

    monkeypatch.setattr(onnx, "run_session", record_input_length)

    long_embedding = extract_evidence_values(encoder, np.tile(chunk, (4, 1)))
    chunk_embedding = extract_evidence_values(encoder, chunk)

    np.testing.assert_allclose(long_embedding, chunk_embedding, atol=1e-6)
    assert input_lengths == [2500] * 5
