"""Open the store and the listening socket, and run Uvicorn in one process or several."""

import logging
import os
import secrets
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from starlette.formparsers import MultiPartParser

from earmark.countermeasures.fingerprint import EnergyFingerprint
from earmark.errors import UsageError, describe_os_error
from earmark.models.paths import DEMO_DIRECTORY
from earmark.server.app import create_app
from earmark.server.supervisor import install_sigterm_handler, supervise_workers
from earmark.service.limits import Limits
from earmark.service.service import Service
from earmark.store.speaker_store import SpeakerStore
from earmark.utils.concurrency import get_cpu_count, limit_blas_threads
from earmark.utils.files import write_atomically
from earmark.verification.compare import compare

logger = logging.getLogger(__name__)

_MIN_SECRET_LENGTH = 16
_SHUTDOWN_TIMEOUT_SECONDS = 8  # time to drain requests; container runtimes kill after 10 s
_WARM_UP_AUDIO_PATH = DEMO_DIRECTORY / "john-1.opus"


def run_server(
    open_store: Callable[[], SpeakerStore],
    *,
    host: str,
    port: int,
    limits: Limits,
    job_count: int | None = None,
    worker_count: int = 1,
) -> None:
    """Serve until the process is terminated.

    Args:
        open_store: The store factory. It must be picklable, since each worker process calls it.
        job_count: Analysis threads per worker. By default the workers divide the CPUs.
    """
    secret = os.environ.get("EARMARK_API_KEY", "").strip()
    if 0 < len(secret) < _MIN_SECRET_LENGTH:
        logger.warning(
            "EARMARK_API_KEY is guessable; use %d characters or more.", _MIN_SECRET_LENGTH
        )
    create_service = partial(
        Service,
        limits=limits,
        environment_secret=secret,
        job_count=job_count or max(get_cpu_count() // worker_count, 1),
    )
    with open_store() as store, _create_listener(host, port) as listener:
        _warm_up(store)  # loads the model, or fails, before any key is created or worker started
        if not secret:
            _create_initial_key(store)
        url_host = f"[{host}]" if ":" in host else host
        logger.warning("Serving on http://%s:%d", url_host, listener.getsockname()[1])
        if worker_count == 1:
            _run_uvicorn(create_service(store), listener)
        else:
            store.close()
            supervise_workers(
                worker_count, partial(_run_worker, open_store, create_service, listener)
            )


def _create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(
            f"cannot listen on {host} port {port} ({describe_os_error(error)}); choose another"
        ) from error
    # Accepted sockets inherit this. Without it, Nagle's algorithm delays small responses by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _create_initial_key(store: SpeakerStore) -> None:
    """Create a full key if there is none. Its secret goes to a private file, never to the log."""
    path_prefix = store.location.path or f"earmark-{secrets.token_hex(4)}"
    key_path = Path(f"{path_prefix}.key")
    with store.open_transaction() as transaction:  # the key is rolled back if the file fails
        secret = transaction.api_keys.create_initial_key()
        if not secret:
            return
        with write_atomically(key_path, private=True) as file:
            file.write(f"{secret}\n".encode())
    logger.warning("Created an API key, and wrote it to %s", key_path.absolute())


def _warm_up(store: SpeakerStore) -> None:
    """Load the model and compile the kernels, so that the first request is not slow."""
    compare(_WARM_UP_AUDIO_PATH, _WARM_UP_AUDIO_PATH, model=store.get_model(), voice=1)
    EnergyFingerprint(bytes(100)).find_sources([bytes(100)])


def _run_worker(
    open_store: Callable[[], SpeakerStore],
    create_service: Callable[[SpeakerStore], Service],
    listener: socket.socket,
) -> None:
    logging.basicConfig(format="%(message)s")
    with open_store() as store:
        _warm_up(store)
        _run_uvicorn(create_service(store), listener)


def _run_uvicorn(service: Service, listener: socket.socket) -> None:
    MultiPartParser.spool_max_size = service.limits.max_upload_bytes  # keeps uploads off the disk
    config = uvicorn.Config(
        create_app(service),
        access_log=False,  # it would keep speakers' names after their deletion
        log_level="warning",
        server_header=False,
        ws="websockets-sansio",
        ws_max_size=service.limits.max_message_bytes,
        ws_per_message_deflate=False,  # audio does not compress
        ws_ping_interval=None,  # a client under backpressure could not respond in time
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    # Uvicorn drains its requests and then re-raises the signal. The store must still be closed.
    install_sigterm_handler()
    try:
        with limit_blas_threads():
            uvicorn.Server(config).run([listener])
    finally:
        service.writer.flush()
