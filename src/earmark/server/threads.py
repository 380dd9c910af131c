"""Run blocking service methods outside the event loop."""

from collections.abc import Callable
from functools import partial

from anyio import CapacityLimiter, to_thread


class ThreadRunner:
    """Has a thread quota of its own, so slow calls cannot starve authentication and probes."""

    def __init__(self, max_thread_count: int) -> None:
        self._limiter = CapacityLimiter(max(max_thread_count, 1))

    async def run[**Params, Result](
        self, function: Callable[Params, Result], *args: Params.args, **kwargs: Params.kwargs
    ) -> Result:
        return await to_thread.run_sync(partial(function, *args, **kwargs), limiter=self._limiter)
