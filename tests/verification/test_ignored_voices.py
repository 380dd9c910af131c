"""The rule that finds ignored voices: on given LLRs, and on real calls."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import earmark
from earmark.calibration.compensation import LlrBreakdown
from earmark.diarization.types import EmbeddedSegment, Voice
from earmark.store.gallery import GalleryScores
from earmark.verification.ignored_voices import remove_ignored_voices, require_unambiguous_caller
from support.audio import make_audio
from support.files import get_shared_path

CALL_ID = "8c86097e491544df"  # the agent, hv17, speaks for 12 s, and the caller for under 3 s
AGENT_ENROLLMENT_STEM = "0b41e7d162844d45-caller"  # hv17 on another day


def make_voice(seconds):
    segment = EmbeddedSegment(None, seconds, np.array([[0, round(100 * seconds)]]), 0.0)
    return Voice((segment,), np.asarray)


def make_snapshot(llrs):
    """Return a snapshot whose group has the `llrs`, shape (speaker_count, voice_count)."""
    scores = GalleryScores([""] * len(llrs), LlrBreakdown(llrs, llrs, llrs))
    return SimpleNamespace(score_group=lambda group, voices: scores)


@pytest.mark.parametrize("llr_offset", [0, 1.5, 3])
@pytest.mark.parametrize(
    ("seconds", "llrs", "expected_indices"),
    [
        pytest.param([9, 9], [[1.5, -5]], [1], id="agent with a low LLR"),
        pytest.param([9, 9], [[4.5, -4], *[[-6, -6]] * 199], [1], id="agent among 200"),
        pytest.param([9, 9], [[7, -4], [-5, 2], *[[-6, -6]] * 198], [1], id="caller like an agent"),
        pytest.param([4, 9, 9], [[9, -5, -5], [-5, 1.5, -5]], [2], id="prompt and agent"),
        pytest.param([9, 9], [[9, -5], [-5, 8]], [], id="no caller"),
        pytest.param([9, 9], [[-4, -1.5], [-5, -5]], [0, 1], id="agent not enrolled"),
        pytest.param([9, 9], [[-8, -2.5]], [0, 1], id="agent not enrolled and very unlike"),
        pytest.param([9], [[-1]], [0], id="caller alone"),
        pytest.param([9, 1], [[-1, -6]], [0, 1], id="caller and fragment"),
        pytest.param([9], [[3]], [], id="agent alone"),
    ],
)
def test_remove_ignored_voices_keeps_callers(seconds, llrs, expected_indices, llr_offset):
    voices = [make_voice(duration) for duration in seconds]

    caller_voices = remove_ignored_voices(make_snapshot(np.add(llrs, llr_offset)), voices)

    assert caller_voices == [voices[index] for index in expected_indices]


def test_background_voice_is_reference_only_without_second_foreground_voice():
    agent_voice, caller_voice = make_voice(12), make_voice(12)
    background_voice = replace(make_voice(2.5), is_foreground=False)
    voices = [agent_voice, caller_voice, background_voice]
    llrs = np.array([[8, -5, -5], [-5, 2, -5]])

    assert remove_ignored_voices(make_snapshot(llrs), voices) == voices[1:]
    assert remove_ignored_voices(make_snapshot(llrs[:, 1:]), voices[1:]) == [background_voice]


def test_main_voice_is_ambiguous_only_if_second_voice_is_less_like_agent():
    voices = make_voice(12), replace(make_voice(2.5), number=2, is_foreground=False)
    recording = SimpleNamespace(voices=voices, excluded_voices=(), origin="call")

    require_unambiguous_caller(make_snapshot(np.array([[-0.5, -2]])), recording, voices[0])
    with pytest.raises(earmark.VoicesError, match="voice 1 may be a speaker in the group"):
        require_unambiguous_caller(make_snapshot(np.array([[-0.5, -6]])), recording, voices[0])


def find_side_path(stem):
    (path,) = get_shared_path("bank-calls/audio").glob(f"*/*/{stem}.opus")
    return path


def read_mono_call(call_id):
    sides = [soundfile.read(find_side_path(f"{call_id}-{role}"))[0] for role in ("agent", "caller")]
    samples = np.zeros(max(map(len, sides)))
    for side in sides:
        samples[: len(side)] += side / 2
    return make_audio(samples, 8000)


@pytest.fixture
def verifier(neural_model, tmp_path):
    with earmark.Verifier(tmp_path / "voices.db", neural_model) as verifier:
        verifier.enroll("hv17", find_side_path(AGENT_ENROLLMENT_STEM), group="ignored")
        yield verifier


def test_enroll_from_mono_call_stores_caller_and_not_agent(verifier):
    verifier.enroll("customer", read_mono_call(CALL_ID))
    verifier.delete("hv17")  # the agent is now scored, and not removed

    agent_decision, caller_decision = (
        verifier.verify("customer", find_side_path(f"{CALL_ID}-{role}"))
        for role in ("agent", "caller")
    )

    assert agent_decision.llr < 0 < caller_decision.llr


def test_enroll_rejects_agent_and_caller_in_one_cluster(neural_model, tmp_path):
    recording = earmark.hear(neural_model, read_mono_call("4640c702d4b3414d"), speakers=1)
    with earmark.Verifier(tmp_path / "voices.db", neural_model) as verifier:
        verifier.enroll("agent", find_side_path("b3cd48f1fc864de0-agent"), group="ignored")

        with pytest.raises(earmark.VoicesError, match="may be mixed with"):
            verifier.enroll("customer", recording)

        assert verifier.enroll("customer", recording, voice=1).added == 1


def test_enroll_rejects_fragment_that_remains_without_agent(verifier, neural_model):
    agent = earmark.hear(neural_model, find_side_path(AGENT_ENROLLMENT_STEM))
    caller_voice = earmark.hear(neural_model, find_side_path(f"{CALL_ID}-caller")).voices[0]
    segment = replace(caller_voice.segments[0], seconds=1.0)
    fragment = Voice((segment,), caller_voice.finalize_statistics, 2, is_foreground=False)

    with pytest.raises(earmark.SpeechError, match="too little speech outside the group"):
        verifier.enroll("customer", replace(agent, voices=(agent.voices[0], fragment)))
