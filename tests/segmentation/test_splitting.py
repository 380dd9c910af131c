"""Splitting a speech mask into segments."""

import numpy as np
import pytest

from earmark.segmentation.splitting import has_speaker_changes, split_speech
from earmark.vad.base import LocalSpeaker, Speech, VadResult


def make_mask(*runs):
    mask = np.zeros(1000, bool)
    for start, end in runs:
        mask[start:end] = True
    return mask


def make_speech(speech_mask, local_speakers=()):
    return Speech(frame_features=None, vad_result=VadResult(speech_mask, 0.0, local_speakers))


def count_segment_frames(speech, music_runs=()):
    segments = split_speech(
        speech,
        make_mask(*music_runs),
        min_seconds=0.5,
        max_seconds=4.0,
        max_dominant_seconds=6.5,
        pause_seconds=0.6,
    )
    return [segment.speech_mask.sum() for segment in segments]


@pytest.mark.parametrize(
    ("speech_runs", "expected_frame_counts"),
    [
        pytest.param([(0, 100), (120, 220)], [200], id="short pause"),
        pytest.param([(0, 100), (180, 300)], [100, 120], id="long pause"),
        pytest.param([(0, 600)], [300, 300], id="over max_seconds"),
        pytest.param([(0, 10)], [], id="too short"),
    ],
)
def test_split_speech_applies_durations(speech_runs, expected_frame_counts):
    assert count_segment_frames(make_speech(make_mask(*speech_runs))) == expected_frame_counts


def test_split_speech_separates_music():
    speech = make_speech(make_mask((0, 300)))

    assert count_segment_frames(speech, music_runs=[(0, 100)]) == [200, 100]


def test_split_speech_separates_local_speakers():
    speakers = (LocalSpeaker(0, make_mask((0, 120))), LocalSpeaker(0, make_mask((120, 300))))
    speech = make_speech(make_mask((0, 300)), speakers)

    assert has_speaker_changes(speech)
    assert count_segment_frames(speech) == [120, 180]


def test_split_speech_gives_overlap_to_dominant_speaker_in_one_segment():
    command_mask = make_mask((100, 600))
    speakers = (
        LocalSpeaker(0, make_mask((0, 1000)), dominated_mask=command_mask),
        LocalSpeaker(0, command_mask),
    )

    assert count_segment_frames(make_speech(make_mask((0, 1000)), speakers)) == [100, 400, 500]
