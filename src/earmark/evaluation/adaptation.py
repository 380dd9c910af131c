"""Score a trial list with unsupervised adaptation. Each model's trials run in list order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.backend.base import Voiceprint, build_voiceprint
from earmark.evaluation.run import Run
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.extraction.utterances import Utterance
from earmark.jobs.job import split_into_batches
from earmark.scoring.adaptation import Guarded, SpeakerProfile, Yin, cap_adapted_llr
from earmark.scoring.normalization_methods import Norm
from earmark.scoring.pairs import group_indices
from earmark.scoring.scorer import Scorer, TrialScorer
from earmark.utils.arrays import Array

Policy = Guarded | Yin
_BLOCK_TEST_COUNT = 128


@dataclass(frozen=True, eq=False)
class Adapted:
    """The result of `adapt`, in trial order.

    Attributes:
        scores: The score of each trial.
        taken: Whether the trial's recording was added to the voiceprint after it was scored.
    """

    scores: Array
    taken: Array


def adapt(run: Run, updates: Policy | Array, norm: Norm | None = None) -> Adapted:
    """Score the trials, and adapt each model's voiceprint to some of its test recordings.

    Args:
        run: The prepared trial list.
        updates: A policy, which never sees the labels, or a boolean mask of the trials to adapt to.
            `Yin` applies its threshold to the returned scores, and `Guarded` to LLRs. The mask
            `run.trials.key` gives the ideal scenario of Yin et al.
        norm: The normalization of the returned scores. If None, they are LLRs.
    """
    output_scorer = run.model.create_scorer(norm) if norm and isinstance(updates, Guarded) else None
    policy_scorer = run.llr_scorer if output_scorer else run.get_scorer(norm)
    rows_by_model = group_indices(run.trials.model_index)
    tasks = [
        (
            run.speakers[model_index],
            run.enrollment_utterances[model_index],
            [run.test_utterances[test_index] for test_index in run.trials.test_index[rows]],
            updates if isinstance(updates, Policy) else updates[rows],
        )
        for model_index, rows in rows_by_model
    ]
    results = run.job.map(
        "Scoring and adapting", _adapt_model, tasks, run.extractor, policy_scorer, output_scorer
    )
    adapted = Adapted(np.empty(len(run.trials)), np.empty(len(run.trials), bool))
    for result, (_, rows) in zip(results, rows_by_model, strict=True):
        adapted.scores[rows] = result.scores
        adapted.taken[rows] = result.taken
    return adapted


def _adapt_model(
    task: tuple[str, list[Utterance], list[Utterance], Policy | Array],
    extractor: EvidenceExtractor,
    policy_scorer: TrialScorer,
    output_scorer: Scorer | None,
) -> Adapted:
    """Score and adapt one model. Without `output_scorer`, the policy's scores are returned."""
    speaker, enrollment, tests, updates = task

    def score_voiceprint(scorer: TrialScorer, voiceprint: Voiceprint, probe_set: Any) -> Array:
        return scorer.score_matrix(scorer.build_gallery([voiceprint], [speaker]), probe_set)[0]

    policy = updates if isinstance(updates, Policy) else Yin()  # a mask uses Yin's update rule
    profile = SpeakerProfile.from_supervised(
        build_voiceprint(policy_scorer.backend, extractor.extract_all(enrollment))
    )
    used_digests = {utterance.digest for utterance in enrollment}
    result = Adapted(np.empty(len(tests)), np.zeros(len(tests), bool))
    for rows in split_into_batches(range(len(tests)), _BLOCK_TEST_COUNT):
        evidence_list = extractor.extract_all([tests[row] for row in rows])
        probe_set = policy_scorer.build_probe_set(evidence_list)
        supervised_scores = score_voiceprint(policy_scorer, profile.supervised, probe_set)
        output_scores = None
        for column, row in enumerate(rows):
            if output_scores is None:  # the block is rescored only after the voiceprint changes
                policy_scores = score_voiceprint(policy_scorer, profile.current, probe_set)
                if isinstance(policy, Guarded):
                    policy_scores = cap_adapted_llr(policy_scores, supervised_scores)
                output_scores = (
                    score_voiceprint(output_scorer, profile.current, probe_set.base)
                    if output_scorer
                    else policy_scores
                )
            result.scores[row] = output_scores[column]
            should_adapt = (
                updates.should_adapt(policy_scores[column], supervised_scores[column])
                if isinstance(updates, Policy)
                else updates[row]
            )
            if should_adapt and tests[row].digest not in used_digests:
                profile = policy.adapt_profile(
                    policy_scorer.backend, profile, evidence_list[column]
                )
                used_digests.add(tests[row].digest)
                result.taken[row] = True
                output_scores = None
    return result
