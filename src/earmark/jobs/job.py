"""The context of long-running work: its executor, its cache and its progress reporter."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Protocol

from earmark.errors import UsageError
from earmark.jobs.cache import Cache
from earmark.utils.concurrency import map_in_order

# Takes a stage's name and item count. Its context yields a callback for each completed item.
type ProgressReporter = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


@contextmanager
def ignore_progress(stage: str, item_count: int) -> Iterator[Callable[[], None]]:
    """The default `ProgressReporter`, which reports nothing."""
    yield lambda: None


class Workers(Protocol):
    """The executor of a `Job`, with a map and a map-reduce operation."""

    def map[Result](
        self, step: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        """Yield `step(item, *shared)` for each item, in order."""

    def total[Result](
        self, step: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Result:
        """Return the sum of `step(item, *shared)` over all items."""


@dataclass(frozen=True)
class Threads:
    """`Workers` in this process: a pool of `jobs` threads, by default one per CPU."""

    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs={self.jobs} is out of range: expected 1 or more")

    def map[Result](
        self, step: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        return map_in_order(step, items, *shared, thread_count=self.jobs)

    def total[Result](
        self, step: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Result:
        return reduce(operator.add, self.map(step, items, *shared))


@dataclass(frozen=True)
class Job:
    """The context of long-running work: `Threads` or a `Cluster`, a `Cache`, and progress."""

    workers: Workers = field(default_factory=Threads)
    cache: Cache = field(default_factory=Cache)
    progress: ProgressReporter = ignore_progress

    def map[Result](
        self, stage: str, function: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        return track_progress(
            self.progress, stage, len(items), self.workers.map(function, items, *shared)
        )


def track_progress[Item](
    progress: ProgressReporter, stage: str, item_count: int, items: Iterable[Item]
) -> Iterator[Item]:
    """Yield `items`, and report each as completed when the consumer requests the next."""
    with progress(stage, item_count) as advance_progress:
        for item in items:
            yield item
            advance_progress()


def split_into_batches[Item](items: Sequence[Item], batch_size: int) -> list[Sequence[Item]]:
    """Return consecutive slices of `items`. The last may be shorter than `batch_size`."""
    return [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
