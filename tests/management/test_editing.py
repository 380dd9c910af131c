"""Undo, rename and merge."""

import numpy as np
import pytest

import earmark
from support.files import get_recording_path
from support.speakers import analyze_recording, make_speaker_clips
from support.uploads import CORI, JOHN_1, JOHN_2, JOHN_3


def list_history_llrs(verifier):
    return [entry.llr for entry in verifier.history("ann")]


def test_undo_removes_dependent_adaptation(verifier):
    verifier.enroll("ann", analyze_recording(0))
    original_decision = verifier.verify("ann", analyze_recording(0, 1))
    verifier.enroll("ann", analyze_recording(1), force=True)
    assert verifier.verify("ann", analyze_recording(1, 0, 1), adapt=True).adapted

    removed_entries = verifier.undo("ann", verifier.history("ann")[1].id)

    assert [entry.supervised for entry in removed_entries] == [True, False]
    assert verifier.verify("ann", analyze_recording(0, 1)) == original_decision


@pytest.mark.parametrize("seed", range(3))
def test_random_enroll_and_undo_sequence_equals_direct_enrollment(seed, small_model, tmp_path):
    rng = np.random.default_rng(seed)
    unused_clips = make_speaker_clips(seed, 7)
    enrolled_clips = []
    test_path = get_recording_path(seed, 1)
    with (
        earmark.Verifier(tmp_path / "edited.db", small_model) as edited_verifier,
        earmark.Verifier(tmp_path / "direct.db", small_model) as direct_verifier,
    ):
        while unused_clips:
            if len(enrolled_clips) > 1 and rng.random() < 0.35:
                index = rng.integers(len(enrolled_clips))
                edited_verifier.undo("ann", edited_verifier.history("ann")[index].id)
                del enrolled_clips[index]
            else:
                enrolled_clips.append(unused_clips.pop())
                edited_verifier.enroll("ann", enrolled_clips[-1], force=True)
        direct_verifier.enroll("ann", enrolled_clips, force=True)

        assert edited_verifier.verify("ann", test_path) == direct_verifier.verify("ann", test_path)
        assert list_history_llrs(edited_verifier) == list_history_llrs(direct_verifier)


def test_undo_rejects_removing_only_recording(verifier):
    verifier.enroll("ann", analyze_recording(0))

    with pytest.raises(earmark.UsageError, match="delete the speaker"):
        verifier.undo("ann")


def test_rename_rejects_existing_name(verifier, client):
    verifier.enroll("john", JOHN_1)
    verifier.enroll("cori", CORI)

    assert client.post("/v1/speakers/john/rename?to=cori").status_code == 422


def test_merge_rejects_different_voices(verifier, client):
    verifier.enroll("john", JOHN_1)
    verifier.enroll("cori", CORI)

    assert client.post("/v1/speakers/john/merge?into=cori").json()["code"] == "mismatch"


def test_merge_and_rename_keep_recordings_and_events(verifier, client):
    verifier.enroll("john", JOHN_1)
    verifier.enroll("johnny", [JOHN_2, JOHN_1])
    verifier.enroll("cori", CORI)
    verifier.identify(JOHN_3)  # loads the gallery under the old names

    merged_summary = client.post("/v1/speakers/johnny/merge?into=john").json()
    renamed_summary = client.post("/v1/speakers/john/rename?to=Jöhn").json()

    assert merged_summary["recordings"] == 2
    assert renamed_summary["speaker"] == "Jöhn"
    candidates = verifier.identify(JOHN_3).candidates
    assert [candidate.speaker for candidate in candidates] == ["Jöhn", "cori"]
    actions = [event.action for event in verifier.audit() if event.speaker == "Jöhn"]
    assert actions == ["rename", "merge", "enroll", "enroll"]
