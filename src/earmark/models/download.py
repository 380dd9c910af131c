"""Download files from Hugging Face. No other module downloads anything."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from logging import ERROR
from pathlib import Path
from typing import Any

from earmark.errors import ModelError

_PROBE_TIMEOUT_SECONDS = 4.0


class OfflineError(ModelError):
    """A download that failed because HF_HUB_OFFLINE is set."""


def download_file(
    repository: str,
    file_name: str | None,
    *,
    revision: str | None = None,
    cache_directory: Path | None = None,
) -> bytes:
    """Return the content of a file in a Hugging Face repository.

    Args:
        repository: `owner/name`.
        file_name: A path in the repository. None selects its only ONNX file, or `model.onnx`.
        revision: A commit hash. If set, the download fails fast when the hub does not respond.
            If None, an unreachable hub is not an error when the file is cached.
        cache_directory: The download cache. The default is Hugging Face's cache.
    """
    with _open_hub_client(repository) as hub:
        file_name = file_name or _find_onnx_file(hub, repository)
        if revision:
            _probe_url(hub, hub.hf_hub_url(repository, file_name, revision=revision))
        path = hub.hf_hub_download(
            repository, file_name, revision=revision, cache_dir=cache_directory
        )
    return Path(path).read_bytes()


@contextmanager
def _open_hub_client(repository: str) -> Iterator[Any]:
    """Yield `huggingface_hub`, and convert its exceptions to a one-line `ModelError`."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # must precede the import
    import huggingface_hub
    from huggingface_hub.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity(ERROR)  # it logs a warning for each retry
    try:
        yield huggingface_hub
    except ModelError:
        raise
    except Exception as error:  # the hub's exceptions and its HTTP client's have no common base
        summary = f"{repository} cannot be downloaded"
        if huggingface_hub.constants.HF_HUB_OFFLINE:
            raise OfflineError(f"{summary}: HF_HUB_OFFLINE is set") from error
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(f"{summary}: {cause.rstrip('.')}") from error
    finally:
        logging.set_verbosity(verbosity)


def _find_onnx_file(hub: Any, repository: str) -> str:
    onnx_names: list[str] = [
        name for name in hub.list_repo_files(repository) if name.endswith(".onnx")
    ]
    candidates = [name for name in onnx_names if Path(name).name == "model.onnx"] or onnx_names
    if len(candidates) != 1:
        raise ModelError(
            f"{repository} has {len(onnx_names)} ONNX files; select one as {repository}/FILE.onnx"
        )
    return candidates[0]


def _probe_url(hub: Any, url: str) -> None:
    """Raise unless a HEAD request succeeds within _PROBE_TIMEOUT_SECONDS.

    A download would retry for minutes. The request runs in a daemon thread, because DNS resolution
    ignores the client's timeout.
    """
    response: Future[object] = Future()

    def request_metadata() -> None:
        try:
            response.set_result(hub.get_hf_file_metadata(url, timeout=2 * _PROBE_TIMEOUT_SECONDS))
        except Exception as error:
            response.set_exception(error)

    threading.Thread(target=request_metadata, daemon=True).start()
    try:
        response.result(_PROBE_TIMEOUT_SECONDS)
    except TimeoutError:
        raise TimeoutError(f"no response within {_PROBE_TIMEOUT_SECONDS:g} s") from None
