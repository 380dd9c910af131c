"""Check the load, the API key and the size of every request before its body is read."""

import asyncio
import logging
import time

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.database.audit_context import reference
from earmark.errors import EarmarkError
from earmark.server.errors import create_error_response
from earmark.server.metrics import ServerMetrics
from earmark.service.errors import ServiceError
from earmark.service.permissions import WEBSOCKET_PATHS, check_path, is_public_path
from earmark.service.service import Service

logger = logging.getLogger(__name__)

_UPLOAD_TIMEOUT_SECONDS = 120
_SECURITY_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'none'; form-action 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
]


class AdmissionMiddleware:
    """Denies by default: a new route needs an unrestricted key, and takes no WebSocket."""

    def __init__(self, app: ASGIApp, service: Service, metrics: ServerMetrics) -> None:
        self._app = app
        self._service = service
        self._metrics = metrics
        self._pending_count = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._handle_request(scope, receive, send)
        elif scope["type"] == "lifespan" or scope["path"] in WEBSOCKET_PATHS:
            await self._app(scope, receive, send)
        else:
            await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})

    async def _handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Add the security headers, convert exceptions to responses, and record metrics."""
        start_time = time.perf_counter()
        status = 0  # 0 until the response starts

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        handler = self._app if is_public_path(scope["path"]) else self._admit_request
        try:
            await handler(scope, receive, send_with_headers)
        except Exception as error:
            if not isinstance(error, HTTPException | ServiceError | EarmarkError):
                logger.exception("A request failed")
            if not status:
                await create_error_response(error)(scope, receive, send_with_headers)
        route_name = getattr(scope.get("route"), "name", "other")
        self._metrics.observe_request(route_name, status, time.perf_counter() - start_time)

    async def _admit_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        limits = self._service.limits
        if self._pending_count >= limits.max_pending_count:
            detail = (
                f"the service is at its limit of {limits.max_pending_count} pending requests; "
                "retry later"
            )
            raise HTTPException(503, detail, {"Retry-After": "1"})
        self._pending_count += 1
        try:
            headers = Headers(scope=scope)
            key = await to_thread.run_sync(self._service.authenticate, get_bearer_token(headers))
            if not key:
                detail = "send a valid API key as `Authorization: Bearer KEY`"
                raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
            check_path(key, scope["path"])
            scope["auth"] = key  # routes read it as `request.auth`
            receive = _limit_upload(receive, headers, limits.max_upload_bytes)
            with (
                self._metrics.pending_requests.track_inprogress(),
                reference(headers.get("earmark-reference")),
            ):
                await self._app(scope, receive, send)
        finally:
            self._pending_count -= 1


def get_bearer_token(headers: Headers) -> str:
    """Return the secret in the Authorization header, or an empty string."""
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def _limit_upload(receive: Receive, headers: Headers, max_bytes: int) -> Receive:
    """Reject a body whose declared or received size exceeds `max_bytes`, or that times out."""
    size_error = HTTPException(413, f"the upload exceeds the limit of {max_bytes / 2**20:g} MiB")
    if int(headers.get("content-length", 0)) > max_bytes:
        raise size_error
    received_bytes = 0
    deadline = asyncio.get_running_loop().time() + _UPLOAD_TIMEOUT_SECONDS

    async def receive_within_limits() -> Message:
        nonlocal received_bytes
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            detail = f"the upload timed out after {_UPLOAD_TIMEOUT_SECONDS} s"
            raise HTTPException(408, detail) from None
        received_bytes += len(message.get("body", b""))
        if received_bytes > max_bytes:
            raise size_error
        return message

    return receive_within_limits
