"""Train the joint factor analysis (JFA) back end."""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from earmark.backend import jfa_em
from earmark.backend.jfa import JfaBackend
from earmark.backend.jfa_factors import JfaFactors
from earmark.backend.options import JfaLikelihood
from earmark.embedding.ubm import BaumWelchExtractor
from earmark.extraction.cached_extractor import CachedExtractor, EvidenceExtractor
from earmark.extraction.utterances import Utterance
from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.statistics import compute_statistics
from earmark.jobs.job import track_progress
from earmark.scoring.normalization_methods import Norm
from earmark.training.context import TrainingContext
from earmark.training.dataset import Dataset, Shard
from earmark.training.recipes.base import BackendCandidate
from earmark.training.recipes.ubm import UbmRecipe
from earmark.utils.arrays import Array

# `linear` ignores a voiceprint's uncertainty, and is more accurate if d is left overestimated.
_D_ITERATION_COUNTS = {"expected": 4, "linear": 1}


@dataclass(frozen=True)
class JfaRecipe(UbmRecipe):
    """The `yin` preset."""

    rank: int = 50
    likelihood: JfaLikelihood = "expected"
    iterations: int = 5  # the number of EM iterations for u
    norm: Norm = "zat"

    def prepare_candidates(
        self, context: TrainingContext, dataset: Dataset
    ) -> list[BackendCandidate]:
        ubm, _ = self.train_ubm(context, dataset)
        extractor = BaumWelchExtractor(self.front_end, ubm)
        return [BackendCandidate(partial(self._fit_backend, context, extractor), self.norm)]

    def _fit_backend(
        self, context: TrainingContext, extractor: BaumWelchExtractor, dataset: Dataset
    ) -> JfaBackend:
        job = context.job
        shards = dataset.split_into_shards()
        digest = dataset.digest
        cached_extractor = EvidenceExtractor(job.cache, extractor)
        second_order = job.workers.total(
            _sum_second_order, shards, context.extractor, extractor.ubm, context.checkpoint_group
        )

        def run_iteration(factors: JfaFactors, parameter: jfa_em.EstimatedParameter) -> JfaFactors:
            statistics = job.workers.total(_run_shard_e_step, shards, cached_extractor, factors)
            return jfa_em.run_m_step(factors, statistics, second_order, parameter)

        degrees_of_freedom = sum(
            len(shard.utterances) - len(shard.utterance_counts) for shard in shards
        )
        rank = min(self.rank, max(1, degrees_of_freedom // 2))
        component_count, dimension_count = extractor.ubm.means.shape
        factors = jfa_em.initialize_factors(component_count, dimension_count, rank, self.seed)
        schedule = jfa_em.build_schedule(self.iterations, _D_ITERATION_COUNTS[self.likelihood])
        parameters = track_progress(job.progress, "Training u, d and Σ", len(schedule), schedule)
        for index, parameter in enumerate(parameters):
            factors = context.run_checkpointed(
                "jfa", JfaFactors, (digest, index), partial(run_iteration, factors, parameter)
            )
        return JfaBackend(extractor, factors, self.likelihood)


def _run_shard_e_step(
    shard: Shard, extractor: EvidenceExtractor, factors: JfaFactors
) -> jfa_em.JfaStatistics:
    counts = np.empty((len(shard.utterances), len(factors.d)), "f")
    first_order = np.empty((len(shard.utterances), *factors.d.shape), "f")
    for index, utterance in enumerate(shard.utterances):
        statistics = extractor.extract(utterance).values
        counts[index] = statistics[:, 0]
        first_order[index] = statistics[:, 1:]
    return jfa_em.run_e_step(factors, counts, first_order, shard.utterance_counts)


def _sum_second_order(
    shard: Shard, frame_extractor: CachedExtractor, ubm: DiagonalGmm, cache_group: str
) -> Array:
    """Return Σ S̃, the centered and scaled second-order statistics, shape (components, dimensions).

    Only training needs them. Each speaker's sum is cached, for the folds to share.
    """

    def compute_speaker_sum(utterances: list[Utterance]) -> Array:
        frames = (frame_extractor.extract(utterance).values for utterance in utterances)
        statistics = reduce(add, map(partial(compute_statistics, ubm), frames))
        centered_second_order = (
            statistics.second_order
            - 2 * statistics.first_order * ubm.means
            + statistics.counts[:, None] * ubm.means**2
        )
        return (centered_second_order / ubm.variances).astype("f")

    total = np.zeros_like(ubm.means)
    for utterances in shard.group_by_speaker():
        key = f"{cache_group}/second-{utterances[0].key}"
        total += frame_extractor.cache.get_or_compute(
            np.ndarray, key, partial(compute_speaker_sum, utterances)
        )
    return total
