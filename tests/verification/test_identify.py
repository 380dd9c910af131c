"""The pruned search of `rank_candidates` against `verify` of every speaker."""

import math
from functools import cache

import pytest

import earmark
from earmark.store.speaker_store import SpeakerStore
from earmark.verification.identify import rank_candidates
from support.audio import make_audio, read_samples
from support.conversations import make_conversation
from support.files import get_recording_path
from support.speakers import analyze_recording

THRESHOLD_LLR = 2.0
OTHER_SPEAKER_INDICES = range(1, 7)
UNEXPIRED_NAMES = [
    "adapted",
    "plain",
    "replayed",
    *(f"s{index}" for index in OTHER_SPEAKER_INDICES),
]
MEMBER_COUNT = len(UNEXPIRED_NAMES) + 1


@pytest.fixture(scope="module")
def verifier(tmp_path_factory):
    """A verifier with speaker 0 under four names, and six other speakers."""
    with earmark.Verifier(tmp_path_factory.mktemp("store") / "voices.db") as verifier:
        verifier.enroll("adapted", make_audio(read_samples(get_recording_path(0), 10)))
        for recording_index in range(1, 6):
            verifier.verify("adapted", analyze_recording(0, 0, recording_index), adapt=True)
        assert verifier.summary("adapted").self_learnt > 2
        verifier.enroll("plain", analyze_recording(0, 0, 1))
        verifier.enroll("replayed", analyze_recording(0, 0, 6))
        recordings = [analyze_recording(0, 0, index) for index in range(4)]
        verifier.enroll("expired", recordings, force=True)  # the other names lower its LLRs
        verifier.update("expired", expires="2020-01-01")
        for index in OTHER_SPEAKER_INDICES:
            verifier.enroll(f"s{index}", analyze_recording(index))
        yield verifier


def analyze_replay():
    return analyze_recording(0, 0, 6)


def analyze_target():
    return analyze_recording(0, 1)


def analyze_impostor():
    return analyze_recording(9)


@cache
def analyze_two_voices():
    samples, _ = make_conversation(get_recording_path(0, 1), get_recording_path(2, 0, 1))
    recording = earmark.hear(earmark.Model.load(), make_audio(samples), speakers=2)
    assert len(recording.voices) == 2
    return recording


@pytest.mark.parametrize("top", [1, 2, 3, 20])
@pytest.mark.parametrize(
    "analyze_probe", [analyze_replay, analyze_target, analyze_impostor, analyze_two_voices]
)
def test_rank_candidates_matches_exhaustive_verification(verifier, analyze_probe, top):
    recording = analyze_probe()
    corrected_llr = THRESHOLD_LLR + math.log(MEMBER_COUNT)
    decisions = {
        name: verifier.verify(name, recording, threshold=corrected_llr) for name in UNEXPIRED_NAMES
    }
    expected_names = sorted(decisions, key=lambda name: -decisions[name].llr)[:top]

    with SpeakerStore(verifier.location.path) as store, store.open_snapshot() as snapshot:
        trials, scores = rank_candidates(snapshot, recording, None, THRESHOLD_LLR, top)

    assert len(scores.names) == MEMBER_COUNT
    assert [trial.speaker.name for trial in trials] == expected_names
    for trial in trials:
        decision = decisions[trial.speaker.name]
        assert trial.llr == pytest.approx(decision.llr, abs=1e-4)
        assert trial.make_decision(corrected_llr).reason == decision.reason
        assert trial.voice.turns == decision.turns


def test_identify_skips_replayed_best_candidate(verifier):
    identification = verifier.identify(analyze_replay(), threshold=-99)

    assert identification.candidates[0].speaker == "replayed"
    assert identification.speaker == identification.candidates[1].speaker


def test_identify_returns_verify_llrs_and_corrected_threshold(store_location):
    recording = analyze_target()
    with earmark.Verifier(store_location) as verifier:
        names = [f"s{index}" for index in range(4)]
        for index, name in enumerate(names):
            verifier.enroll(name, analyze_recording(index))
        expected_llrs = {name: verifier.verify(name, recording).llr for name in names}

        identification = verifier.identify(recording, top=9)

    llrs = {candidate.speaker: candidate.llr for candidate in identification.candidates}
    assert llrs == pytest.approx(expected_llrs, abs=1e-4)
    assert identification.threshold == pytest.approx(math.log(9.9 * 4))
