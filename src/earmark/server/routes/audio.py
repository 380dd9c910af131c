"""The routes that take audio uploads."""

from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, UploadFile

from earmark.management.results import BulkEnrolment, Enrolment
from earmark.server.parameters import (
    DecodingQuery,
    GroupQuery,
    IdempotencyKeyHeader,
    ThresholdQuery,
    VoiceQuery,
    reject_unknown_parameters,
)
from earmark.server.schemas import VerificationResponse
from earmark.server.threads import ThreadRunner
from earmark.service.service import DEFAULT_CANDIDATE_COUNT, Service
from earmark.verification.results import Comparison, Diarization, Identification


def create_router(service: Service, runner: ThreadRunner) -> APIRouter:
    router = APIRouter(prefix="/v1", dependencies=[Depends(reject_unknown_parameters)])
    max_seconds = service.limits.max_recording_seconds

    @router.post("/enroll", name="enroll_many")
    async def enroll_in_bulk(
        request: Request, audio: list[UploadFile], decoding: DecodingQuery, group: GroupQuery = None
    ) -> BulkEnrolment:
        """Enroll each file separately. Its name is `speaker/anything`, or `speaker.wav`."""
        named_inputs = [
            (_parse_speaker_name(upload), decoding.create_input(upload, max_seconds))
            for upload in audio
        ]
        return await runner.run(service.admin.enroll_in_bulk, request.auth, named_inputs, group)

    @router.post("/speakers/{name}/enroll", name="enroll", response_model=Enrolment)
    async def enroll_speaker(
        request: Request,
        name: str,
        audio: list[UploadFile],
        decoding: DecodingQuery,
        force: bool = False,
        group: GroupQuery = None,
        voice: VoiceQuery = None,
        idempotency_key: IdempotencyKeyHeader = None,
    ) -> Any:
        """Add recordings to a new or existing speaker. If one is unusable, nothing changes."""
        return await runner.run(
            service.enroll_speaker,
            request.auth,
            name,
            [decoding.create_input(upload, max_seconds) for upload in audio],
            force=force,
            group=group,
            voice_number=voice,
            idempotency_key=idempotency_key,
        )

    @router.post(
        "/speakers/{name}/verify",
        name="verify",
        response_model=VerificationResponse,
        response_model_exclude_unset=True,
    )
    async def verify_speaker(
        request: Request,
        name: str,
        audio: UploadFile,
        decoding: DecodingQuery,
        adapt: bool = False,
        watchlist: GroupQuery = None,
        threshold: ThresholdQuery = None,
        idempotency_key: IdempotencyKeyHeader = None,
    ) -> Any:
        """Decide whether this speaker is speaking. A rejection has status 200."""
        return await runner.run(
            service.verify_speaker,
            request.auth,
            name,
            decoding.create_input(audio, max_seconds),
            adapt=adapt,
            threshold=threshold,
            watchlist=watchlist,
            idempotency_key=idempotency_key,
        )

    @router.post("/identify", name="identify")
    async def identify_speaker(
        request: Request,
        audio: UploadFile,
        decoding: DecodingQuery,
        top: Annotated[int, Query(ge=1, le=100)] = DEFAULT_CANDIDATE_COUNT,
        threshold: ThresholdQuery = None,
        among: GroupQuery = None,
    ) -> Identification:
        """Return the enrolled speaker who is speaking, if any."""
        return await runner.run(
            service.identify_speaker,
            request.auth,
            decoding.create_input(audio, max_seconds),
            candidate_count=top,
            threshold=threshold,
            group=among,
        )

    @router.post("/diarize", name="diarize")
    async def diarize_recording(
        request: Request,
        audio: UploadFile,
        decoding: DecodingQuery,
        speakers: Annotated[
            int | None, Query(ge=1, le=100, description="The number of speakers, if known")
        ] = None,
        threshold: ThresholdQuery = None,
        among: GroupQuery = None,
    ) -> Diarization:
        """Return who spoke when."""
        return await runner.run(
            service.diarize_recording,
            request.auth,
            decoding.create_input(audio, service.limits.max_diarization_seconds),
            speaker_count=speakers,
            threshold=threshold,
            group=among,
        )

    @router.post("/compare", name="compare")
    async def compare_recordings(
        request: Request,
        first: UploadFile,
        second: UploadFile,
        decoding: DecodingQuery,
        threshold: ThresholdQuery = None,
        voice: VoiceQuery = None,
    ) -> Comparison:
        """Decide whether two recordings have the same speaker."""
        return await runner.run(
            service.compare_recordings,
            request.auth,
            decoding.create_input(first, max_seconds),
            decoding.create_input(second, max_seconds),
            threshold=threshold,
            voice_number=voice,
        )

    return router


def _parse_speaker_name(upload: UploadFile) -> str:
    """Return the first directory of the upload's file name, or its stem if it has none."""
    path = PurePosixPath(upload.filename or "")
    return path.parts[0] if len(path.parts) > 1 else path.stem
