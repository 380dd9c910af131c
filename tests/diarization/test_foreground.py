"""Foreground voices of real call sides."""

import pytest

import earmark
from support.files import get_shared_path


@pytest.mark.parametrize(
    ("call_id", "expected_voice_count"),
    [
        pytest.param("f8875f281dc1427a", 1, id="brief replies cluster apart"),
        pytest.param("06f5d96bd7e64511", 2, id="a child talks too"),
    ],
)
def test_call_side_has_one_foreground_voice_per_speaker(
    neural_model, call_id, expected_voice_count
):
    (path,) = get_shared_path("bank-calls/audio").glob(f"*/*/{call_id}-caller.opus")

    voices = earmark.hear(neural_model, path).voices

    assert sum(voice.is_foreground for voice in voices) == expected_voice_count
