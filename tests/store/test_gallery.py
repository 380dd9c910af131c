"""The in-memory gallery follows other connections' commits, and discards a rollback."""

import pytest

import earmark
from earmark.management.enrollment import apply_enrollment, enroll_speaker, prepare_enrollment
from earmark.store.speaker_store import SpeakerStore
from earmark.verification.identify import identify_speaker
from support.speakers import LJSPEECH_1, LJSPEECH_2, analyze_recording
from support.uploads import CORI, JOHN_1


def test_identify_follows_changes_by_other_verifier(store_location):
    with earmark.Verifier(store_location) as reader, earmark.Verifier(store_location) as writer:
        assert reader.identify(analyze_recording(0, 1)).speaker is None

        for index in range(4):
            writer.enroll(f"s{index}", analyze_recording(index))
            assert reader.identify(analyze_recording(index, 0, 1)).speaker == f"s{index}"

        writer.delete("s0")
        writer.enroll("s4", analyze_recording(4))
        assert reader.identify(analyze_recording(0, 1)).speaker is None
        assert reader.identify(analyze_recording(3, 0, 1)).speaker == "s3"
        assert reader.identify(analyze_recording(4, 0, 1)).speaker == "s4"


def test_rollback_discards_gallery_changes(store_location):
    def enroll_and_roll_back(store):
        request = prepare_enrollment(store, "cori", [CORI])
        with store.open_transaction() as transaction:
            apply_enrollment(transaction, request, force=False)
            transaction.score_group(None, request.recordings[0].voices)
            raise KeyError

    with SpeakerStore(store_location) as store:
        enroll_speaker(store, "john", JOHN_1)

        with pytest.raises(KeyError):
            enroll_and_roll_back(store)
        enroll_speaker(store, "lj", LJSPEECH_1)  # reuses the change counter's value

        assert identify_speaker(store, LJSPEECH_2).speaker == "lj"
