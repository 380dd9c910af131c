"""Train the two named models, up to the score compensation that is fitted on the dev domains."""

from dataclasses import replace

import numpy as np

import earmark
from earmark.calibration.lexical_overlap import LexicalOverlapPenalty
from earmark.calibration.logistic import CalibrationTrials, fit_calibration
from earmark.embedding.onnx_encoder import OnnxEncoder
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.models.reference_speakers import ReferenceSpeakers
from earmark.models.registry import get_diarization_config
from earmark.training.context import TrainingContext
from earmark.training.cross_validation import cross_validate
from earmark.training.dataset import build_dataset
from earmark.training.held_out import CalibrationSet, draw_utterance
from earmark.training.held_out_trials import fit_compensation
from earmark.training.recipes.base import BackendCandidate
from harness.benchmark import Benchmark
from harness.datasets import (
    NOISE_DIRECTORY,
    TRAINING_DIRECTORIES,
    group_by_speaker,
    read_corpus_genders,
)

TELEPHONE_AUGMENTATION_COUNT = 6
LEXICAL_RECORDING_STRIDE = 8  # stride over the recordings that fit the lexical penalty
NEURAL_AUGMENTATION_COUNT = 2
MAX_CALIBRATION_RECORDING_COUNT = 18  # per speaker
NEURAL_CHECKPOINT_GROUP = "run-neural"


def load_base_model(benchmark: Benchmark, name: str) -> earmark.Model:
    """Load a base model from the output directory, after training it if it is not there."""
    path = benchmark.output_directory / f"{name}-base.safetensors"
    if not path.exists():
        train_model = {"telephone": _train_telephone_model, "neural": _train_neural_model}[name]
        train_model(_read_training_corpus(), benchmark.job).save(path)
    return earmark.Model.load(path)


def _read_training_corpus() -> earmark.Corpus:
    corpora = [earmark.read_corpus(directory) for directory in TRAINING_DIRECTORIES]
    recordings = [recording for corpus in corpora for recording in corpus.recordings]
    genders = {speaker: gender for corpus in corpora for speaker, gender in corpus.genders.items()}
    return earmark.Corpus("train", recordings, genders | read_corpus_genders())


def _train_telephone_model(corpus: earmark.Corpus, job: earmark.Job) -> earmark.Model:
    """Train the default preset, and add a lexical overlap penalty."""
    model = earmark.train(
        corpus, augment=TELEPHONE_AUGMENTATION_COUNT, noise=NOISE_DIRECTORY, job=job
    )
    extractor = EvidenceExtractor(job.cache, model.backend.extractor)
    subset = replace(corpus, recordings=corpus.recordings[::LEXICAL_RECORDING_STRIDE])
    noise_corpus = earmark.read_corpus(NOISE_DIRECTORY)
    dataset = build_dataset(subset, extractor, job, TELEPHONE_AUGMENTATION_COUNT, noise_corpus)
    rng = np.random.default_rng(0)
    signatures = [
        extractor.extract(draw_utterance(recording, rng)).conditions.lexical_signature
        for recording in dataset.recordings
    ]
    lexical_penalty = LexicalOverlapPenalty.from_signatures(
        np.stack(signatures), overlap_threshold=0.06, slope=107 * model.compensation.impostor_std
    )
    return replace(
        model,
        compensation=replace(model.compensation, lexical_penalty=lexical_penalty),
        provenance={"name": "telephone"} | model.provenance,
    )


def _train_neural_model(corpus: earmark.Corpus, job: earmark.Job) -> earmark.Model:
    """Build the back end and cohort as a user's machine does, and calibrate them on `corpus`."""
    encoder = earmark.Model.load("neural").backend.extractor
    assert isinstance(encoder, OnnxEncoder)
    reference_speakers = ReferenceSpeakers.from_encoder(encoder)
    backend = reference_speakers.build_backend()
    extractor = EvidenceExtractor(job.cache, encoder)
    dataset = build_dataset(
        _select_multi_session_speakers(corpus),
        extractor,
        job,
        NEURAL_AUGMENTATION_COUNT,
        earmark.read_corpus(NOISE_DIRECTORY),
    )
    calibration_set = CalibrationSet.from_speakers(dataset.speakers)
    candidate = BackendCandidate(lambda _: backend, "near", reference_speakers.build_cohort)
    context = TrainingContext(job, extractor, NEURAL_CHECKPOINT_GROUP)
    trials = CalibrationTrials.concatenate(
        cross_validate(context, candidate, dataset, calibration_set)
    )
    job.cache.clear(NEURAL_CHECKPOINT_GROUP)
    speaker_count = len(reference_speakers.speaker_evidence)
    return earmark.Model(
        backend=backend,
        cohort=reference_speakers.build_cohort(backend),
        norm="near",
        calibration=fit_calibration(trials),
        compensation=fit_compensation(trials),
        provenance={
            "name": "neural",
            "preset": "neural",
            "cohort": f"{speaker_count} speakers of Mozilla Common Voice",
            "calibration": calibration_set.describe_trials(trials),
        },
        diarization=get_diarization_config("neural"),
    )


def _select_multi_session_speakers(corpus: earmark.Corpus) -> earmark.Corpus:
    """Return the first recordings of each speaker who has several sessions."""
    # An ID ends in the recording's number within its session, so this interleaves the sessions.
    interleaved = sorted(corpus.recordings, key=lambda recording: recording.id[-7:])
    selected_recordings = [
        recording
        for recordings in group_by_speaker(interleaved).values()
        if len({recording.occasion for recording in recordings}) > 1
        for recording in recordings[:MAX_CALIBRATION_RECORDING_COUNT]
    ]
    return replace(corpus, recordings=selected_recordings)
