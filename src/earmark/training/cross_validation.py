"""Cross-validate back-end candidates by speaker, and select the best one."""

from earmark.calibration.logistic import CalibrationTrials
from earmark.scoring.normalization import ScoreNormalizer
from earmark.scoring.scorer import Scorer
from earmark.training.context import TrainingContext
from earmark.training.dataset import Dataset
from earmark.training.held_out import CalibrationSet, HeldOutSpeaker
from earmark.training.held_out_trials import compute_metrics, score_held_out_trials
from earmark.training.recipes.base import BackendCandidate


def cross_validate(
    context: TrainingContext,
    candidate: BackendCandidate,
    dataset: Dataset,
    calibration_set: CalibrationSet,
) -> list[CalibrationTrials]:
    """Return each fold's trials, scored by a back end and a cohort that exclude its speakers."""

    def run_fold(fold_index: int, fold: list[HeldOutSpeaker]) -> CalibrationTrials:
        training_set = dataset.exclude_speakers({held_out.speaker.name for held_out in fold})
        backend = candidate.fit_backend(training_set)

        def score_fold() -> CalibrationTrials:
            cohort = candidate.build_cohort(context.job, backend, training_set, is_final=False)
            scorer = Scorer(ScoreNormalizer(backend, cohort, candidate.norm))
            return score_held_out_trials(
                scorer, fold, calibration_set.impostor_fraction, context.job
            )

        return context.run_checkpointed(
            "held-out trials", CalibrationTrials, (fold_index, backend, candidate.norm), score_fold
        )

    return [run_fold(index, fold) for index, fold in enumerate(calibration_set.split_into_folds())]


def select_best_candidate(
    context: TrainingContext,
    candidates: list[BackendCandidate],
    dataset: Dataset,
    calibration_set: CalibrationSet,
) -> tuple[BackendCandidate, CalibrationTrials]:
    """Return the first candidate with the lowest held-out EER, and its trials."""
    trial_sets = (
        CalibrationTrials.concatenate(cross_validate(context, candidate, dataset, calibration_set))
        for candidate in candidates
    )
    return min(
        zip(candidates, trial_sets, strict=True),
        key=lambda result: compute_metrics(result[1].scores, result[1]).eer,
    )
