"""One entry in COUNTERMEASURES adds a countermeasure to every decision."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pytest

import earmark
from earmark.countermeasures.base import CheckResult
from earmark.countermeasures.registry import COUNTERMEASURES
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.store.speaker_store import SpeakerStore
from support.audio import SAMPLE_RATE, make_audio, read_samples
from support.files import get_recording_path


@dataclass
class FrameRangeBuilder:
    """Its features are the range of frames of each chunk that it was given."""

    frame_ranges: list[range] = field(default_factory=list)

    def add_speech(self, speech):
        end_frame = speech.start_frame + len(speech.speech_mask)
        self.frame_ranges.append(range(speech.start_frame, end_frame))

    def copy_from(self, start_frame):
        return FrameRangeBuilder(
            [frames for frames in self.frame_ranges if frames.stop > start_frame]
        )

    def build(self):
        return list(self.frame_ranges)


@dataclass
class StubCountermeasure:
    """Passes or fails every voice, and keeps the features of its latest check."""

    should_pass: bool = False
    frame_ranges: list[range] = field(default_factory=list)

    def create_feature_builder(self):
        return FrameRangeBuilder()

    def check_voices(self, features, voices, context):
        self.frame_ranges = features
        return [CheckResult(voice, passed=self.should_pass) for voice in voices]


@pytest.fixture
def countermeasure(monkeypatch):
    countermeasure = StubCountermeasure()
    monkeypatch.setitem(COUNTERMEASURES, "stub", countermeasure)
    return countermeasure


@pytest.fixture
def verifier(countermeasure, tmp_path):
    with earmark.Verifier(tmp_path / "voices.db") as verifier:
        verifier.enroll("ann", get_recording_path(0))
        yield verifier


@pytest.fixture(params=[True, False], ids=["passing", "failing"])
def should_pass(request, countermeasure):
    countermeasure.should_pass = request.param
    return request.param


@pytest.fixture
def target_samples():
    return read_samples(get_recording_path(0, 0, 1))


def verify_file(verifier, samples):
    verifier.verify("ann", make_audio(samples))


def verify_stream(verifier, samples):
    with verifier.listen("ann", rate=SAMPLE_RATE) as session:
        session.feed(samples)
        session.finish()


@pytest.mark.parametrize("verify_samples", [verify_file, verify_stream])
def test_countermeasure_receives_every_chunk(verifier, countermeasure, verify_samples):
    samples = np.concatenate([read_samples(get_recording_path(0, 0, index)) for index in (1, 2, 3)])

    verify_samples(verifier, samples)

    frame_ranges = countermeasure.frame_ranges
    frame_count = len(samples) / SAMPLE_RATE * FRAMES_PER_SECOND
    assert len(frame_ranges) > 1
    assert frame_ranges[0].start == 0
    # A frame is 25 ms long, so none starts in a chunk's last 20 ms.
    assert all(0 <= later.start - earlier.stop <= 2 for earlier, later in pairwise(frame_ranges))
    assert frame_ranges[-1].stop == pytest.approx(frame_count, abs=3)


def test_failed_check_vetoes_verify_and_adaptation(verifier, should_pass, target_samples):
    decision = verifier.verify("ann", make_audio(target_samples), adapt=True)

    assert decision.reason == ("match" if should_pass else "stub")
    assert decision.accepted == should_pass
    assert decision.adapted == should_pass
    assert len(verifier.history("ann")) == 1 + should_pass


def test_failed_check_vetoes_identify(verifier, should_pass, target_samples):
    identification = verifier.identify(make_audio(target_samples))

    assert identification.reason == ("match" if should_pass else "stub")
    assert identification.speaker == ("ann" if should_pass else None)


@pytest.mark.parametrize("name", ["ann", None])
def test_failed_check_vetoes_live_session(verifier, should_pass, target_samples, name):
    expected_reason = "match" if should_pass else "stub"

    with verifier.listen(name, rate=SAMPLE_RATE) as session:
        updates = session.updates(target_samples)
        result = session.finish()

    assert any(updates) == should_pass
    assert updates[-1].reason == expected_reason
    assert result.reason == expected_reason


def test_failed_check_adds_nothing_to_target_voiceprint(
    verifier, should_pass, target_samples, get_small_model_path
):
    verifier.start_move(get_small_model_path("telephone"))

    verifier.verify("ann", make_audio(target_samples))

    with SpeakerStore(verifier.location.path) as store, store.open_snapshot() as snapshot:
        assert snapshot.open_target().speakers.list_names() == (["ann"] if should_pass else [])


def test_first_failed_check_in_registry_order_is_reason(verifier):
    assert verifier.verify("ann", get_recording_path(0)).reason == "replay"
