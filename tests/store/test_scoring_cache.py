"""The population: a store's speakers as each other's impostors."""

from dataclasses import replace
from itertools import islice
from statistics import fmean

import pytest

import earmark
from earmark.database.speakers import SpeakerRepository
from support.files import get_recording_path
from support.speakers import analyze_domain, enroll_first_recordings


def test_population_follows_changes_by_other_verifier(small_model, store_location):
    recordings_by_name = analyze_domain("studio-phrases", small_model, 8, 2)
    claimed_name, *other_names = recordings_by_name
    impostor_recording = recordings_by_name[other_names[-1]][1]
    with (
        earmark.Verifier(store_location, small_model) as reader,
        earmark.Verifier(store_location) as writer,
    ):

        def compute_mean_impostor_llr():
            tests = (recordings_by_name[name][1] for name in other_names)
            return fmean(reader.verify(claimed_name, test).llr for test in tests)

        reader.enroll(claimed_name, recordings_by_name[claimed_name][0])
        llrs = [compute_mean_impostor_llr()]

        for name in other_names:
            writer.enroll(name, recordings_by_name[name][0])
            llrs.append(compute_mean_impostor_llr())
            for candidate in reader.identify(impostor_recording, top=9).candidates:
                expected_llr = writer.verify(candidate.speaker, impostor_recording).llr
                assert candidate.llr == pytest.approx(expected_llr, abs=1e-3)
        assert llrs[-1] < llrs[1] == llrs[0]  # the nearest speaker does not count

        for name in other_names:
            writer.delete(name)
        assert compute_mean_impostor_llr() == llrs[0]


@pytest.mark.usefixtures("neural_model")
@pytest.mark.parametrize("other_speaker_count", [0, 1, 12])
@pytest.mark.parametrize("model_name", ["neural", "telephone"])
def test_verify_accepts_speaker_enrolled_under_two_names(model_name, other_speaker_count, tmp_path):
    with earmark.Verifier(tmp_path / "voices.db", model_name) as verifier:
        other_speakers = analyze_domain("english-crowd", verifier.model).items()
        enroll_first_recordings(verifier, dict(islice(other_speakers, other_speaker_count)))
        verifier.enroll("ann", get_recording_path(0))
        original_llr = verifier.verify("ann", get_recording_path(0, 0, 2)).llr

        verifier.enroll("anne", get_recording_path(0, 0, 1))
        decision = verifier.verify("ann", get_recording_path(0, 0, 2))

    assert decision.accepted
    assert decision.llr > original_llr - 2


def test_only_supervised_later_recordings_change_other_speakers_llrs(store_location):
    model = earmark.Model.load()
    # Every target level is below this one, so any later recording of the population counts.
    model = replace(model, compensation=replace(model.compensation, usual_target_level=99.0))
    with earmark.Verifier(store_location, model) as verifier:
        for speaker_index in range(4):
            verifier.enroll(str(speaker_index), get_recording_path(speaker_index))
        test = earmark.hear(model, get_recording_path(0, 1))
        initial_llr = verifier.verify("0", test).llr

        assert verifier.verify("1", get_recording_path(1, 0, 1), adapt=True).adapted
        assert verifier.verify("0", test).llr == initial_llr

        verifier.enroll("1", get_recording_path(1, 0, 2))
        assert verifier.verify("0", test).llr > initial_llr


@pytest.fixture(scope="module")
def sampled_store_paths(tmp_path_factory):
    """Two stores of 20 speakers, enrolled in opposite orders, with a population of at most 6."""
    model = earmark.Model.load()
    recordings_by_name = analyze_domain("studio-phrases", model)
    model = replace(model, compensation=replace(model.compensation, max_population_size=6))
    paths = []
    for items in recordings_by_name.items(), reversed(recordings_by_name.items()):
        paths.append(tmp_path_factory.mktemp("store") / "voices.db")
        with earmark.Verifier(paths[-1], model) as verifier:
            enroll_first_recordings(verifier, dict(items))
    return paths


def verify_twice(store_path):
    """Return the LLRs of one target trial, with a cold and then a warm cache."""
    name, recordings = min(analyze_domain("studio-phrases", earmark.Model.load()).items())
    with earmark.Verifier(store_path) as verifier:
        return [verifier.verify(name, recordings[1]).llr for _ in range(2)]


def test_population_sample_is_independent_of_enrollment_order(sampled_store_paths):
    llrs = [llr for path in sampled_store_paths for llr in verify_twice(path)]

    assert len(set(llrs)) == 1


@pytest.mark.parametrize("store_index", [0, 1])
def test_verify_loads_only_population_sample_once(sampled_store_paths, store_index, monkeypatch):
    loaded_ids = []
    load_evidence = SpeakerRepository.load_evidence

    def record_and_load_evidence(repository, recording_ids):
        loaded_ids.extend(recording_ids)
        return load_evidence(repository, recording_ids)

    monkeypatch.setattr(SpeakerRepository, "load_evidence", record_and_load_evidence)

    verify_twice(sampled_store_paths[store_index])

    assert len(loaded_ids) == 6
