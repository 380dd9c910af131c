"""Training with the `neural` preset, on audio and on external embeddings."""

from types import SimpleNamespace

import numpy as np
import pytest

import earmark
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.training.recipes.neural import NeuralRecipe
from support.encoders import CAMPPLUS_PATH, compute_embedding_cosine, write_toy_encoder
from support.files import DEMO_DIRECTORY, get_recording_path, get_shared_path
from support.models import make_synthetic_embeddings

TEST_SPEAKER_COUNT = 60


def compute_metrics(scores, trials):
    return earmark.Metrics(scores[trials.key], scores[~trials.key])


@pytest.fixture(scope="module")
def toy_model_path(training_corpus, tmp_path_factory):
    """A model file, trained with an encoder whose own file is deleted."""
    directory = tmp_path_factory.mktemp("toy_model")
    encoder_path = write_toy_encoder(directory / "toy.onnx")
    model = earmark.train(training_corpus, "neural", encoder=encoder_path, family="wespeaker")
    model.save(directory / "model")
    encoder_path.unlink()
    return directory / "model"


@pytest.fixture(scope="module")
def default_encoder_model(training_corpus, neural_model_directory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARMARK_MODELS", str(neural_model_directory))
        return earmark.train(training_corpus, "neural")


@pytest.fixture(scope="module", params=[10, 80], ids="{} speakers".format)
def external_model(request, tmp_path_factory):
    """A model trained on synthetic embeddings of few speakers, and of many."""
    path = tmp_path_factory.mktemp("external_model") / "train.npz"
    np.savez(path, **make_synthetic_embeddings(request.param))
    return earmark.train(path, "neural")


@pytest.fixture(scope="module")
def external_trial_set(tmp_path_factory):
    """Every speaker against every test, on embeddings of speakers unseen in training."""
    path = tmp_path_factory.mktemp("external_trial_set") / "test.npz"
    embeddings = make_synthetic_embeddings(TEST_SPEAKER_COUNT, seed=1)
    np.savez(path, **embeddings)
    speakers = [f"s1-{index}" for index in range(TEST_SPEAKER_COUNT)]
    test_ids = [f"{speaker}/3/0" for speaker in speakers]
    speaker_indices, test_indices = np.divmod(np.arange(TEST_SPEAKER_COUNT**2), TEST_SPEAKER_COUNT)
    is_target = speaker_indices == test_indices
    trials = earmark.Trials(speakers, test_ids, speaker_indices, test_indices, is_target)
    enrollments = {
        speaker: [f"{speaker}/{index % 3}/{index // 3}" for index in range(8)]
        for speaker in speakers
    }

    def stack_unit_vectors(recording_ids):
        vectors = np.array([embeddings[recording_id] for recording_id in recording_ids])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    enrollment_vectors = stack_unit_vectors(ids[0] for ids in enrollments.values())
    cosines = (enrollment_vectors @ stack_unit_vectors(test_ids).T).ravel()
    return SimpleNamespace(
        prepare_run=lambda model: earmark.Run.prepare(
            model, earmark.read_corpus(path), trials, enrollments
        ),
        cosine_eer=compute_metrics(cosines, trials).eer,
    )


def test_int8_precision_shrinks_encoder_and_preserves_embeddings(training_corpus):
    encoder_path = get_shared_path(CAMPPLUS_PATH)
    corpus = earmark.read_corpus(training_corpus)

    float_encoder, int8_encoder = (
        NeuralRecipe(encoder_path, precision=precision)
        .create_extractor(corpus, earmark.Cache())
        .extractor
        for precision in (None, "int8")
    )

    assert int8_encoder.network.size < 0.7 * float_encoder.network.size
    for audio_path in map(get_recording_path, range(3)):
        assert compute_embedding_cosine(int8_encoder, float_encoder, audio_path) > 0.985


def test_saved_model_scores_trials_without_encoder_file(toy_model_path, prepare_run):
    run = prepare_run(earmark.Model.load(toy_model_path))

    assert compute_metrics(run.scores(), run.trials).eer < 0.4


def test_saved_model_verifies_without_encoder_file(toy_model_path, tmp_path):
    with earmark.Verifier(tmp_path / "voices.db", toy_model_path) as verifier:
        verifier.enroll("john", DEMO_DIRECTORY / "john-1.opus")

        target_decision = verifier.verify("john", DEMO_DIRECTORY / "john-2.opus")
        impostor_decision = verifier.verify("john", DEMO_DIRECTORY / "cori-1.opus")

    assert target_decision.llr > impostor_decision.llr


def test_default_encoder_is_the_neural_models(default_encoder_model, neural_model):
    assert default_encoder_model.shares_extractor(neural_model)


@pytest.mark.usefixtures("neural_model")
def test_trained_model_accepts_training_speakers(default_encoder_model, training_corpus):
    cross_session_pairs = [
        [min((speaker_directory / session).iterdir()) for session in "01"]
        for speaker_directory in training_corpus.iterdir()
    ]

    comparisons = [
        earmark.compare(*pair, model=default_encoder_model) for pair in cross_session_pairs
    ]

    assert np.mean([comparison.accepted for comparison in comparisons]) > 0.8


@pytest.mark.usefixtures("neural_model")
def test_trained_model_is_calibrated_for_unseen_speakers(default_encoder_model, prepare_run):
    run = prepare_run(default_encoder_model)

    metrics = compute_metrics(run.scores(), run.trials)

    miss_rate, false_accept_rate = metrics.rates(DEFAULT_THRESHOLD)
    assert miss_rate < 0.25
    assert false_accept_rate < 0.03


def test_training_selects_plain_cosine_if_whitening_increases_eer(tmp_path):
    # The 6 dimensions that separate speakers also have the most within-speaker variance.
    rng = np.random.default_rng(0)
    within_speaker_std = np.r_[[0.3] * 6, [0.07] * 186]
    embeddings = {}
    for speaker_index in range(40):
        speaker_mean = np.r_[rng.standard_normal(6), np.zeros(186)]
        for session_index in range(4):
            noise = within_speaker_std * rng.standard_normal(192)
            embeddings[f"{speaker_index}/{session_index}/0"] = speaker_mean + noise
    np.savez(tmp_path / "train.npz", **embeddings)

    model = earmark.train(tmp_path / "train.npz", "neural")

    assert model.provenance["back_end"] == "plain cosine"


def test_external_model_has_lower_eer_than_cosine(external_model, external_trial_set):
    run = external_trial_set.prepare_run(external_model)

    single_recording_eer = compute_metrics(run.scores(recordings=1), run.trials).eer
    all_recordings_eer = compute_metrics(run.scores(), run.trials).eer

    assert single_recording_eer < 0.6 * external_trial_set.cosine_eer
    assert all_recordings_eer < single_recording_eer


def test_external_model_limits_false_accepts_at_default_threshold(
    external_model, external_trial_set
):
    run = external_trial_set.prepare_run(external_model)

    for scores in run.scores(recordings=1), run.scores():
        _, false_accept_rate = compute_metrics(scores, run.trials).rates(DEFAULT_THRESHOLD)
        assert false_accept_rate < 0.025


def test_external_model_rejects_audio(external_model):
    audio_paths = DEMO_DIRECTORY / "john-1.opus", DEMO_DIRECTORY / "john-2.opus"

    with pytest.raises(earmark.ModelError, match="takes only embeddings"):
        earmark.compare(*audio_paths, model=external_model)


def test_audio_model_rejects_external_embeddings(external_trial_set):
    with pytest.raises(earmark.ModelError, match="needs audio"):
        external_trial_set.prepare_run(earmark.Model.load())
