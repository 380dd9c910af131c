"""Keep worker processes running until this process is terminated.

Uvicorn's supervisor is unsuitable. It has no hook to clear a dead worker's gauges, and its workers
outlive a killed parent. It also kills a worker that misses a health check, which would lose that
worker's deferred writes.
"""

import logging
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from prometheus_client.multiprocess import mark_process_dead

from earmark.server.metrics import MULTIPROCESS_DIRECTORY_VARIABLE

logger = logging.getLogger(__name__)

_RESTART_DELAY_SECONDS = 1.0  # prevents a busy loop when a worker fails at startup


def supervise_workers(worker_count: int, run_worker: Callable[[], None]) -> None:
    """Call the picklable `run_worker` in `worker_count` processes, and replace any that exits."""
    install_sigterm_handler()
    with tempfile.TemporaryDirectory(prefix="earmark-metrics-") as metrics_directory:
        os.environ[MULTIPROCESS_DIRECTORY_VARIABLE] = metrics_directory
        workers = [_start_worker(run_worker) for _ in range(worker_count)]
        try:
            while wait([worker.sentinel for worker in workers]):
                time.sleep(_RESTART_DELAY_SECONDS)
                for index, worker in enumerate(workers):
                    if not worker.is_alive():
                        logger.warning(
                            "A worker exited with status %s; restarting.", worker.exitcode
                        )
                        mark_process_dead(worker.pid)  # type: ignore[no-untyped-call]
                        workers[index] = _start_worker(run_worker)
        finally:
            for worker in workers:
                worker.terminate()
            for worker in workers:
                worker.join()


def install_sigterm_handler() -> None:
    """Make SIGTERM raise `SystemExit(0)`, so that `finally` blocks and context managers run."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def _start_worker(run_worker: Callable[[], None]) -> BaseProcess:
    process = multiprocessing.get_context("spawn").Process(target=_run_child, args=(run_worker,))
    process.start()
    return process


def _run_child(run_worker: Callable[[], None]) -> None:
    threading.Thread(target=_terminate_after_parent, daemon=True).start()
    run_worker()


def _terminate_after_parent() -> None:
    """Wait for the supervisor to exit, then terminate, so that no orphan holds the port."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
