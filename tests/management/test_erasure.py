"""Deletion removes a speaker from the store's files, and from the cohorts of its models."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import earmark
from earmark.management.export import Export
from earmark.scoring.cohort import compute_name_digest
from support.files import get_recording_path
from support.speakers import analyze_recording


@pytest.fixture
def cohort_names(training_corpus):
    """The 12 speakers in the cohort of a small model."""
    return sorted(path.name for path in training_corpus.iterdir())


@pytest.fixture
def cohort_verifier(store_location, get_small_model_path):
    """A verifier with "ann", whose model has a cohort of users as in release 0.1.0."""
    model = earmark.Model.load(get_small_model_path("telephone"))
    model = replace(model, provenance=model.provenance | {"calibration": "refitted on 12"})
    with earmark.Verifier(store_location, model) as verifier:
        verifier.enroll("ann", get_recording_path(0))
        yield verifier


def list_cohort_digests(model):
    """Return the name digests of the speakers who have a probe or a template in the cohort."""
    cohort = model.cohort
    row_sets = [cohort.probes, *(level.templates for level in cohort.levels)]
    return {cohort.name_digests[index] for rows in row_sets for index in rows.speaker_indices}


def read_stored_model(verifier):
    return Export.from_bytes(verifier.export("ann")).model


def test_delete_finds_cohort_speaker_by_voice_or_name(
    cohort_verifier, verifier, cohort_names, training_corpus
):
    paths = sorted((training_corpus / cohort_names[0]).glob("0/*"))
    cohort_verifier.enroll("another name", paths, force=True)

    cohort_verifier.delete("another name")
    cohort_verifier.delete(cohort_names[1])

    expected_digests = set(map(compute_name_digest, cohort_names[2:]))
    assert list_cohort_digests(read_stored_model(cohort_verifier)) == expected_digests
    assert list_cohort_digests(read_stored_model(verifier)) == expected_digests
    target_llr = verifier.verify("ann", get_recording_path(0, 0, 1)).llr
    assert target_llr > verifier.verify("ann", get_recording_path(1)).llr


@pytest.mark.usefixtures("cohort_verifier")
def test_depleted_cohort_blocks_verify_but_not_delete(verifier, cohort_names):
    for name in cohort_names[:7]:
        verifier.delete(name)
    with pytest.raises(earmark.ModelError, match="migrate to another model"):
        verifier.verify("ann", get_recording_path(0, 0, 1))

    for name in cohort_names[7:]:
        verifier.delete(name)
    assert not list_cohort_digests(read_stored_model(verifier))


def test_delete_after_rename_removes_speaker_from_target_cohort(
    verifier, cohort_names, get_small_model_path
):
    verifier.enroll(cohort_names[0], analyze_recording(0))
    verifier.start_move(get_small_model_path("telephone"))
    verifier.rename(cohort_names[0], "renamed")

    verifier.delete("renamed")

    expected_digests = set(map(compute_name_digest, cohort_names[1:]))
    assert list_cohort_digests(verifier.next_model) == expected_digests


def test_delete_removes_data_from_sqlite_files(tmp_path):
    def read_store_files():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    store_path = tmp_path / "voices.db"
    # While a second connection is open, SQLite keeps the write-ahead log.
    with earmark.Verifier(store_path) as verifier, earmark.Verifier(store_path):
        verifier.enroll("Philippa", [analyze_recording(0), analyze_recording(0, 0, 1)])
        verifier.enroll("bob", analyze_recording(1))
        with closing(sqlite3.connect(store_path)) as connection:
            blobs = connection.execute("SELECT evidence, contour FROM recordings").fetchall()[0]
        personal_data = [
            b"Philippa",
            f"{get_recording_path(0).parent.name}/".encode(),
            *(blob[len(blob) // 2 :][:40] for blob in blobs),
        ]
        assert all(excerpt in read_store_files() for excerpt in personal_data)

        verifier.delete("Philippa")

        assert not any(excerpt in read_store_files() for excerpt in personal_data)
