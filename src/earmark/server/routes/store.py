"""The routes that manage speakers and the store."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from earmark.database.api_keys import Key
from earmark.database.audit import Event
from earmark.management.health import Health
from earmark.management.results import Progress, Summary
from earmark.server.parameters import (
    GroupQuery,
    IdempotencyKeyHeader,
    PositiveIntQuery,
    reject_unknown_parameters,
)
from earmark.server.schemas import PurgeResponse, SpeakerPatch, SpeakerResponse, UndoResponse
from earmark.server.threads import ThreadRunner
from earmark.service.administration import MigrationStep, StoreAdministration
from earmark.store.validation import MAX_NAME_LENGTH

_NameQuery = Annotated[str, Query(max_length=MAX_NAME_LENGTH)]
_NameFilterQuery = Annotated[str | None, Query(max_length=MAX_NAME_LENGTH)]
_EXPORT_MEDIA_TYPE = "application/octet-stream"


def create_router(admin: StoreAdministration, runner: ThreadRunner) -> APIRouter:
    router = APIRouter(prefix="/v1", dependencies=[Depends(reject_unknown_parameters)])

    @router.get("/key", name="key")
    def get_key(request: Request) -> Key:
        """Return the API key of this request."""
        return request.auth

    @router.get("/speakers", name="speakers")
    def list_speakers(
        limit: PositiveIntQuery = None,
        after: _NameFilterQuery = None,
        search: _NameFilterQuery = None,
        group: GroupQuery = None,
    ) -> list[Summary]:
        """List speakers by name. For the next page, pass the last name as `after`."""
        return admin.list_speakers(limit=limit, after=after, search=search, group=group)

    @router.get("/speakers/{name}", name="show")
    def get_speaker(name: str) -> SpeakerResponse:
        return SpeakerResponse(**admin.describe_speaker(name))

    @router.patch("/speakers/{name}", name="update")
    async def update_speaker(request: Request, name: str, patch: SpeakerPatch) -> Summary:
        """Set a speaker's group, metadata or expiry time."""
        changes = patch.model_dump(exclude_unset=True)
        return await runner.run(admin.update_speaker, request.auth, name, changes)

    @router.post("/speakers/{name}/rename", name="rename")
    async def rename_speaker(request: Request, name: str, to: _NameQuery) -> Summary:
        return await runner.run(admin.rename_speaker, request.auth, name, new_name=to)

    @router.post("/speakers/{name}/merge", name="merge")
    async def merge_speakers(
        request: Request, name: str, into: _NameQuery, force: bool = False
    ) -> Summary:
        """Move this speaker's recordings to the speaker `into`, and delete this name."""
        return await runner.run(admin.merge_speakers, request.auth, name, into, force=force)

    @router.post("/speakers/{name}/undo", name="undo", response_model=UndoResponse)
    async def undo_recording(
        request: Request,
        name: str,
        recording: PositiveIntQuery = None,
        idempotency_key: IdempotencyKeyHeader = None,
    ) -> Any:
        """Remove a recording, by default the latest, as if it had never been added."""
        return await runner.run(
            admin.undo_recording, request.auth, name, recording, idempotency_key
        )

    @router.get(
        "/speakers/{name}/export",
        name="export",
        response_class=Response,
        responses={200: {"content": {_EXPORT_MEDIA_TYPE: {}}}},
    )
    async def export_speaker(request: Request, name: str) -> Response:
        """Return the speaker and the model, as a file for `earmark speakers import`."""
        content = await runner.run(admin.export_speaker, request.auth, name)
        headers = {"Content-Disposition": 'attachment; filename="speaker.safetensors"'}
        return Response(content, headers=headers, media_type=_EXPORT_MEDIA_TYPE)

    @router.delete("/speakers/{name}", name="delete", status_code=204)
    async def delete_speaker(request: Request, name: str) -> None:
        """Delete a speaker and their data, and remove their name from the audit trail."""
        await runner.run(admin.delete_speaker, request.auth, name)

    @router.get("/audit", name="audit")
    def list_audit_events(
        before: PositiveIntQuery = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100
    ) -> list[Event]:
        """List decisions and changes, the latest first."""
        return admin.list_events(before, limit)

    @router.get("/store/health", name="store_health")
    async def get_store_health() -> Health:
        """Measure the store's error rates on its own speakers, and list likely mistakes."""
        return await runner.run(admin.compute_health)

    @router.post("/store/purge", name="purge")
    def purge_expired_speakers(request: Request, dry_run: bool = False) -> PurgeResponse:
        """Delete every speaker who has expired."""
        if dry_run:
            return PurgeResponse(purged=admin.list_expired_speakers())
        return PurgeResponse(purged=admin.purge_expired_speakers(request.auth))

    @router.post("/store/move", name="move")
    def run_migration_step(request: Request, step: MigrationStep) -> Progress | None:
        """Migrate the store to the neural model, speaker by speaker."""
        return admin.run_migration_step(request.auth, step)

    return router
