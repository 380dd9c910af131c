"""The routes of live calls, with their admission, flow control and close codes."""

import asyncio
import logging
import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import Annotated, Any

from anyio import CancelScope
from fastapi import APIRouter, Depends, Path, Request, WebSocket, WebSocketDisconnect, status
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from earmark.database.api_keys import Key
from earmark.database.audit_context import reference
from earmark.server.errors import Problem, describe_error
from earmark.server.metrics import ServerMetrics
from earmark.server.middleware import get_bearer_token
from earmark.server.parameters import reject_unknown_parameters
from earmark.server.protocols import NativeProtocol, StreamProtocol, TwilioProtocol
from earmark.server.threads import ThreadRunner
from earmark.service.call_options import CALL_ID_PATTERN, CallOptions
from earmark.service.calls import Call
from earmark.service.service import Service

logger = logging.getLogger(__name__)

_HANDSHAKE_TIMEOUT_SECONDS = 5.0
_BURST_SECONDS = 15.0  # audio duration that is exempt from _MAX_REAL_TIME_FACTOR
_MAX_REAL_TIME_FACTOR = 5.0  # maximum audio seconds per elapsed second, after the burst
_MAX_MESSAGES_PER_SECOND = 2000
_MAX_CLOSE_REASON_BYTES = 123  # RFC 6455, section 5.5
_CLOSE_CODE_BY_HTTP_STATUS = {
    400: status.WS_1007_INVALID_FRAME_PAYLOAD_DATA,
    413: status.WS_1009_MESSAGE_TOO_BIG,
    500: status.WS_1011_INTERNAL_ERROR,
    503: status.WS_1013_TRY_AGAIN_LATER,
}


def create_router(service: Service, metrics: ServerMetrics) -> APIRouter:
    router = APIRouter(prefix="/v1")
    handler = _WebSocketHandler(service, metrics)

    @router.websocket("/listen", name="listen")
    async def serve_native_call(websocket: WebSocket) -> None:
        await handler.serve_call(websocket, NativeProtocol())

    @router.websocket("/twilio", name="twilio")
    async def serve_twilio_call(websocket: WebSocket) -> None:
        await handler.serve_call(websocket, TwilioProtocol())

    @router.get("/calls/{id}", name="call", dependencies=[Depends(reject_unknown_parameters)])
    def get_call_status(
        request: Request, call_id: Annotated[str, Path(alias="id", pattern=CALL_ID_PATTERN)]
    ) -> dict[str, Any]:
        """Return the current status of a live call, or its result."""
        return service.get_call_status(request.auth, call_id)

    return router


class _WebSocketHandler:
    """Serves all live calls of one application."""

    def __init__(self, service: Service, metrics: ServerMetrics) -> None:
        self._service = service
        self._metrics = metrics
        self._call_count = 0
        self._handshake_count = 0
        self._max_handshake_count = service.max_call_count + service.limits.max_pending_count
        self._runner = ThreadRunner(self._max_handshake_count)

    async def serve_call(self, websocket: WebSocket, protocol: StreamProtocol) -> None:
        """Accept a connection, run its call, and close it with a code and a reason."""
        await websocket.accept()
        call = None
        problem = None
        exit_stack = ExitStack()
        try:
            key, options = await self._run_handshake(websocket, protocol)
            exit_stack.enter_context(reference(options.reference or options.id))
            call = await self._open_call(key, options)
            exit_stack.enter_context(self._metrics.live_sessions.track_inprogress())
            await self._relay_audio(websocket, protocol, call)
        except WebSocketDisconnect:
            pass
        except Exception as error:
            problem = _describe_call_error(error)
        finally:
            with exit_stack, CancelScope(shield=True):
                if call:
                    self._call_count -= 1
                    await self._runner.run(call.close, problem.code if problem else None)
        with suppress(WebSocketDisconnect, RuntimeError):  # the client has disconnected
            await _close_websocket(websocket, protocol, problem)

    async def _run_handshake(
        self, websocket: WebSocket, protocol: StreamProtocol
    ) -> tuple[Key, CallOptions]:
        """Read the options and authenticate. Handshakes do not count toward the call limit."""
        if websocket.query_params:
            raise HTTPException(422, "the URL takes no query; send options in the first message")
        if self._handshake_count >= self._max_handshake_count:
            raise HTTPException(503, "too many calls are being opened; retry later")
        self._handshake_count += 1
        try:
            receive = partial(self._receive_message, websocket, _HANDSHAKE_TIMEOUT_SECONDS)
            options = await protocol.read_options(receive)
            options.key = options.key or get_bearer_token(websocket.headers)
            key = await self._runner.run(self._service.authenticate, options.key)
        finally:
            self._handshake_count -= 1
        if not key:
            raise HTTPException(401, "send a valid API key, as `key` or in `Authorization`")
        return key, options

    async def _open_call(self, key: Key, options: CallOptions) -> Call:
        max_call_count = self._service.max_call_count
        if self._call_count >= max_call_count:
            raise HTTPException(503, f"the service is at its limit of {max_call_count} calls")
        self._call_count += 1
        try:
            return await self._runner.run(Call, self._service, key, options)
        except BaseException:
            self._call_count -= 1
            raise

    async def _relay_audio(
        self, websocket: WebSocket, protocol: StreamProtocol, call: Call
    ) -> None:
        """Feed `call` until the audio ends, and send its updates and its result.

        Nothing is read during analysis or while the client is ahead of the rate limits, so TCP
        applies backpressure.
        """
        await protocol.send_event(websocket, "ready", {})
        start_time = last_audio_time = time.monotonic()
        message_count = 0
        while True:
            idle_deadline = last_audio_time + self._service.limits.idle_timeout_seconds
            message = await self._receive_message(websocket, idle_deadline - time.monotonic())
            audio = protocol.parse_audio(message)
            if audio is None:
                break
            if call.add_audio(audio):
                for update in await self._runner.run(call.analyze_audio):
                    await protocol.send_event(websocket, "update", update)
            message_count += 1
            min_elapsed_seconds = max(
                (call.audio_seconds - _BURST_SECONDS) / _MAX_REAL_TIME_FACTOR,
                message_count / _MAX_MESSAGES_PER_SECOND - 1,
            )
            delay_seconds = start_time + min_elapsed_seconds - time.monotonic()
            if delay_seconds > 0:
                await asyncio.sleep(delay_seconds)
            if audio:
                last_audio_time = time.monotonic()
        await protocol.send_event(websocket, "result", await self._runner.run(call.finish))

    async def _receive_message(self, websocket: WebSocket, timeout_seconds: float) -> str | bytes:
        try:
            async with asyncio.timeout(timeout_seconds):
                message = await websocket.receive()
        except TimeoutError:
            raise HTTPException(408, "the call has been idle for too long") from None
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        content = message.get("text") or message.get("bytes") or b""
        max_bytes = self._service.limits.max_message_bytes
        if len(content) > max_bytes:
            raise HTTPException(413, f"a message exceeds the limit of {max_bytes >> 10} KiB")
        return content


def _describe_call_error(error: Exception) -> Problem:
    if isinstance(error, ValidationError):  # str(error) would echo the message, with its API key
        messages = (
            f"{'.'.join(map(str, violation['loc']))[:40] or 'message'}: {violation['msg']}"
            for violation in error.errors()
        )
        return describe_error(HTTPException(400, "; ".join(messages)))
    problem = describe_error(error)
    if problem.status == 500:
        logger.error("A call failed", exc_info=error)
    return problem


async def _close_websocket(
    websocket: WebSocket, protocol: StreamProtocol, problem: Problem | None
) -> None:
    if not problem:
        await websocket.close()
        return
    await protocol.send_event(websocket, "error", problem.model_dump())
    code = _CLOSE_CODE_BY_HTTP_STATUS.get(problem.status, status.WS_1008_POLICY_VIOLATION)
    reason = problem.detail.encode()[:_MAX_CLOSE_REASON_BYTES].decode(errors="ignore")
    await websocket.close(code, reason)
