"""Clustering diarization of long recordings."""

import numpy as np

import earmark
from support.audio import make_audio
from support.conversations import ANN, BOB, make_conversation
from support.files import get_recording_path


def test_segment_limit_preserves_voices(neural_model, monkeypatch):
    monkeypatch.setattr("earmark.diarization.diarizer._MAX_SEGMENT_COUNT", 20)
    conversations = [
        make_conversation(
            get_recording_path(ANN, recording_index=recording_index),
            get_recording_path(BOB, recording_index=recording_index),
        )[0]
        for recording_index in range(3)
    ]

    voices = earmark.hear(neural_model, make_audio(np.concatenate(conversations))).voices

    foreground_seconds = [voice.seconds for voice in voices if voice.is_foreground]
    assert sum(len(voice.segments) for voice in voices) <= 20
    assert len(foreground_seconds) == 2
    assert min(foreground_seconds) > 35
