"""Enrollment, verification and identification on recordings with several voices."""

from functools import cache

import numpy as np
import pytest

import earmark
from support.audio import SAMPLE_RATE, encode_audio, make_audio, read_samples
from support.conversations import AGENT, ANN, BOB, make_conversation, normalize_level, read_sound
from support.files import get_recording_path, get_shared_path


def make_call(caller_index, caller_recording_index, agent_recording_index):
    return make_conversation(
        get_recording_path(AGENT, recording_index=agent_recording_index),
        get_recording_path(caller_index, recording_index=caller_recording_index),
    )


@cache
def analyze_call(model, recording_index):
    """Return a call in which the agent is voice 1 and Ann is voice 2."""
    samples, _ = make_call(ANN, recording_index, recording_index)
    return earmark.hear(model, make_audio(samples))


@cache
def analyze_agent(model, recording_index):
    return earmark.hear(model, get_recording_path(AGENT, recording_index=recording_index))


def compute_coverage(spans, reference_turns):
    """Return the fraction of the duration of `reference_turns` that `spans` cover."""
    overlap_seconds = sum(
        max(min(span.end, end) - max(span.start, start), 0)
        for span in spans
        for start, end in reference_turns
    )
    return overlap_seconds / sum(end - start for start, end in reference_turns)


@pytest.fixture(params=["neural_model", "segmented_telephone_model"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def verifier(model, tmp_path):
    with earmark.Verifier(tmp_path / "voices.db", model) as empty_verifier:
        yield empty_verifier


@pytest.fixture
def enrolled_verifier(verifier, model):
    """A verifier with Ann enrolled from her voice in a call."""
    verifier.enroll("ann", analyze_call(model, 0), voice=2)
    return verifier


@pytest.fixture
def verifier_with_ignored_agent(verifier, model):
    """A verifier that ignores the agent, with Ann enrolled from a call without a voice number."""
    verifier.enroll("agent", analyze_agent(model, 0), group="Ignored")
    verifier.enroll("ann", analyze_call(model, 1))
    return verifier


@pytest.mark.parametrize(
    ("voice_number", "expected_message"),
    [(None, r"2 voices \(voice 1 speaks for .*`ignored`"), (7, "no voice 7")],
)
def test_enroll_requires_valid_voice_number(verifier, model, voice_number, expected_message):
    with pytest.raises(earmark.VoicesError, match=expected_message):
        verifier.enroll("ann", analyze_call(model, 0), voice=voice_number)

    assert not verifier.speakers()


def test_verify_adapts_to_caller_turns_only(enrolled_verifier):
    samples, (agent_turns, caller_turns) = make_call(ANN, 1, 1)

    decision = enrolled_verifier.verify("ann", make_audio(samples), adapt=True)

    assert decision.adapted
    assert decision.voices == 2
    assert compute_coverage(decision.turns, caller_turns) > 0.85
    assert compute_coverage(decision.turns, agent_turns) < 0.1
    assert enrolled_verifier.history("ann")[-1].speech_seconds == decision.speech_seconds


def test_verify_rejects_replay_of_adapted_call(enrolled_verifier, model):
    enrolled_verifier.verify("ann", analyze_call(model, 1), adapt=True)

    assert enrolled_verifier.verify("ann", analyze_call(model, 1)).reason == "replay"


def test_verify_rejects_impostor_and_agent_after_adaptation(enrolled_verifier, model):
    enrolled_verifier.verify("ann", analyze_call(model, 1), adapt=True)
    impostor_samples, _ = make_call(BOB, caller_recording_index=0, agent_recording_index=2)

    assert not enrolled_verifier.verify("ann", make_audio(impostor_samples))
    assert not enrolled_verifier.verify("ann", analyze_agent(model, 2))


def test_verify_does_not_count_ignored_voice(verifier_with_ignored_agent, model):
    assert verifier_with_ignored_agent.verify("ann", analyze_call(model, 2)).voices == 1


def test_identify_omits_ignored_speaker(verifier_with_ignored_agent, model):
    identification = verifier_with_ignored_agent.identify(analyze_call(model, 2))

    assert identification.speaker == "ann"
    assert [candidate.speaker for candidate in identification.candidates] == ["ann"]


def test_diarize_omits_ignored_voice(verifier_with_ignored_agent, model):
    call_turns = verifier_with_ignored_agent.diarize(analyze_call(model, 2)).turns
    agent_turns = verifier_with_ignored_agent.diarize(analyze_agent(model, 2)).turns

    assert {turn.speaker for turn in call_turns} == {"ann"}
    assert not agent_turns


def test_compare_rejects_calls_with_two_voices(model):
    with pytest.raises(earmark.VoicesError):
        earmark.compare(analyze_call(model, 1), analyze_call(model, 2), model=model)


def test_compare_accepts_calls_reduced_to_callers(verifier_with_ignored_agent, model):
    callers = [verifier_with_ignored_agent.callers(analyze_call(model, index)) for index in (1, 2)]

    assert earmark.compare(*callers, model=model)


@pytest.mark.parametrize(
    ("claimed_name", "expected_error"),
    [("ann", earmark.SpeechError), ("agent", earmark.NotFoundError)],
)
def test_verify_raises_for_ignored_voice(
    verifier_with_ignored_agent, model, claimed_name, expected_error
):
    with pytest.raises(expected_error, match="ignored"):
        verifier_with_ignored_agent.verify(claimed_name, analyze_agent(model, 2))


def test_enroll_adds_recording_to_ignored_speaker(verifier_with_ignored_agent, model):
    assert verifier_with_ignored_agent.enroll("agent", analyze_agent(model, 1)).added == 1


def test_verify_and_identify_divide_prior_among_voices(neural_model, tmp_path):
    samples, _ = make_conversation(get_recording_path(AGENT), get_recording_path(ANN, 1))
    recording = earmark.hear(neural_model, make_audio(samples))

    with earmark.Verifier(tmp_path / "voices.db") as verifier:
        verifier.enroll("ann", get_recording_path(ANN))
        verifier.enroll("bob", get_recording_path(BOB))
        llrs = {name: verifier.verify(name, recording).llr for name in ("ann", "bob")}
        single_voice_llr = verifier.verify("ann", recording.alone(2)).llr
        candidates = verifier.identify(recording).candidates

    assert single_voice_llr - llrs["ann"] == pytest.approx(np.log(2), abs=1e-4)
    for candidate in candidates:
        assert candidate.llr == pytest.approx(llrs[candidate.speaker])


def read_hold_music(recording_index):
    return read_sound("music/sugar-plum")[recording_index * 7 * SAMPLE_RATE :][: 12 * SAMPLE_RATE]


def read_prompt(recording_index):
    return read_sound(f"prompts/en/{min(get_shared_path('sounds/prompts/en').iterdir()).stem}")


@pytest.mark.parametrize("read_preamble", [read_hold_music, read_prompt])
def test_verify_without_segmenter_ignores_shared_preamble(read_preamble, tmp_path):
    def encode_call(speaker_index, recording_index):
        speech = read_samples(get_recording_path(speaker_index, recording_index=recording_index))
        return encode_audio(np.r_[read_preamble(recording_index), normalize_level(speech)], 8000)

    with earmark.Verifier(tmp_path / "voices.db") as verifier:
        verifier.enroll("ann", encode_call(ANN, 0))

        assert verifier.verify("ann", encode_call(ANN, 1))
        for impostor_index in range(4, 10):
            assert not verifier.verify("ann", encode_call(impostor_index, 1))
