"""Refit a model's calibration to in-domain recordings. The model retains no voice data of them."""

from dataclasses import dataclass, replace

import numpy as np

from earmark.calibration.compensation import ScoreCompensation
from earmark.calibration.logistic import CalibrationTrials, fit_calibration
from earmark.corpus.corpus import Corpus
from earmark.corpus.directories import read_corpus
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.jobs.job import Job
from earmark.metrics.detection import Metrics
from earmark.models.model import Model
from earmark.training.dataset import build_dataset
from earmark.training.held_out import CalibrationSet
from earmark.training.held_out_trials import (
    compute_metrics,
    fit_compensation,
    score_held_out_trials,
)
from earmark.utils.arrays import Array
from earmark.utils.files import PathLike


@dataclass(frozen=True, eq=False)
class Recalibration:
    """The result of `calibrate`.

    Attributes:
        model: The recalibrated model, or the input model if `improved` is false.
        before: The metrics of the input calibration.
        after: The metrics of the new calibration on the same trials, cross-validated by speaker.
        improved: Whether Cllr decreased.
    """

    model: Model
    before: Metrics
    after: Metrics
    improved: bool = True


def calibrate(
    data: PathLike | Corpus, model: Model | None = None, *, job: Job | None = None
) -> Recalibration:
    """Refit a model's calibration. Its back end and cohort are unchanged, and so are voiceprints.

    Args:
        data: At least eight speakers, preferably with two sessions each.
        model: The model to recalibrate. The default is `Model.load()`.
        job: The workers and the cache to use.

    Raises:
        DataError: If there are too few speakers.
    """
    model = model or Model.load()
    job = job or Job()
    corpus = data if isinstance(data, Corpus) else read_corpus(data)
    extractor = EvidenceExtractor(job.cache, model.backend.extractor)
    dataset = build_dataset(corpus, extractor, job, diarize=bool(model.diarization))
    dataset.log_skipped_recordings()
    calibration_set = CalibrationSet.from_speakers(dataset.speakers)
    calibration_set.warn_if_single_session()

    scorer = model.create_scorer(model.norm)
    folds = [
        score_held_out_trials(scorer, speakers, calibration_set.impostor_fraction, job)
        for speakers in calibration_set.split_into_folds()
    ]
    trials = CalibrationTrials.concatenate(folds)
    before = compute_metrics(model.calibration.calibrate_trials(trials), trials)
    after = compute_metrics(_cross_calibrate(folds, calibration_set.is_cross_session), trials)
    if after.cllr >= before.cllr:
        return Recalibration(model, before, after, improved=False)

    provenance = {
        "based_on" if key == "name" else key: value for key, value in model.provenance.items()
    }
    recalibrated_model = replace(
        model,
        calibration=fit_calibration(trials, use_quality_terms=calibration_set.is_cross_session),
        compensation=_recenter_compensation(model.compensation, trials),
        provenance=provenance | {"recalibration": calibration_set.describe_trials(trials)},
    )
    return Recalibration(recalibrated_model, before, after)


def _cross_calibrate(folds: list[CalibrationTrials], use_quality_terms: bool) -> Array:
    """Return the LLRs of all trials, each fold calibrated by a fit to the other folds."""
    fold_llrs = [
        fit_calibration(
            CalibrationTrials.concatenate(folds[:index] + folds[index + 1 :]),
            use_quality_terms=use_quality_terms,
        ).calibrate_trials(fold)
        for index, fold in enumerate(folds)
    ]
    return np.concatenate(fold_llrs)


def _recenter_compensation(
    compensation: ScoreCompensation, trials: CalibrationTrials
) -> ScoreCompensation:
    """Return a compensation whose reference is `trials`, with the previous lexical penalty.

    The lexical overlap penalty is dropped if the reference rises by more than `saturation_stds`
    impostor standard deviations, because the calibration then accounts for the overlap.
    """
    refitted = fit_compensation(trials)
    lexical_penalty = compensation.lexical_penalty
    is_penalty_redundant = (
        lexical_penalty
        and refitted.min_level - compensation.min_level
        > lexical_penalty.saturation_stds * compensation.impostor_std
    )
    return replace(refitted, lexical_penalty=None if is_penalty_redundant else lexical_penalty)
