"""The encodings of headerless audio. The CLI imports this module, so it must not import NumPy."""

from typing import Any, Literal, get_args

from earmark.errors import UsageError

LiveEncoding = Literal["mulaw", "alaw", "pcm16", "float32"]
Encoding = Literal[LiveEncoding, "g722"]

DEFAULT_SAMPLE_RATES = {"mulaw": 8000, "alaw": 8000, "g722": 16000}


def validate_encoding(encoding: object, literal_type: Any) -> None:
    """Raise `UsageError` unless `encoding` is one of the values of `literal_type`."""
    if encoding not in get_args(literal_type):
        raise UsageError(
            f"encoding={encoding!r} is not supported: "
            f"expected one of {', '.join(get_args(literal_type))}"
        )
