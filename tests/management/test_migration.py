"""Online model migration from the telephone model to the neural model."""

from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest

import earmark
from earmark.management.migration import analyze_for_models
from earmark.store.speaker_store import SpeakerStore
from support.audio import encode_telephone_audio, read_samples
from support.files import get_recording_path
from support.servers import ApiClient
from support.streams import read_speech

# Speaker indices in corpus/dev.
ANN = 2
BOB = 5
INTRUDER = 3


def read_upload(speaker_index, recording_index):
    return get_recording_path(speaker_index, 0, recording_index).read_bytes()


@cache
def analyze_upload(speaker_index, recording_index):
    """Return an upload's analysis by both models."""
    models = earmark.Model.load("telephone"), earmark.Model.load("neural")
    (recording,) = analyze_for_models(*models, [read_upload(speaker_index, recording_index)])
    return recording


@pytest.fixture
def verifier(neural_model, store_location):
    """A verifier with "ann" and "bob", whose migration has just started."""
    with earmark.Verifier(store_location, "telephone") as verifier:
        verifier.enroll("ann", analyze_upload(ANN, 0))
        verifier.enroll("bob", analyze_upload(BOB, 0))
        verifier.start_move()
        yield verifier


@contextmanager
def open_target_speakers(store_location):
    with SpeakerStore(store_location) as store, store.open_transaction() as transaction:
        yield transaction.open_target().speakers


@pytest.fixture
def poisoned_verifier(verifier, store_location):
    """`verifier` with Bob's voice in Ann's source voiceprint, which then accepts both."""
    verifier.enroll("ann", analyze_upload(BOB, 4), force=True)
    with open_target_speakers(store_location) as target_speakers:
        target_speakers.delete_speaker("ann")
    return verifier


def migrate_ann(verifier):
    for recording_index in 1, 2, 3:
        verifier.verify("ann", analyze_upload(ANN, recording_index))


def test_target_model_decides_after_three_distinct_verifications(verifier):
    assert not verifier.verify("ann", read_upload(BOB, 1))

    decisions = [verifier.verify("ann", read_upload(ANN, index)) for index in (1, 2, 1, 3, 4)]

    assert [decision.model for decision in decisions] == ["telephone"] * 4 + ["neural"]


def test_migrated_speaker_accepts_only_new_target_speech(verifier):
    migrate_ann(verifier)

    assert verifier.verify("ann", analyze_upload(ANN, 4))
    assert verifier.verify("ann", analyze_upload(ANN, 0)).reason == "replay"
    assert not verifier.verify("ann", analyze_upload(BOB, 1))


@pytest.mark.parametrize("is_migrated", [False, True])
def test_watchlist_hit_rejects_and_migrates_nothing(verifier, is_migrated):
    if is_migrated:
        migrate_ann(verifier)
    verifier.enroll("fraudster", analyze_upload(ANN, 0), group="fraud")
    event_count = len(verifier.audit())

    decision = verifier.verify("ann", analyze_upload(ANN, 4), watchlist="fraud", adapt=True)

    assert decision.reason == "watchlist"
    assert decision.model == verifier.verify("ann", analyze_upload(BOB, 1)).model
    assert len(verifier.audit()) == event_count


@pytest.mark.parametrize("is_migrated", [False, True])
def test_takeover_rejects_and_migrates_nothing(verifier, is_migrated):
    if is_migrated:
        migrate_ann(verifier)
    samples = [read_speech(ANN, 4, 12), read_speech(INTRUDER, 1, 12)]
    event_count = len(verifier.audit())

    with verifier.listen("ann", encoding="mulaw") as session:
        session.feed(encode_telephone_audio(np.concatenate(samples)))
        decision = session.finish(adapt=True)

    assert decision.reason == "speaker changed"
    assert decision.model == ("neural" if is_migrated else "telephone")
    assert len(verifier.audit()) == event_count


def test_finish_requires_every_speaker_to_be_migrated(verifier):
    migrate_ann(verifier)

    progress = verifier.health().move
    assert progress.moved == 1
    assert progress.waiting == ["bob"]
    with pytest.raises(earmark.UsageError, match="'bob'"):
        verifier.finish_move()


def test_finish_activates_target_model_and_voiceprints(verifier):
    migrate_ann(verifier)
    with verifier.listen_to_enroll("bob", encoding="mulaw") as session:
        session.feed(encode_telephone_audio(read_samples(get_recording_path(BOB, 0, 1))))
        session.finish()
    verifier.rename("bob", "rob")

    verifier.finish_move()

    assert verifier.model.name == "neural"
    assert verifier.move_progress() is None
    assert verifier.identify(read_upload(BOB, 2)).speaker == "rob"
    assert verifier.verify("ann", read_upload(ANN, 4), adapt=True).adapted


def test_disagreeing_verification_restarts_unsupervised_voiceprint(poisoned_verifier):
    for speaker_index, recording_index in (BOB, 1), (BOB, 2), (ANN, 1), (BOB, 3):
        assert poisoned_verifier.verify("ann", analyze_upload(speaker_index, recording_index))
    assert poisoned_verifier.move_progress().moved == 0

    for recording_index in 1, 2:
        decision = poisoned_verifier.verify("ann", analyze_upload(BOB, recording_index))
        assert decision.model == "telephone"
    assert poisoned_verifier.move_progress().moved == 1

    # The impostor has completed the target voiceprint, but cannot lock the true speaker out.
    assert poisoned_verifier.verify("ann", analyze_upload(ANN, 2))
    assert poisoned_verifier.move_progress().moved == 0


def test_supervised_target_voiceprint_overrides_source_model(poisoned_verifier, store_location):
    assert poisoned_verifier.verify("ann", analyze_upload(BOB, 1))
    poisoned_verifier.enroll("ann", analyze_upload(ANN, 1))

    decision = poisoned_verifier.verify("ann", analyze_upload(BOB, 2), adapt=True)

    assert decision.model == "neural"
    assert not decision.accepted
    assert not decision.adapted
    with open_target_speakers(store_location) as target_speakers:
        assert len(target_speakers.get_speaker("ann").history) == 1


def test_building_target_voiceprint_requires_full_key(verifier, client, store_location):
    with ApiClient(store_location, "kiosk", verify_only=True) as kiosk_client:
        for recording_index in 1, 2, 3:
            upload = read_upload(ANN, recording_index)
            assert kiosk_client.post_audio("speakers/ann/verify", upload)["accepted"]
    client.post_audio("speakers/bob/enroll", read_upload(BOB, 1))

    assert verifier.move_progress().waiting == ["ann"]
    with open_target_speakers(store_location) as target_speakers:
        assert target_speakers.list_names() == ["bob"]


def test_delete_removes_target_voiceprint(verifier, store_location):
    verifier.enroll("bob", analyze_upload(BOB, 1))
    assert verifier.move_progress().moved == 1

    verifier.delete("bob")

    with open_target_speakers(store_location) as target_speakers:
        assert target_speakers.count_speakers() == 0


def test_cancel_returns_decisions_to_source_model(verifier, client):
    migrate_ann(verifier)

    assert client.post("/v1/store/move?step=cancel").json() is None

    assert verifier.verify("ann", read_upload(ANN, 4)).model == "telephone"
