"""Verification detects edited copies of enrolled audio, and does not flag new speech."""

import numpy as np
import pytest

import earmark
from earmark.audio.augmentation import simulate_channel
from earmark.audio.decode import decode_audio
from support.audio import SAMPLE_RATE, encode_audio, make_audio, read_samples
from support.files import get_recording_path, list_chapters
from support.replay_edits import EDITS, apply_combined_edits

SPEAKER_COUNT = 4


def attenuate_and_encode_mp3(samples, rng):
    return decode_audio(encode_audio(samples / 30, 44100, "MP3"), SAMPLE_RATE)[0]


def take_excerpt(samples, rng):
    return samples[20085:130000]


def take_short_excerpt(samples, rng):
    return samples[40085:88000]


def change_channel(samples, rng):
    return simulate_channel(samples, SAMPLE_RATE, rng)


def append_to_replay(new_speaker_index):
    """Return 10 s that speaker 2 enrolled, followed by 12 s of new speech."""
    replayed_samples = read_samples(get_recording_path(2), 10)
    new_samples = read_samples(get_recording_path(new_speaker_index, recording_index=1), 12)
    return make_audio(np.r_[replayed_samples, new_samples])


@pytest.fixture(scope="module")
def verifier(tmp_path_factory):
    """A verifier whose speakers are named by their index, and enrolled on recordings 2 and 0."""
    with earmark.Verifier(tmp_path_factory.mktemp("replays") / "voices.db") as enrolled_verifier:
        for speaker_index in range(SPEAKER_COUNT):
            paths = [get_recording_path(speaker_index, recording_index=index) for index in (2, 0)]
            enrolled_verifier.enroll(str(speaker_index), paths)
        yield enrolled_verifier


@pytest.mark.parametrize(
    "apply_edit",
    [
        *(edit for edit in EDITS if edit is not apply_combined_edits),
        attenuate_and_encode_mp3,
        take_excerpt,
        take_short_excerpt,
        change_channel,
    ],
)
def test_verify_rejects_edited_replay(apply_edit, verifier):
    for speaker_index in range(SPEAKER_COUNT):
        samples = read_samples(get_recording_path(speaker_index))
        edited_samples = apply_edit(samples, np.random.default_rng(speaker_index))

        decision = verifier.verify(str(speaker_index), make_audio(edited_samples), adapt=True)

        assert decision.reason == "replay"


@pytest.mark.parametrize("speaker_index", range(SPEAKER_COUNT))
def test_verify_does_not_flag_new_speech(verifier, speaker_index):
    chapters = list(list_chapters("dev").values())[speaker_index]
    for path, seconds in zip([chapters[0][1], *chapters[1]], [2, 3, 9, 20], strict=False):
        decision = verifier.verify(str(speaker_index), make_audio(read_samples(path, seconds)))

        assert decision.reason != "replay"


def test_verify_accepts_target_speech_after_replay(verifier):
    decision = verifier.verify("2", append_to_replay(new_speaker_index=2))

    assert decision.accepted
    assert decision.turns[0].start > 9


def test_verify_rejects_impostor_speech_after_replay(verifier):
    assert not verifier.verify("2", append_to_replay(new_speaker_index=3))
