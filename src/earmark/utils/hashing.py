"""A hash of names that is the same in every process and release."""

import hashlib


def hash_name(name: str) -> int:
    """Return the first 56 bits of the SHA-256 of `name`, which fit a signed 64-bit column.

    The names with the lowest hashes are a random sample that is independent of insertion order.
    """
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:7])
