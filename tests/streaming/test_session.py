"""Live verification, identification and enrollment with the neural model."""

import asyncio
import threading
from functools import cache
from itertools import groupby

import numpy as np
import pytest

import earmark
from earmark.audio.decode import decode_audio
from earmark.streaming.analyzer import StreamingAnalyzer
from support.audio import SAMPLE_RATE, encode_telephone_audio, make_audio
from support.conversations import AGENT, ANN, BOB
from support.files import get_shared_path
from support.streams import make_telephone_input, read_speech


@cache
def analyze_enrollment(model):
    return earmark.hear(model, make_telephone_input(read_speech(ANN, 0)))


@pytest.fixture
def verifier(neural_model, tmp_path):
    """A verifier with "ann" enrolled from telephone audio."""
    with earmark.Verifier(tmp_path / "voices.db") as verifier:
        verifier.enroll("ann", analyze_enrollment(neural_model))
        yield verifier


def stream_call(verifier, *sample_blocks, name="ann"):
    """Feed the concatenated blocks to a new session. Return it, unfinished, and its updates."""
    session = verifier.listen(name, encoding="mulaw")
    return session, session.updates(encode_telephone_audio(np.concatenate(sample_blocks)))


def list_reason_changes(updates):
    reasons = (update.reason for update in updates if update.reason)
    return [reason for reason, _ in groupby(reasons)]


@pytest.mark.parametrize(
    ("encoding", "subtype", "seconds"),
    [("mulaw", "ULAW", 35), ("alaw", "ALAW", 6), ("pcm16", "PCM_16", 6), ("float32", "FLOAT", 6)],
)
def test_session_matches_verify_for_any_packet_size(verifier, encoding, subtype, seconds):
    def stream_packets(packet_bytes):
        updates = []
        with verifier.listen("ann", rate=8000, encoding=encoding) as session:
            for offset in range(0, len(content), packet_bytes):
                updates += session.updates(content[offset : offset + packet_bytes])
            return updates, session.finish()

    samples = np.concatenate([read_speech(ANN, 1), read_speech(ANN, 2)])[: seconds * SAMPLE_RATE]
    content = encode_telephone_audio(samples, subtype)
    file_decision = verifier.verify("ann", earmark.Input(content, encoding=encoding, rate=8000))

    updates, decision = stream_packets(161)

    assert (updates, decision) == stream_packets(len(content))
    assert next(filter(None, updates)).speech_seconds < 3
    assert decision.llr == pytest.approx(file_decision.llr, abs=0.01)
    assert decision.turns == file_decision.turns


@pytest.mark.parametrize(
    ("speaker_index", "recording_index", "start_sample", "expected_reason"),
    [(BOB, 1, 0, "no match"), (ANN, 0, 4321, "replay")],
)
def test_session_never_accepts_impostor_or_replay(
    verifier, speaker_index, recording_index, start_sample, expected_reason
):
    samples = read_speech(speaker_index, recording_index)[start_sample:]

    session, updates = stream_call(verifier, samples)

    assert not any(updates)
    assert updates[-1].reason == expected_reason
    assert session.finish(adapt=True).reason == expected_reason


def test_speaker_change_is_reported_and_excluded_from_adaptation(verifier):
    session, updates = stream_call(
        verifier, read_speech(ANN, 1, 12), read_speech(BOB), read_speech(ANN, 2, 8)
    )
    decision = session.finish(adapt=True)

    assert list_reason_changes(updates) == ["match", "speaker changed", "match"]
    change_update = next(update for update in updates if update.reason == "speaker changed")
    assert 12 < change_update.seconds <= 17.5
    assert decision.adapted
    assert decision.voices == 2
    _, adapted_entry = verifier.history("ann")
    assert adapted_entry.speech_seconds < 20
    assert not verifier.verify("ann", make_audio(read_speech(BOB, 2)))


def test_finish_rejects_takeover_and_does_not_adapt(verifier):
    session, _ = stream_call(verifier, read_speech(ANN, 1, 12), read_speech(BOB, 1, 8))

    decision = session.finish(adapt=True)

    assert decision.reason == "speaker changed"
    assert not decision.accepted
    assert len(verifier.history("ann")) == 1


@pytest.mark.parametrize("is_second_speaker_enrolled", [False, True])
def test_identification_rejects_takeover(verifier, is_second_speaker_enrolled):
    if is_second_speaker_enrolled:
        verifier.enroll("bob", make_telephone_input(read_speech(BOB, 0)))
    session, _ = stream_call(verifier, read_speech(ANN, 1, 8), read_speech(BOB, 1, 14), name=None)

    identification = session.finish()

    assert identification.reason == "speaker changed"
    assert identification.speaker is None


def test_identification_accepts_first_speaker_who_returns(verifier):
    verifier.enroll("bob", make_telephone_input(read_speech(BOB, 0)))
    session, updates = stream_call(
        verifier, read_speech(ANN, 1, 8), read_speech(BOB, 1, 8), read_speech(ANN, 2, 8), name=None
    )

    assert "bob" in {update.speaker for update in updates}
    assert session.finish().speaker == "ann"


def test_second_finish_returns_first_result(verifier):
    session, _ = stream_call(verifier, read_speech(ANN, 1, 8))
    decision = session.finish(adapt=True)

    assert session.finish(adapt=True) is decision
    assert len(verifier.history("ann")) == 2


def test_feed_after_finish_raises_usage_error(verifier):
    session, _ = stream_call(verifier, read_speech(ANN, 1, 2))
    session.finish()

    with pytest.raises(earmark.UsageError, match="ended"):
        session.feed(b"")


def test_session_skips_music_and_ignored_voice(verifier):
    verifier.enroll("agent", make_telephone_input(read_speech(AGENT, 0)), group="ignored")
    music = decode_audio(get_shared_path("sounds/music/system.opus"), SAMPLE_RATE)[0]

    session, updates = stream_call(
        verifier,
        music[: 10 * SAMPLE_RATE] / 3,
        read_speech(AGENT, 1, 8),
        read_speech(ANN, 1, 8),
        read_speech(AGENT, 2, 8),
    )

    assert all(update.llr is None for update in updates if update.seconds <= 10)
    assert list_reason_changes(updates) == ["match"]
    assert session.finish().accepted


def test_session_without_name_identifies_only_enrolled_speaker(verifier):
    verifier.enroll("bob", make_audio(read_speech(BOB, 0)))

    session, target_updates = stream_call(verifier, read_speech(ANN, 1, 8), name=None)
    _, impostor_updates = stream_call(verifier, read_speech(AGENT, 1, 8), name=None)

    assert target_updates[-1].speaker == "ann"
    assert session.finish().speaker == "ann"
    assert not any(impostor_updates)


def test_enrollment_session_reports_progress_and_writes_on_finish(verifier):
    samples = read_speech(BOB, 0)
    with verifier.listen_to_enroll("bob", rate=SAMPLE_RATE) as session:
        assert session.feed(np.zeros(5 * SAMPLE_RATE, np.int16)).speech_seconds == 0
        assert not session.feed(samples[: 6 * SAMPLE_RATE]).enough
        assert session.feed(samples[6 * SAMPLE_RATE :]).enough
        assert [summary.speaker for summary in verifier.speakers()] == ["ann"]

        assert session.finish().added == 1

    assert verifier.verify("bob", make_audio(read_speech(BOB)))


def test_async_session_analyzes_outside_event_loop(verifier, monkeypatch):
    thread_ids = set()
    analyze_window = StreamingAnalyzer.analyze_window

    def record_thread_and_analyze(analyzer):
        thread_ids.add(threading.get_ident())
        return analyze_window(analyzer)

    async def run_session():
        async with verifier.listen("ann", rate=SAMPLE_RATE) as session:
            for chunk in np.array_split(read_speech(ANN, 1, 5), 250):
                update = await session.afeed(chunk)
            return update, await session.afinish()

    monkeypatch.setattr(StreamingAnalyzer, "analyze_window", record_thread_and_analyze)

    last_update, decision = asyncio.run(run_session())

    assert last_update.status == "accepted"
    assert decision.accepted
    assert thread_ids
    assert threading.get_ident() not in thread_ids


def test_listen_requires_sample_rate_for_pcm(verifier):
    with pytest.raises(earmark.UsageError, match="sample rate"):
        verifier.listen("ann")


def test_listen_requires_enrolled_name(verifier):
    with pytest.raises(earmark.NotFoundError):
        verifier.listen("nobody", rate=8000)


@pytest.mark.parametrize(
    "chunk",
    ["text", np.zeros((100, 2)), np.full(10, np.nan, np.float32).tobytes()],
    ids=["text", "stereo", "nan"],
)
def test_feed_rejects_invalid_chunk_without_buffering_it(verifier, chunk):
    session = verifier.listen("ann", rate=SAMPLE_RATE, encoding="float32")

    with pytest.raises(earmark.AudioError):
        session.feed(chunk)

    assert session.seconds == 0
    with pytest.raises(earmark.SpeechError):
        session.finish()
