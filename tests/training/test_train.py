"""Training on small, faulty and augmented corpora, and the independence of held-out speakers."""

import shutil
import stat
from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark.serialization import encode_file
from earmark.training import cross_validation
from earmark.training.recipes.base import BackendCandidate
from support.audio import encode_audio
from support.files import get_recording_path, get_shared_path, write_file
from support.models import SMALL_MODEL_OPTIONS, make_synthetic_embeddings


def get_impostor_trial_count(model):
    return int(model.provenance["calibration"].split()[-3])


@pytest.fixture(scope="module")
def faulty_corpus(training_corpus, tmp_path_factory):
    """The training corpus, plus a corrupt file, a silent file and a duplicate."""
    directory = shutil.copytree(training_corpus, tmp_path_factory.mktemp("faulty") / "data")
    valid_path = min(directory.rglob("*.wav"))
    write_file(valid_path.with_name("corrupt.wav"), "not audio")
    write_file(valid_path.with_name("silent.wav"), encode_audio(np.zeros(32000)))
    shutil.copy(valid_path, valid_path.with_name("duplicate.wav"))
    return directory


def test_impostor_sampling_preserves_calibration(tmp_path, monkeypatch):
    path = tmp_path / "train.npz"
    np.savez(path, **make_synthetic_embeddings(60))
    pair_count = 4 * 15 * 14  # four folds of 15 speakers

    sampled_model = earmark.train(path, "neural")
    monkeypatch.setattr("earmark.training.held_out._MAX_IMPOSTOR_PAIR_COUNT", 10**6)
    full_model = earmark.train(path, "neural")

    fraction = get_impostor_trial_count(sampled_model) / get_impostor_trial_count(full_model)
    assert fraction == pytest.approx(400 / pair_count, rel=0.02)
    assert sampled_model.calibration.interpolate_threshold(0.01) == pytest.approx(
        full_model.calibration.interpolate_threshold(0.01), abs=0.2
    )


@pytest.mark.parametrize("preset", SMALL_MODEL_OPTIONS)
def test_single_thread_with_empty_cache_gives_same_model(
    preset, training_corpus, get_small_model_path, tmp_path
):
    job = earmark.Job(earmark.Threads(1), earmark.Cache(tmp_path))

    model = earmark.train(training_corpus, preset, job=job, **SMALL_MODEL_OPTIONS[preset])

    assert encode_file(model) == get_small_model_path(preset).read_bytes()
    cache_modes = [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")]
    assert len(cache_modes) > 96
    assert not any(mode & 0o077 for mode in cache_modes), "cache entries must be private"


def test_cross_validation_excludes_held_out_speakers_from_cohort(training_corpus, monkeypatch):
    cohort_names = []
    held_out_names = []
    build_cohort = BackendCandidate.build_cohort
    score_held_out_trials = cross_validation.score_held_out_trials

    def record_cohort(candidate, job, backend, dataset, **options):
        cohort_names.append({speaker.name for speaker in dataset.speakers})
        return build_cohort(candidate, job, backend, dataset, **options)

    def record_fold(scorer, fold, *arguments):
        held_out_names.append({held_out.speaker.name for held_out in fold})
        return score_held_out_trials(scorer, fold, *arguments)

    monkeypatch.setattr(BackendCandidate, "build_cohort", record_cohort)
    monkeypatch.setattr(cross_validation, "score_held_out_trials", record_fold)

    earmark.train(training_corpus, **SMALL_MODEL_OPTIONS["telephone"])

    assert held_out_names[0].isdisjoint(cohort_names[0])
    assert held_out_names[1].isdisjoint(cohort_names[1])
    assert held_out_names[0] | held_out_names[1] == cohort_names[2]


def test_train_skips_and_logs_unusable_recordings(faulty_corpus, get_small_model_path, caplog):
    model = earmark.train(faulty_corpus, **SMALL_MODEL_OPTIONS["telephone"])

    assert encode_file(model) == get_small_model_path("telephone").read_bytes()
    assert "corrupt.wav: not audio" in caplog.text
    assert "silent.wav: no speech" in caplog.text
    assert "duplicate.wav: duplicate of" in caplog.text


def test_prepare_run_lists_all_unusable_recordings(faulty_corpus, get_small_model_path, tmp_path):
    model = earmark.Model.load(get_small_model_path("telephone"))
    trials_path = write_file(tmp_path / "trials", "0 duplicate corrupt\n0 duplicate silent\n")
    trials = earmark.read_trials(trials_path)

    with pytest.raises(earmark.AudioError, match=r"(?s)2 recordings.*corrupt.*silent"):
        earmark.Run.prepare(model, earmark.read_corpus(faulty_corpus), trials)


def test_train_reports_missing_speaker_count(training_corpus):
    corpus = earmark.read_corpus(training_corpus)

    with pytest.raises(earmark.DataError, match="there are 5; add 3 more"):
        earmark.train(replace(corpus, recordings=corpus.recordings[:40]))


def test_train_on_small_single_session_corpus_warns(training_corpus, caplog):
    corpus = earmark.read_corpus(training_corpus)
    recordings = [replace(recording, occasion="day 1") for recording in corpus.recordings[:64:4]]

    model = earmark.train(replace(corpus, recordings=recordings), "pelecanos")

    assert "2048 would need" in caplog.text
    assert "recordings of the same people from other days" in caplog.text
    comparison = earmark.compare(get_recording_path(0), get_recording_path(1), model=model)
    assert np.isfinite(comparison.llr)


def test_train_rejects_option_of_another_preset(training_corpus):
    with pytest.raises(earmark.UsageError, match="use the preset pelecanos"):
        earmark.train(training_corpus, "yin", mapping="spline")


def test_train_rejects_gender_without_gender_labels(training_corpus):
    with pytest.raises(earmark.DataError, match="spk2gender"):
        earmark.train(training_corpus, gender="f")


def test_augmentation_gives_different_accurate_backend(
    training_corpus, get_small_model_path, prepare_run
):
    noise_directory = get_shared_path("sounds/noise")

    model = earmark.train(
        training_corpus, augment=2, noise=noise_directory, **SMALL_MODEL_OPTIONS["telephone"]
    )

    assert not model.shares_engine(earmark.Model.load(get_small_model_path("telephone")))
    run = prepare_run(model)
    scores = run.scores()
    assert earmark.Metrics(scores[run.trials.key], scores[~run.trials.key]).eer < 0.2
