"""The state that the steps of one training run share."""

from collections.abc import Callable
from dataclasses import dataclass

from earmark.extraction.cached_extractor import CachedExtractor
from earmark.jobs.job import Job
from earmark.serialization import compute_digest


@dataclass(frozen=True, eq=False)
class TrainingContext:
    """A run's job, the extractor of its first pass, and the cache group of its checkpoints."""

    job: Job
    extractor: CachedExtractor
    checkpoint_group: str

    def run_checkpointed[Record](
        self,
        step_name: str,
        record_type: type[Record],
        inputs: object,
        compute: Callable[[], Record],
    ) -> Record:
        """Return `compute()`, or the result that an earlier run saved for this step and inputs."""
        key = f"{self.checkpoint_group}/{compute_digest(step_name, inputs)}"
        return self.job.cache.get_or_compute(record_type, key, compute)
