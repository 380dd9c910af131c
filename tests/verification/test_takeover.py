"""The whole recording must confirm a takeover that a live session suspects."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import earmark
from earmark.management.verify_and_adapt import verify_speaker
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.store.speaker_store import SpeakerStore
from earmark.verification.call_checks import LiveFindings, detect_takeover
from earmark.verification.trials import score_best_voice
from support.audio import make_audio
from support.conversations import AGENT, ANN, BOB
from support.streams import read_speech


@cache
def analyze_turns(model, *turns):
    """Analyze consecutive turns. Each is the arguments of `read_speech`."""
    return earmark.hear(model, make_audio(np.concatenate([read_speech(*turn) for turn in turns])))


@pytest.fixture
def store(neural_model, tmp_path):
    """A store with "ann", and with "agent" in the group `ignored`."""
    with earmark.Verifier(tmp_path / "voices.db") as verifier:
        verifier.enroll("ann", analyze_turns(neural_model, (ANN, 0)))
        verifier.enroll("agent", analyze_turns(neural_model, (AGENT, 0)), group="ignored")
    with SpeakerStore(tmp_path / "voices.db") as store:
        yield store


def verify_suspected_call(store, recording):
    return verify_speaker(
        store, "ann", recording, live_findings=LiveFindings(suspects_takeover=True)
    )


@pytest.mark.parametrize(
    ("turns", "expected_reason"),
    [
        pytest.param([(ANN, 1, 8), (BOB, 1, 8)], "speaker changed", id="takeover"),
        pytest.param([(ANN, 1, 12), (BOB, 1, 4)], "speaker changed", id="short takeover"),
        pytest.param([(ANN, 1, 8), (BOB, 1, 8), (AGENT, 1, 8)], "speaker changed", id="then agent"),
        pytest.param([(ANN, 1, 8)], "match", id="one voice"),
        pytest.param([(ANN, 1, 8), (AGENT, 1, 8)], "match", id="ignored voice last"),
        pytest.param([(ANN, 1, 8), (BOB, 1, 8), (ANN, 2, 5)], "match", id="caller returns"),
        pytest.param([(BOB, 1, 8), (ANN + 2, 1, 8)], "no match", id="two impostors"),
    ],
)
def test_suspected_takeover_requires_other_last_voice(store, neural_model, turns, expected_reason):
    recording = analyze_turns(neural_model, *turns)

    assert verify_suspected_call(store, recording).reason == expected_reason


def test_verify_accepts_file_in_which_other_voice_is_last(store, neural_model):
    assert verify_speaker(store, "ann", analyze_turns(neural_model, (ANN, 1, 8), (BOB, 1, 8)))


def test_speaker_split_into_two_voices_is_no_takeover(store, neural_model):
    recording = analyze_turns(neural_model, (ANN, 1))
    (voice,) = recording.voices
    *first_segments, last_segment = sorted(
        voice.segments, key=lambda segment: segment.frame_runs[0, 0]
    )
    voices = (
        voice.with_segments(first_segments),
        replace(voice, segments=(last_segment,), number=2),
    )
    recording = replace(recording, voices=voices)

    with store.open_snapshot(recording) as snapshot:
        speaker = snapshot.speakers.get_speaker("ann")
        trial = score_best_voice(
            snapshot, speaker, recording.keep_voices(voices[:1]), DEFAULT_THRESHOLD
        )

        assert not detect_takeover(snapshot, trial, recording, DEFAULT_THRESHOLD)
        assert detect_takeover(snapshot, trial, recording, threshold_llr=1000.0)
