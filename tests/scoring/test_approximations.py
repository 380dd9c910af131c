"""Bounds on the LLR error of the approximations that save time or space."""

from dataclasses import replace
from itertools import combinations

import numpy as np

import earmark
from earmark.utils.arrays import QuantizedMatrix
from support.files import get_recording_path
from support.models import SMALL_MODEL_OPTIONS


def compute_pairwise_llrs(model):
    recordings = [
        earmark.hear(model, get_recording_path(speaker_index, chapter_index))
        for speaker_index in range(6)
        for chapter_index in range(2)
    ]
    pairs = combinations(recordings, 2)
    return np.array([earmark.compare(*pair, model=model).llr for pair in pairs])


def test_beam_pruning_has_bounded_llr_error():
    model = earmark.Model.load()
    model = replace(model, compensation=replace(model.compensation, lexical_penalty=None))
    wide_beam_extractor = replace(model.backend.extractor, beam=80.0)
    wide_beam_model = replace(model, backend=replace(model.backend, extractor=wide_beam_extractor))

    errors = np.abs(compute_pairwise_llrs(model) - compute_pairwise_llrs(wide_beam_model))

    assert 0 < errors.mean() < 0.5
    assert errors.max() < 2


def test_matrix_quantization_has_bounded_llr_error(
    training_corpus, get_small_model_path, monkeypatch
):
    def store_unquantized(cls, values):
        unit_step = np.ones(values.shape[1], np.float32)
        return cls(values.astype(np.float32), np.zeros_like(unit_step), unit_step)

    quantized_llrs = compute_pairwise_llrs(earmark.Model.load(get_small_model_path("telephone")))
    monkeypatch.setattr(QuantizedMatrix, "from_values", classmethod(store_unquantized))
    unquantized_model = earmark.train(training_corpus, **SMALL_MODEL_OPTIONS["telephone"])

    errors = np.abs(quantized_llrs - compute_pairwise_llrs(unquantized_model))

    assert 0 < errors.max() < 0.05
