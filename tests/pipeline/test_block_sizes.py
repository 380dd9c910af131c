"""The analysis does not depend on how the samples are divided into blocks."""

import numpy as np
import pytest

import earmark
from earmark.audio.decode import decode_audio
from earmark.pipeline.chunking import ChunkedAnalyzer
from earmark.pipeline.diarizer_factory import create_diarizer
from support.files import get_recording_path


@pytest.mark.parametrize("block_size", [160, 7919])
def test_blockwise_analysis_matches_whole_recording(block_size):
    model = earmark.Model.load()
    paths = [get_recording_path(0, recording_index=index) for index in range(2)]
    samples = np.concatenate([decode_audio(path, model.rate).T for path in paths])
    expected_evidence = earmark.hear(model, earmark.Audio(samples, model.rate)).evidence
    analyzer = ChunkedAnalyzer(create_diarizer(model))

    for start in range(0, len(samples), block_size):
        analyzer.add_samples(samples[start : start + block_size])
    (analysis,) = analyzer.finish()

    np.testing.assert_array_equal(analysis.voices[0].evidence.values, expected_evidence.values)
