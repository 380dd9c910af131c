"""Convert exceptions to RFC 9457 problem details."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from earmark.errors import EarmarkError, LimitError, ModelError, NotFoundError, StoreError
from earmark.service.errors import ServiceError

logger = logging.getLogger(__name__)

PROBLEM_MEDIA_TYPE = "application/problem+json"
_STORE_RETRY_SECONDS = 5
_STATUS_BY_ERROR_TYPE = {LimitError: 413, NotFoundError: 404, ModelError: 409, EarmarkError: 422}
# Clients match on the codes derived from these titles, which differ from HTTPStatus's phrases.
_TITLE_OVERRIDES = {413: "Request Entity Too Large", 422: "Unprocessable Entity"}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str  # lets a program distinguish causes with one status, such as `speech` and `audio`


def create_error_response(error: Exception) -> JSONResponse:
    problem = describe_error(error)
    headers = _get_error_headers(error)
    return JSONResponse(problem.model_dump(), problem.status, headers, PROBLEM_MEDIA_TYPE)


def describe_error(error: Exception) -> Problem:
    """Return the problem that a client is shown for `error`."""
    match error:
        case HTTPException():
            return _create_problem(error.status_code, error.detail)
        case ServiceError():
            return _create_problem(error.status, str(error))
        case RequestValidationError():
            messages = (
                f"{'.'.join(map(str, violation['loc'][1:]))}: {violation['msg']}"
                for violation in error.errors()
            )
            return _create_problem(422, "; ".join(messages))
        case StoreError():
            logger.error("%s", error)  # the store's location goes to the log, never to a client
            detail = f"the store failed ({error.cause or 'it cannot be reached'}); retry later"
            return _create_problem(503, detail, error.code)
        case EarmarkError():
            statuses = (
                status
                for error_type, status in _STATUS_BY_ERROR_TYPE.items()
                if isinstance(error, error_type)
            )
            return _create_problem(next(statuses), str(error), error.code)
    return _create_problem(500, "internal error; see the service's log")


def _create_problem(status: int, detail: str, code: str = "") -> Problem:
    title = _TITLE_OVERRIDES.get(status) or HTTPStatus(status).phrase
    return Problem(
        title=title,
        status=status,
        detail=detail.encode(errors="replace").decode(),  # replaces lone surrogates
        code=code or title.lower().replace(" ", ""),
    )


def _get_error_headers(error: Exception) -> Mapping[str, str] | None:
    if isinstance(error, StoreError):
        return {"Retry-After": str(_STORE_RETRY_SECONDS)}
    if isinstance(error, ServiceError) and error.retry_after_seconds:
        return {"Retry-After": str(error.retry_after_seconds)}
    return error.headers if isinstance(error, HTTPException) else None
