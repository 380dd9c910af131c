"""A key-value cache on disk. Its entries are biometric data, so only their owner can read them."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import platformdirs

from earmark.errors import ModelError, UsageError
from earmark.serialization import decode_blob, encode_blob
from earmark.utils.files import write_atomically


def get_default_cache_directory() -> Path:
    return Path(
        os.environ.get("EARMARK_CACHE") or platformdirs.user_cache_dir("earmark", appauthor=False)
    )


@dataclass(frozen=True)
class Cache:
    """A disk cache of features, embeddings, statistics and training checkpoints.

    Args:
        folder: The cache directory. The default is `EARMARK_CACHE`, or the user's cache directory.
    """

    folder: Path = field(default_factory=get_default_cache_directory)

    @cached_property
    def root(self) -> Path:
        """The subdirectory that holds the entries, so that `clear` cannot delete other files."""
        return Path(self.folder).absolute() / "earmark-entries"

    def get[Record](self, cls: type[Record], key: str) -> Record | None:
        """Return the record under `key`, or None if it is missing or corrupt."""
        try:
            with open(f"{self.root}/{key}", "rb", buffering=0) as file:
                content = bytearray(os.fstat(file.fileno()).st_size)
                file.readinto(content)
            return decode_blob(cls, content)
        except FileNotFoundError, ModelError:
            return None
        except OSError as error:
            raise self._convert_os_error(error) from error

    def put(self, key: str, record: object) -> None:
        path = self.root / key
        try:
            for directory in self.root, path.parent:
                if not directory.is_dir():
                    directory.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._convert_os_error(error) from error
        with write_atomically(path, private=True, durable=False) as file:
            file.write(encode_blob(record))

    def get_or_compute[Record](
        self, record_type: type[Record], key: str, compute: Callable[[], Record]
    ) -> Record:
        if (record := self.get(record_type, key)) is None:
            record = compute()
            self.put(key, record)
        return record

    def size(self) -> int:
        """Return the total size of the entries, in bytes."""
        return sum(path.stat().st_size for path in self.root.rglob("*") if path.is_file())

    def clear(self, group: str = "") -> None:
        """Delete all entries, or only those in the subdirectory `group`."""
        if (self.root / group).exists():
            shutil.rmtree(self.root / group)

    def _convert_os_error(self, error: OSError) -> UsageError:
        return UsageError(
            f"{self.root}: cannot be used as the cache directory ({error.strerror}); "
            "choose another",
            about="cache",
        )
