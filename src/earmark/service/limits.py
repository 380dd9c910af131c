"""The limits that the service enforces."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    max_upload_bytes: int = 32 << 20  # maximum body size of one request
    max_recording_seconds: float = 300.0
    max_diarization_seconds: float = 3600.0
    max_recording_count: int = 16  # maximum recordings in one enrollment
    max_pending_count: int = 32  # requests that are being read, waiting or running
    max_rejection_count: int = 5  # rejections per key and name within throttle_window_seconds
    throttle_window_seconds: float = 900.0
    max_call_count: int | None = None  # concurrent live calls; None scales it with the job count
    max_call_seconds: float = 3600.0
    idle_timeout_seconds: float = 30.0  # maximum time without audio in a live call
    max_message_bytes: int = 1 << 17  # maximum size of one WebSocket message
