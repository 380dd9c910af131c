"""The interface between `train` and a recipe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from earmark.backend.base import Backend
from earmark.corpus.corpus import Corpus
from earmark.extraction.cached_extractor import CachedExtractor
from earmark.jobs.cache import Cache
from earmark.jobs.job import Job
from earmark.scoring.cohort import Cohort
from earmark.scoring.normalization_methods import Norm
from earmark.training.context import TrainingContext
from earmark.training.dataset import Dataset
from earmark.training.recipes.cohort import build_training_cohort


@dataclass(frozen=True)
class BackendCandidate:
    """A procedure that fits a back end and its cohort, once for each cross-validation fold."""

    fit_backend: Callable[[Dataset], Backend]
    norm: Norm
    build_external_cohort: Callable[[Backend], Cohort] | None = None  # None: the training speakers
    label: str = ""  # `back_end` in the model's provenance

    def build_cohort(
        self, job: Job, backend: Backend, dataset: Dataset, *, is_final: bool = True
    ) -> Cohort:
        if self.build_external_cohort:
            return self.build_external_cohort(backend)
        return build_training_cohort(job, backend, dataset, self.norm, is_final=is_final)


class Recipe(Protocol):
    """A frozen dataclass. Its field names are options of `train`, and keys of the provenance."""

    def create_extractor(self, corpus: Corpus, cache: Cache) -> CachedExtractor:
        """Return the extractor whose output the first pass over `corpus` caches."""

    def prepare_candidates(
        self, context: TrainingContext, dataset: Dataset
    ) -> list[BackendCandidate]:
        """Run the unsupervised steps. Cross-validation selects one of the returned candidates."""

    def get_settings(self) -> dict[str, Any]:
        """Return the options to record in the model's provenance."""
