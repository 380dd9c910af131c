"""Train a model: its back end, its cohort, and a calibration cross-validated by speaker."""

from earmark.calibration.logistic import fit_calibration
from earmark.corpus.corpus import Corpus
from earmark.corpus.directories import read_corpus
from earmark.errors import UsageError
from earmark.jobs.job import Job
from earmark.models.model import Model
from earmark.models.registry import get_diarization_config
from earmark.scoring.normalization_methods import Norm
from earmark.serialization import compute_digest
from earmark.training.context import TrainingContext
from earmark.training.cross_validation import select_best_candidate
from earmark.training.dataset import build_dataset
from earmark.training.held_out import CalibrationSet
from earmark.training.held_out_trials import fit_compensation
from earmark.training.recipes.presets import create_recipe
from earmark.utils.concurrency import limit_blas_threads
from earmark.utils.files import PathLike


def train(
    data: PathLike | Corpus,
    preset: str = "telephone",
    *,
    gender: str | None = None,
    augment: int = 0,
    noise: PathLike | None = None,
    job: Job | None = None,
    components: int | None = None,
    rank: int | None = None,
    features: str | None = None,
    mapping: str | None = None,
    dev: Corpus | None = None,
    likelihood: str | None = None,
    iterations: int | None = None,
    encoder: PathLike | None = None,
    family: str | None = None,
    precision: str | None = None,
    norm: Norm | None = None,
    seed: int | None = None,
) -> Model:
    """Train a model on labeled speakers. Repeating an interrupted call resumes the run.

    An option that is None takes the preset's value.

    Args:
        data: A directory of `speaker/session/file`, a Kaldi directory, embeddings or a `Corpus`.
        preset: `telephone`, `pelecanos`, `yin` or `neural`.
        gender: `f` or `m`, to train only on speakers of that gender.
        augment: Simulated channels per recording. As many again are speed-perturbed.
        noise: A directory of noise recordings, added to a third of the simulated channels.
        job: The workers and the cache to use. The default is all cores and the user's cache.
        components: The number of UBM components.
        rank: The rank of the channel subspace or of the whitening.
        features: The preset whose front end to use.
        mapping: Pelecanos's secondary classifier: `none`, `gaussian`, `spline` or `wide`.
        dev: A separate corpus on which to fit the secondary classifier.
        likelihood: The JFA scoring method: `expected` or `linear`.
        iterations: The number of EM iterations for JFA's channel subspace.
        encoder: An ONNX file or a Hugging Face name. The default is the neural model's encoder.
        family: `wespeaker` or `3d-speaker`, if the encoder's file does not declare it.
        precision: The encoder's precision, `float32` or `int8`. The default encoder is `int8`.
        norm: The score normalization to calibrate.
        seed: The seed of the random initializations.

    Raises:
        DataError: If fewer than eight speakers have two usable recordings.
        UsageError: If the preset does not support an option or its value.
    """
    if noise and not augment:
        raise UsageError(
            f"noise={str(noise)!r} requires augment of 1 or more: it is added to simulated channels"
        )
    recipe_options = {
        "components": components,
        "rank": rank,
        "features": features,
        "mapping": mapping,
        "dev": dev,
        "likelihood": likelihood,
        "iterations": iterations,
        "encoder": encoder,
        "family": family,
        "precision": precision,
        "norm": norm,
        "seed": seed,
    }
    recipe = create_recipe(preset, recipe_options)
    job = job or Job()
    corpus = data if isinstance(data, Corpus) else read_corpus(data)
    extractor = recipe.create_extractor(corpus, job.cache)
    diarization = get_diarization_config(preset)
    dataset = build_dataset(
        corpus.of_gender(gender) if gender else corpus,
        extractor,
        job,
        augmentation_count=augment,
        noise_corpus=read_corpus(noise) if noise else None,
        diarize=bool(diarization),
    )

    try:
        calibration_set = CalibrationSet.from_speakers(dataset.speakers)
        run_digest = compute_digest(dataset.digest, extractor.cache_group, recipe.get_settings())
        context = TrainingContext(job, extractor, checkpoint_group=f"run-{run_digest[:24]}")
        with limit_blas_threads():  # so that the model does not depend on the core count
            candidate, trials = select_best_candidate(
                context, recipe.prepare_candidates(context, dataset), dataset, calibration_set
            )
            backend = candidate.fit_backend(dataset)
            cohort = candidate.build_cohort(job, backend, dataset)
            calibration = fit_calibration(
                trials, use_quality_terms=calibration_set.is_cross_session
            )
    finally:
        dataset.log_skipped_recordings()
    calibration_set.warn_if_single_session()
    job.cache.clear(context.checkpoint_group)

    provenance = {
        "preset": preset,
        **{name: value for name, value in recipe.get_settings().items() if value is not None},
        **({"back_end": candidate.label} if candidate.label else {}),
        "gender": gender or "pooled",
        "augment": augment,
        "speakers": len(dataset.speakers),
        "recordings": len(dataset.recordings),
        "speech_hours": round(sum(recording.seconds for recording in dataset.recordings) / 3600, 2),
        "calibration": calibration_set.describe_trials(trials),
    }
    return Model(
        backend=backend,
        cohort=cohort,
        norm=candidate.norm,
        calibration=calibration,
        compensation=fit_compensation(trials),
        provenance=provenance,
        diarization=diarization,
    )
