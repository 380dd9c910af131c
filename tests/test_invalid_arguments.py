"""Invalid arguments raise earmark's errors, not those of the libraries that it calls."""

import numpy as np
import pytest

import earmark
from earmark.audio.decode import decode_audio


@pytest.mark.parametrize(
    "options", [{"span": (np.nan, 3)}, {"span": (3, 1)}, {"span": 3}, {"encoding": "mp3"}]
)
def test_input_rejects_invalid_option(options):
    with pytest.raises(earmark.EarmarkError):
        earmark.Input("a.wav", **options)


@pytest.mark.parametrize(("samples", "rate"), [(np.zeros(9), None), ([[1, 2], [3]], 8000)])
def test_decode_rejects_malformed_array(samples, rate):
    with pytest.raises(earmark.EarmarkError):
        decode_audio(earmark.Audio(samples, rate), 8000)


@pytest.mark.parametrize(
    "open_path",
    [
        pytest.param(lambda path: decode_audio(f"{path}.wav", 8000), id="decode_audio"),
        pytest.param(lambda path: earmark.Verifier(f"{path}.db"), id="Verifier"),
        pytest.param(earmark.read_trials, id="read_trials"),
        pytest.param(earmark.read_corpus, id="read_corpus"),
        pytest.param(earmark.Model.load, id="Model.load"),
        pytest.param(lambda path: earmark.Model.load().save(path), id="Model.save"),
    ],
)
def test_open_rejects_path_with_nul(open_path):
    with pytest.raises(earmark.EarmarkError):
        open_path("a\0")
