"""The two WebSocket protocols for live audio: earmark's native one, and Twilio Media Streams."""

import base64
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import WebSocket
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from earmark.service.call_options import CallOptions

type ReceiveMessage = Callable[[], Awaitable[str | bytes]]
# One connection's framing. A malformed message raises a 400 or a `ValidationError`.
type StreamProtocol = NativeProtocol | TwilioProtocol


class _FinishMessage(BaseModel, extra="forbid"):
    event: Literal["finish"]


class NativeProtocol:
    """Options as JSON, then binary audio messages, then a `finish` event."""

    async def read_options(self, receive: ReceiveMessage) -> CallOptions:
        message = await receive()
        if isinstance(message, bytes):
            raise HTTPException(400, "the first message must be text: the call's options, as JSON")
        return CallOptions.model_validate_json(message)

    def parse_audio(self, message: str | bytes) -> bytes | None:
        """Return the audio in `message`, or None at the end of the stream."""
        if isinstance(message, bytes):
            return message
        _FinishMessage.model_validate_json(message)
        return None

    async def send_event(self, websocket: WebSocket, event: str, fields: dict[str, Any]) -> None:
        await websocket.send_json({"event": event, **fields})


class _TwilioMediaFormat(BaseModel):
    encoding: Literal["audio/x-mulaw"]
    sample_rate: Annotated[int, Field(alias="sampleRate")]
    channel_count: Annotated[int, Field(alias="channels", ge=1, le=1)]


class _TwilioStart(BaseModel):
    call_id: Annotated[str, Field(alias="callSid")]
    tracks: list[str] = ["inbound"]
    custom_parameters: Annotated[dict[str, Any], Field(alias="customParameters")] = {}
    media_format: Annotated[_TwilioMediaFormat, Field(alias="mediaFormat")]


class _TwilioMedia(BaseModel):
    track: str = "inbound"
    payload: str


class _TwilioMessage(BaseModel):
    event: str
    start: _TwilioStart | None = None
    media: _TwilioMedia | None = None


class TwilioProtocol:
    """Twilio Media Streams. The options are the custom parameters of the `start` event."""

    _caller_track = "inbound"

    async def read_options(self, receive: ReceiveMessage) -> CallOptions:
        message = _TwilioMessage.model_validate_json(await receive())
        if message.event == "connected":
            message = _TwilioMessage.model_validate_json(await receive())
        start = message.start
        if not start:
            raise HTTPException(400, "a stream must begin with the events `connected` and `start`")
        if len(start.tracks) == 1:  # of two tracks, `inbound` is the caller's
            self._caller_track = start.tracks[0]
        stream_options = {
            "id": start.call_id,
            "encoding": "mulaw",
            "rate": start.media_format.sample_rate,
        }
        return CallOptions.model_validate(start.custom_parameters | stream_options)

    def parse_audio(self, message: str | bytes) -> bytes | None:
        """Return the caller's audio in `message`, which may be empty, or None at `stop`."""
        parsed = _TwilioMessage.model_validate_json(message)
        if parsed.event != "media":
            return None if parsed.event == "stop" else b""
        if not parsed.media:
            raise HTTPException(400, "a `media` event must have the field `media`")
        try:
            audio = base64.b64decode(parsed.media.payload, validate=True)
        except ValueError:
            raise HTTPException(400, "`media.payload` is not valid base64") from None
        return audio if parsed.media.track == self._caller_track else b""

    async def send_event(self, websocket: WebSocket, event: str, fields: dict[str, Any]) -> None:
        """Send nothing. Twilio accepts only audio, so applications poll /v1/calls/{id}."""
