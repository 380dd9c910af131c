"""Assemble the FastAPI application."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

import earmark
from earmark.server.errors import PROBLEM_MEDIA_TYPE, Problem, create_error_response
from earmark.server.metrics import ServerMetrics
from earmark.server.middleware import AdmissionMiddleware
from earmark.server.routes import audio, public, store, streaming
from earmark.server.threads import ThreadRunner
from earmark.service.permissions import is_public_path
from earmark.service.service import Service


def create_app(service: Service) -> FastAPI:
    # FastAPI's documentation pages are disabled because they load scripts from other hosts.
    app = FastAPI(
        title="earmark",
        version=earmark.__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _handle_error, RequestValidationError: _handle_error},
    )
    metrics = ServerMetrics()
    service.on_decision = metrics.observe_decision
    runner = ThreadRunner(service.limits.max_pending_count)
    app.add_middleware(AdmissionMiddleware, service=service, metrics=metrics)
    app.include_router(audio.create_router(service, runner))
    app.include_router(store.create_router(service.admin, runner))
    app.include_router(streaming.create_router(service, metrics))
    app.include_router(public.create_router(service, metrics))
    app.mount("/static", StaticFiles(directory=public.STATIC_DIRECTORY))
    _document_middleware(app.openapi())
    return app


async def _handle_error(_request: Request, error: Exception) -> Response:
    return create_error_response(error)


def _document_middleware(openapi: dict[str, Any]) -> None:
    """Add the authentication and error responses, which FastAPI cannot infer, to the schema."""
    schemas = openapi["components"]["schemas"]
    schemas["Problem"] = Problem.model_json_schema()
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    openapi["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    content = {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, operations in openapi["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if is_public_path(path) else [{"key": []}]
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = {"description": "A problem", "content": content}
