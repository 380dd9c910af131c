"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from earmark.errors import UsageError


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a `ModuleNotFoundError` into a `UsageError` that says how to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"module {error.name!r} is not installed; it is in the {extra} extra. "
            f'In a clone of earmark, run: pip install ".[{extra}]"'
        ) from error
