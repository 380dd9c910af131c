"""Train the cosine back end, and the recipe that applies it to GMM supervectors."""

from dataclasses import dataclass
from functools import partial

from earmark.backend import whitening
from earmark.backend.cosine import CosineBackend, EmbeddingExtractor
from earmark.backend.whitening import ScatterStatistics
from earmark.embedding.supervectors import SupervectorExtractor
from earmark.extraction.cached_extractor import EvidenceExtractor
from earmark.gmm.em import estimate_gmm
from earmark.jobs.job import track_progress
from earmark.scoring.normalization_methods import Norm
from earmark.training.context import TrainingContext
from earmark.training.dataset import Dataset, Shard
from earmark.training.recipes.base import BackendCandidate
from earmark.training.recipes.ubm import UbmRecipe
from earmark.utils.arrays import Array, QuantizedMatrix

_SUBSPACE_ITERATION_COUNT = 3


@dataclass(frozen=True)
class SupervectorRecipe(UbmRecipe):
    """The `telephone` preset."""

    rank: int = 88
    relevance: float = 4.0
    temperature: float = 2.5
    shrinkage: float = 2.0
    norm: Norm = "as"

    def prepare_candidates(
        self, context: TrainingContext, dataset: Dataset
    ) -> list[BackendCandidate]:
        ubm, trainer = self.train_ubm(context, dataset)
        alignment_gmm = ubm.with_temperature(self.temperature)
        # Statistics are centered and scaled by each component's moments under the softer alignment.
        aligned_ubm = estimate_gmm(trainer.accumulate_statistics(alignment_gmm))
        extractor = SupervectorExtractor(self.front_end, aligned_ubm, alignment_gmm, self.relevance)
        fit_backend = partial(
            fit_cosine_backend, context, extractor, self.rank, self.shrinkage, self.seed
        )
        return [BackendCandidate(fit_backend, self.norm)]


def fit_cosine_backend(
    context: TrainingContext,
    extractor: EmbeddingExtractor,
    rank: int,
    shrinkage: float,
    seed: int,
    dataset: Dataset,
    *,
    is_centered: bool = True,
) -> CosineBackend:
    basis, scatter = compute_within_speaker_scatter(context, extractor, rank, seed, dataset)
    directions, attenuation = whitening.compute_whitening(basis, scatter, rank, shrinkage)
    center = (is_centered * scatter.mean_sum / scatter.speaker_count).astype("f")
    return CosineBackend(extractor, center, QuantizedMatrix.from_values(directions), attenuation)


def compute_within_speaker_scatter(
    context: TrainingContext, extractor: EmbeddingExtractor, rank: int, seed: int, dataset: Dataset
) -> tuple[Array, ScatterStatistics]:
    """Return a basis for the top `rank` within-speaker directions, and the scatter on that basis.

    The basis comes from subspace iteration, with one pass over `dataset` for each iteration.
    """
    job = context.job
    shards = dataset.split_into_shards()
    digest = dataset.digest
    cached_extractor = EvidenceExtractor(job.cache, extractor)
    dimension_count = len(cached_extractor.extract(shards[0].utterances[0]).values)
    basis = whitening.initialize_basis(dimension_count, rank, seed)
    pass_count = 1 if basis.shape[1] == dimension_count else _SUBSPACE_ITERATION_COUNT
    for index in track_progress(
        job.progress, "Training the back end", pass_count, range(pass_count)
    ):
        run_pass = partial(job.workers.total, _accumulate_shard, shards, cached_extractor, basis)
        scatter = context.run_checkpointed(
            "scatter", ScatterStatistics, (digest, rank, index), run_pass
        )
        if index < pass_count - 1:
            basis = whitening.refine_basis(scatter)
    return basis, scatter


def _accumulate_shard(
    shard: Shard, extractor: EvidenceExtractor, basis: Array
) -> ScatterStatistics:
    vectors = extractor.extract_stacked(shard.utterances)
    return whitening.accumulate_scatter(basis, vectors, shard.utterance_counts)
