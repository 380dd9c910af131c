"""Train the universal background model (UBM) on a sample of frames that is balanced by speaker."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

import numpy as np

from earmark.corpus.corpus import Corpus
from earmark.errors import DataError
from earmark.extraction.cached_extractor import CachedExtractor, FrameExtractor
from earmark.extraction.utterances import Utterance
from earmark.features.fbank import FRAMES_PER_SECOND
from earmark.frontend.mfcc import FRONT_ENDS, MfccFrontEnd
from earmark.gmm import em
from earmark.gmm.mixture import DiagonalGmm
from earmark.gmm.statistics import BaumWelchStatistics, compute_statistics
from earmark.jobs.cache import Cache
from earmark.jobs.job import split_into_batches, track_progress
from earmark.serialization import compute_digest
from earmark.training.context import TrainingContext
from earmark.training.dataset import Dataset
from earmark.utils.arrays import Array

logger = logging.getLogger(__name__)

_SAMPLED_FRAMES_PER_COMPONENT = 1000
_MIN_FRAMES_PER_COMPONENT = 50
_MIN_SAMPLED_FRAMES = 400_000
_SAMPLED_FRAMES_PER_UTTERANCE = 250  # a minimum, exceeded if the corpus has few utterances
_MAX_SHARD_FRAMES = 32_000
_EM_ITERATION_COUNT = 6


@dataclass(frozen=True, eq=False)
class FrameShard:
    """Frames sampled from `utterances`, cached as one array for EM to stream."""

    utterances: Sequence[Utterance]
    frames_per_utterance: int
    cache_group: str

    @cached_property
    def digest(self) -> str:
        keys = [utterance.key for utterance in self.utterances]
        return compute_digest(self.frames_per_utterance, keys)

    def load_frames(self, extractor: CachedExtractor) -> Array:
        def sample_frames() -> Array:
            features = (extractor.extract(utterance).values for utterance in self.utterances)
            return np.concatenate(
                [subsample_frames(frames, self.frames_per_utterance) for frames in features]
            )

        key = f"{self.cache_group}/{self.digest}"
        return extractor.cache.get_or_compute(np.ndarray, key, sample_frames)


@dataclass(frozen=True, eq=False)
class UbmTrainer:
    """Runs EM over shards of sampled frames, with a checkpoint after each pass."""

    context: TrainingContext
    shards: list[FrameShard]

    @classmethod
    def from_dataset(
        cls, context: TrainingContext, dataset: Dataset, component_count: int
    ) -> UbmTrainer:
        """Sample utterances from the speakers round-robin, up to the frame budget."""
        frame_count = max(component_count * _SAMPLED_FRAMES_PER_COMPONENT, _MIN_SAMPLED_FRAMES)
        utterances = _interleave_utterances(dataset)[: frame_count // _SAMPLED_FRAMES_PER_UTTERANCE]
        frames_per_utterance = frame_count // len(utterances)
        batch_size = max(1, min(_MAX_SHARD_FRAMES // frames_per_utterance, len(utterances) // 4))
        shards = [
            FrameShard(batch, frames_per_utterance, context.checkpoint_group)
            for batch in split_into_batches(utterances, batch_size)
        ]
        return cls(context, shards)

    def accumulate_statistics(self, gmm: DiagonalGmm) -> BaumWelchStatistics:
        context = self.context
        run_pass = partial(
            context.job.workers.total,
            _compute_shard_statistics,
            self.shards,
            context.extractor,
            gmm,
        )
        return context.run_checkpointed("ubm statistics", BaumWelchStatistics, gmm, run_pass)

    def fit_ubm(self, component_count: int, seed: int) -> DiagonalGmm:
        """Return a UBM of `component_count` components, or fewer if there are too few frames."""
        job = self.context.job
        shapes = list(job.workers.map(_get_shard_shape, self.shards, self.context.extractor))
        frame_count = sum(row_count for row_count, _ in shapes)
        max_component_count = frame_count // _MIN_FRAMES_PER_COMPONENT
        if max_component_count < 2:
            raise DataError(
                f"{frame_count / FRAMES_PER_SECOND:.1f} s of speech is too little to train on: "
                f"{frame_count=}, expected at least {2 * _MIN_FRAMES_PER_COMPONENT}; "
                "use several minutes or more"
            )
        if max_component_count < component_count:
            logger.warning(
                "The data supports %d components; %d would need %.0f minutes of speech.",
                max_component_count,
                component_count,
                component_count * _MIN_FRAMES_PER_COMPONENT / (60 * FRAMES_PER_SECOND),
            )
        schedule = em.build_split_schedule(
            min(component_count, max_component_count), _EM_ITERATION_COUNT
        )
        tracked_schedule = track_progress(job.progress, "Training the UBM", len(schedule), schedule)
        return em.fit_gmm(self.accumulate_statistics, shapes[0][1], tracked_schedule, seed)


@dataclass(frozen=True)
class UbmRecipe:
    """The options and first steps that all UBM-based recipes share."""

    features: str  # a key of FRONT_ENDS
    components: int
    seed: int = 0

    @property
    def front_end(self) -> MfccFrontEnd:
        return FRONT_ENDS[self.features]

    def create_extractor(self, corpus: Corpus, cache: Cache) -> FrameExtractor:
        return FrameExtractor(cache, self.front_end)

    def get_settings(self) -> dict[str, Any]:
        return dict(vars(self))

    def train_ubm(
        self, context: TrainingContext, dataset: Dataset
    ) -> tuple[DiagonalGmm, UbmTrainer]:
        """Return the UBM and its trainer. The UBM stays cached, for other runs on the same data."""
        trainer = UbmTrainer.from_dataset(context, dataset, self.components)
        inputs = (
            [shard.digest for shard in trainer.shards],
            em.build_split_schedule(self.components, _EM_ITERATION_COUNT),
            _MIN_FRAMES_PER_COMPONENT,
            em.EM_SETTINGS,
            self.seed,
        )
        shared_context = replace(context, checkpoint_group=context.extractor.cache_group)
        fit_ubm = partial(trainer.fit_ubm, self.components, self.seed)
        return shared_context.run_checkpointed("ubm", DiagonalGmm, inputs, fit_ubm), trainer


def subsample_frames(frames: Array, max_count: int) -> Array:
    """Return at most `max_count` evenly spaced rows of `frames`."""
    return frames[np.linspace(0, len(frames) - 1, min(len(frames), max_count), dtype=int)]


def _interleave_utterances(dataset: Dataset) -> list[Utterance]:
    """Return all utterances in random order, with one of each speaker in each round."""
    ranked_utterances: list[tuple[float, Utterance]] = []
    for speaker in dataset.speakers:
        utterances = [utterance for group in speaker.group_by_speed() for utterance in group]
        rng = speaker.create_rng("ubm")
        ranks = rng.permutation(len(utterances)) + rng.random()
        ranked_utterances += zip(ranks, utterances, strict=True)
    return [utterance for _, utterance in sorted(ranked_utterances, key=itemgetter(0))]


def _compute_shard_statistics(
    shard: FrameShard, extractor: CachedExtractor, gmm: DiagonalGmm
) -> BaumWelchStatistics:
    return compute_statistics(gmm, shard.load_frames(extractor))


def _get_shard_shape(shard: FrameShard, extractor: CachedExtractor) -> tuple[int, ...]:
    return tuple(shard.load_frames(extractor).shape)
