"""Thread-based parallelism. Kernels release the GIL, and BLAS is limited to one thread."""

import math
import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

_CGROUP_DIRECTORY = Path("/sys/fs/cgroup")
# The files that hold the CPU quota and its period, in cgroup v2 and v1.
_QUOTA_FILE_NAMES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])

_THREAD_STATE = threading.local()


def map_in_order[Result](
    function: Callable[..., Result],
    items: Iterable[Any],
    *shared: Any,
    thread_count: int | None = None,
) -> Iterator[Result]:
    """Yield `function(item, *shared)` for each item, in order, from a new thread pool.

    At most two items per thread are submitted ahead, which bounds the memory of buffered results.
    Pending items are canceled if `function` raises or the iterator is closed.
    """
    thread_count = thread_count or get_cpu_count()
    with limit_blas_threads(), ThreadPoolExecutor(thread_count) as pool:
        yield from pool.map(
            lambda item: function(item, *shared), items, buffersize=2 * thread_count
        )


def parallel_map[Result](function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
    """Return `function(item)` for each item, in parallel if other CPUs are idle.

    This reduces the latency of one recording. For many recordings, use `map_in_order`.
    """
    if len(items) < 2 or not _can_parallelize():
        return [function(item) for item in items]
    futures = [_get_shared_pool().submit(function, item) for item in items]
    # The calling thread steals unstarted items from the end of the queue.
    local_results = {
        index: function(items[index])
        for index in reversed(range(len(items)))
        if futures[index].cancel()
    }
    return [
        local_results[index] if index in local_results else future.result()
        for index, future in enumerate(futures)
    ]


def run_concurrently(*functions: Callable[[], Any]) -> list[Any]:
    """Call each function through `parallel_map`, and return the results in order."""
    return parallel_map(operator.call, functions)


class CpuLimiter:
    """A context manager that admits at most `max_threads` threads at a time.

    While only one thread is admitted, its calls to `parallel_map` may use the other CPUs.
    """

    def __init__(self, max_threads: int) -> None:
        self._max_threads = max_threads
        self._semaphore = threading.Semaphore(max_threads)
        self._active_thread_ids: set[int] = set()

    def __enter__(self) -> None:
        self._semaphore.acquire()
        self._active_thread_ids.add(threading.get_ident())
        _THREAD_STATE.limiter = self

    def __exit__(self, *_: object) -> None:
        _THREAD_STATE.limiter = None
        self._active_thread_ids.discard(threading.get_ident())
        self._semaphore.release()

    @property
    def has_idle_cpus(self) -> bool:
        """Whether exactly one thread is admitted, and the limit allows more."""
        return len(self._active_thread_ids) == 1 and self._max_threads > 1


def get_cpu_count() -> int:
    """Return the number of CPUs that this process may use, capped by its cgroup's CPU quota."""
    cpu_count = os.process_cpu_count() or 1
    for file_names in _QUOTA_FILE_NAMES:
        with suppress(OSError, ValueError):  # the other cgroup version, or no quota
            text = " ".join((_CGROUP_DIRECTORY / name).read_text() for name in file_names)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(cpu_count, math.ceil(quota / period))
    return cpu_count


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread, immediately and until the returned context manager exits."""
    return ThreadpoolController().limit(limits=1, user_api="blas")


def _can_parallelize() -> bool:
    """Return whether the calling thread may use the shared pool.

    Without a `CpuLimiter`, any thread but the main one is assumed to be one of several workers.
    """
    limiter: CpuLimiter | None = getattr(_THREAD_STATE, "limiter", None)
    main_thread = threading.main_thread()
    has_idle_cpus = limiter.has_idle_cpus if limiter else threading.current_thread() is main_thread
    # Pools reject work after the main thread has exited, as in `atexit` handlers.
    return has_idle_cpus and get_cpu_count() > 1 and main_thread.is_alive()


@cache
def _get_shared_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(get_cpu_count() - 1)


if hasattr(os, "register_at_fork"):  # a forked child does not inherit the pool's threads
    os.register_at_fork(after_in_child=_get_shared_pool.cache_clear)
