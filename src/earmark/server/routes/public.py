"""The routes that need no API key: health probes, metrics and the web page."""

from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_LATEST

from earmark.server.metrics import ServerMetrics
from earmark.service.service import Service

STATIC_DIRECTORY = Path(__file__).parents[1] / "static"


def create_router(service: Service, metrics: ServerMetrics) -> APIRouter:
    router = APIRouter()

    @router.get("/livez", name="alive", include_in_schema=False)
    async def check_liveness() -> dict[str, str]:
        """Succeed without querying the store, whose failure a restart would not fix."""
        return {"status": "ok"}

    @router.get("/readyz", name="health", include_in_schema=False)
    @router.get("/v1/health", name="health")
    def check_readiness() -> dict[str, str]:
        """Check that the store can be written."""
        return {"status": "ok", "model": service.check_readiness()}

    @router.get("/metrics", name="metrics", include_in_schema=False)
    def get_metrics() -> Response:
        return Response(metrics.render_text(), media_type=CONTENT_TYPE_LATEST)

    @router.get("/", name="page", include_in_schema=False)
    def get_page() -> Response:
        return FileResponse(STATIC_DIRECTORY / "index.html")

    return router
