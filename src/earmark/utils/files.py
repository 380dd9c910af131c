"""Atomic file writes."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from earmark.errors import UsageError, describe_os_error

type PathLike = str | os.PathLike[str]


@contextmanager
def write_atomically(
    path: PathLike, *, private: bool = False, durable: bool = True
) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block exits without an exception.

    Args:
        path: The destination. A pipe or device cannot be replaced, so it is written directly.
        private: Whether only the owner may read the file.
        durable: Whether to call `fsync` before replacing `path`.
    """
    if "\0" in os.fspath(path):
        raise UsageError(f"{path!r}: cannot be written (the path contains a NUL character)")
    target_path = Path(path)
    try:
        if target_path.exists() and not target_path.is_file():
            with target_path.open("wb") as file:
                yield file
            return
        target_path = target_path.resolve()
        temporary_path = target_path.with_name(f".{secrets.token_hex(8)}.part")
        opener = partial(os.open, mode=0o600 if private else 0o666)
        try:
            with open(temporary_path, "xb", opener=opener) as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"{path}: cannot be written ({describe_os_error(error)})") from error
