"""Fetch the files of NETWORKS into the model directory, which several processes may share."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earmark.errors import ModelError, UsageError, describe_os_error
from earmark.models.download import OfflineError, download_file
from earmark.models.paths import get_model_directory
from earmark.models.registry import NETWORKS, NetworkSpec
from earmark.utils.files import PathLike, write_atomically

_RETRY_INTERVAL_SECONDS = 24 * 3600
_MAX_NETWORK_BYTES = 1 << 28


def get_network_path(name: str) -> Path:
    return get_model_directory() / NETWORKS[name].local_name


def fetch_network(name: str, *, retry: bool = False) -> bytes:
    """Return a network's verified content, from the model directory or else from the hub.

    A failed download is recorded in a `.failure` file. Unless `retry` is set, its error is raised
    again for _RETRY_INTERVAL_SECONDS, with no new request.
    """
    if content := _read_verified_network(name):
        return content
    with lock_model_directory():
        if content := _read_verified_network(name):  # the lock's previous holder fetched it
            return content
        failure_path = get_network_path(name).with_suffix(".failure")
        if (
            not retry
            and failure_path.exists()
            and time.time() - failure_path.stat().st_mtime < _RETRY_INTERVAL_SECONDS
        ):
            raise ModelError(failure_path.read_text("utf-8"))
        try:
            content = _download_network(NETWORKS[name])
        except ModelError as error:
            # An offline attempt fails immediately, and HF_HUB_OFFLINE may be unset at any time.
            if not isinstance(error, OfflineError):
                write_file(failure_path, str(error).encode())
            raise
        write_file(get_network_path(name), content)
        failure_path.unlink(missing_ok=True)
    return content


def copy_network_file(path: PathLike) -> None:
    """Copy a file into the model directory, as the network whose SHA-256 it has."""
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_NETWORK_BYTES)
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({describe_os_error(error)})") from error
    name = next((name for name, spec in NETWORKS.items() if spec.has_content(content)), None)
    if name is None:
        expected = " or ".join(
            f"{spec.file_name} from {spec.repository}" for spec in NETWORKS.values()
        )
        raise ModelError(
            f"{path}: its SHA-256 matches no known network: expected {expected}. "
            "For another encoder, train a model with the neural preset"
        )
    with lock_model_directory():
        write_file(get_network_path(name), content)


@contextmanager
def lock_model_directory() -> Iterator[None]:
    """Hold the directory's interprocess lock. The OS releases it if this process is killed."""
    from filelock import FileLock

    directory = get_model_directory()
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / "earmark.lock"):
            yield
    except (OSError, UsageError) as error:
        raise ModelError(f"{directory} cannot be used: {error}; set EARMARK_MODELS") from error


def write_file(path: Path, content: bytes) -> None:
    with write_atomically(path) as file:
        file.write(content)


def _read_verified_network(name: str) -> bytes | None:
    """Return the local copy, or None if it is missing or has the wrong SHA-256."""
    try:
        content = get_network_path(name).read_bytes()
    except OSError:
        return None
    return content if NETWORKS[name].has_content(content) else None


def _download_network(spec: NetworkSpec) -> bytes:
    cache_directory = get_model_directory() / "earmark-download"
    try:
        content = download_file(
            spec.repository, spec.file_name, revision=spec.revision, cache_directory=cache_directory
        )
    finally:
        shutil.rmtree(cache_directory, ignore_errors=True)
    if not spec.has_content(content):
        raise ModelError(f"{spec.repository} sent a file with the wrong SHA-256")
    return content
