"""`Workers` on a Dask cluster.

Each worker needs earmark installed, and the audio at the same paths. An item's index determines its
worker for as long as that worker is alive, so that the worker's local cache entries are reused.
"""

import ctypes
import operator
import platform
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from typing import Any, Self

import dask
from distributed import Client

from earmark.errors import UsageError
from earmark.utils.concurrency import limit_blas_threads

_TIMEOUT_SECONDS = 30
_PENDING_TASKS_PER_THREAD = 4
# The parameters of glibc's `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


class Cluster:
    """`Workers` on the Dask scheduler at `address`.

    Raises:
        UsageError: If the scheduler is unreachable or has no workers.
    """

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"cannot connect to a Dask scheduler at address={address!r} ({error})"
            ) from error
        try:
            self._client.wait_for_workers(1, _TIMEOUT_SECONDS)
        except TimeoutError as error:
            self._client.close()
            raise UsageError(
                f"the Dask scheduler at address={address!r} has no workers; start at least one"
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def map[Result](
        self, step: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Iterator[Result]:
        pending_futures: deque[Any] = deque()
        max_pending_count = _PENDING_TASKS_PER_THREAD * max(
            1, sum(self._client.nthreads().values())
        )
        for future, _ in self._submit_items(step, items, shared):
            pending_futures.append(future)
            if len(pending_futures) > max_pending_count:
                yield pending_futures.popleft().result()
        while pending_futures:
            yield pending_futures.popleft().result()

    def total[Result](
        self, step: Callable[..., Result], items: Sequence[Any], *shared: Any
    ) -> Result:
        """Return the sum of `step(item, *shared)`. Only one partial sum per worker is fetched."""
        partial_sums: dict[str, Any] = {}
        for future, worker in self._submit_items(step, items, shared):
            if worker in partial_sums:  # additions have priority, because they free memory
                future = self._submit_task(
                    worker, operator.add, partial_sums[worker], future, priority=1
                )
            partial_sums[worker] = future
        return reduce(operator.add, (future.result() for future in partial_sums.values()))

    def _submit_items(
        self, function: Callable[..., Any], items: Sequence[Any], shared: tuple[Any, ...]
    ) -> Iterator[tuple[Any, str]]:
        """Submit the items round-robin, and yield each future with its worker's address."""
        self._client.wait_for_workers(1)
        workers = sorted(self._client.nthreads())
        # Unlike scattered data, a task's result is recomputed if the worker that holds it dies.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "2 GB"}):
            shared_future = self._submit_task(workers[0], _hold_value, _OpaqueValue(shared))
        for index, item in enumerate(items):
            worker = workers[index % len(workers)]
            future = self._submit_task(
                worker, _process_item, function, _OpaqueValue(item), shared_future
            )
            yield future, worker

    def _submit_task(
        self, worker: str, function: Callable[..., Any], *arguments: Any, priority: int = 0
    ) -> Any:
        return self._client.submit(
            function,
            *arguments,
            key=f"{function.__name__.strip('_')}-{uuid.uuid4().hex}",
            workers=[worker],
            allow_other_workers=True,
            priority=priority,
        )


class _OpaqueValue:
    """A wrapper that stops Dask from searching a value's lists and dataclasses for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _hold_value(value: _OpaqueValue) -> _OpaqueValue:
    """The identity task, whose result other tasks can fetch from the cluster."""
    return value


def _process_item[Result](
    function: Callable[..., Result], item: _OpaqueValue, shared: _OpaqueValue
) -> Result:
    _initialize_worker()
    return function(item.value, *shared.value)


@cache
def _initialize_worker() -> None:
    """Configure BLAS and malloc, once per worker process."""
    limit_blas_threads()
    if platform.libc_ver()[0] == "glibc":
        # Dask makes malloc release freed memory immediately, so every new array causes page
        # faults. Set the thresholds that glibc's dynamic adjustment would otherwise reach.
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
