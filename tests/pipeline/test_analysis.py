"""`hear`, `HeardRecording` and the labeling of inputs."""

import numpy as np
import pytest

import earmark
from earmark.pipeline.analysis import label_inputs
from support.audio import SAMPLE_RATE, make_audio, read_samples
from support.files import DEMO_DIRECTORY, get_recording_path


def test_compare_error_names_unnamed_input_by_position():
    speech = make_audio(read_samples(get_recording_path(0)))
    silence = make_audio(np.zeros(SAMPLE_RATE))

    with pytest.raises(earmark.SpeechError, match="samples 2 of 2: ") as error_info:
        earmark.compare(speech, silence)

    assert error_info.value.origin == "samples 2 of 2"
    assert error_info.value.detail.startswith("no speech found")


@pytest.mark.parametrize(
    ("sources", "expected_labels"),
    [([b""], ["audio"]), (["call.wav", b""], ["call.wav", "audio 2 of 2"])],
)
def test_label_inputs_numbers_only_ambiguous_labels(sources, expected_labels):
    assert [audio.label for audio in label_inputs(sources)] == expected_labels


def test_keep_voices_records_excluded_voices():
    recording = earmark.hear(earmark.Model.load(), DEMO_DIRECTORY / "john-1.opus")

    filtered_recording = recording.keep_voices([])

    assert filtered_recording.voices == ()
    assert filtered_recording.excluded_voices == recording.voices
