"""Recognition on behalf of an API key, with permissions, limits, idempotency and auditing.

Audio is analyzed first. A change, its audit event and its cached response then share a transaction.
"""

import hmac
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from http import HTTPStatus
from typing import Any

from earmark.audio.sources import Input
from earmark.database.api_keys import Key, hash_secret
from earmark.errors import NotFoundError
from earmark.management.enrollment import apply_enrollment, prepare_enrollment
from earmark.management.migration import analyze_for_store
from earmark.pipeline.analysis import AudioLike, HeardRecording, analyze_recordings
from earmark.service import permissions
from earmark.service.administration import StoreAdministration
from earmark.service.claims import Claim, ClaimProcessor
from earmark.service.deferred_writes import DeferredWriter
from earmark.service.errors import ServiceError
from earmark.service.idempotency import Idempotency, run_idempotently
from earmark.service.limits import Limits
from earmark.service.rate_limit import Attempt, RejectionRateLimiter
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.store.validation import normalize_name
from earmark.utils.concurrency import CpuLimiter, get_cpu_count
from earmark.verification.call_checks import LiveFindings, veto_identification
from earmark.verification.compare import compare
from earmark.verification.identify import identify_speaker
from earmark.verification.ignored_voices import analyze_callers
from earmark.verification.results import Comparison, Diarization, Identification
from earmark.verification.speaker_attribution import diarize_recording

DEFAULT_CANDIDATE_COUNT = 3
_READINESS_TIMEOUT_SECONDS = 2.0
_CALLS_PER_JOB = 25
_ENVIRONMENT_KEY = Key("(environment)", verify_only=False)


class Service:
    """The operations behind the routes. They block, and threads may share the service.

    Args:
        environment_secret: The secret of a full key that is not in the store.
        job_count: The maximum number of concurrent analysis threads. The default is one per CPU.

    Attributes:
        admin: The operations that manage the store.
        on_decision: Called with each decision's action and response. The response is
            redacted as for its key, because metrics are public.
    """

    def __init__(
        self,
        store: SpeakerStore,
        limits: Limits,
        environment_secret: str | None = None,
        job_count: int | None = None,
    ) -> None:
        job_count = job_count or get_cpu_count()
        self.store = store
        self.limits = limits
        self.max_call_count = limits.max_call_count or _CALLS_PER_JOB * job_count
        self.on_decision: Callable[[str, Mapping[str, Any]], None] = lambda *_: None
        self.writer = DeferredWriter(store)
        self.rate_limiter = RejectionRateLimiter(
            self.writer, limits.max_rejection_count, limits.throttle_window_seconds
        )
        self._environment_digest = hash_secret(environment_secret) if environment_secret else ""
        # Held only for analysis, so that a request that waits for the store blocks no other.
        self._cpu_limiter = CpuLimiter(job_count)
        self.claims = ClaimProcessor(store, self.writer, self.rate_limiter, self._cpu_limiter)
        self.admin = StoreAdministration(store, self.writer, self._cpu_limiter, job_count)

    def authenticate(self, secret: str) -> Key | None:
        """Return the key that has this secret, if any."""
        if not secret:
            return None
        if hmac.compare_digest(hash_secret(secret), self._environment_digest):
            return _ENVIRONMENT_KEY
        with self.store.open_snapshot() as snapshot:
            return snapshot.api_keys.find_key(secret)

    def check_readiness(self) -> str:
        """Return the model's name, or raise `StoreError` if the store cannot be written."""
        with self.writer.open_transaction(timeout=_READINESS_TIMEOUT_SECONDS):
            pass
        return self.store.get_model().name

    def enroll_speaker(
        self,
        key: Key,
        name: str,
        audios: Sequence[AudioLike],
        *,
        force: bool = False,
        group: str | None = None,
        voice_number: int | None = None,
        idempotency_key: str | None = None,
    ) -> dict[str, Any]:
        name = normalize_name(name)
        max_recording_count = self.limits.max_recording_count
        if len(audios) > max_recording_count:
            raise ServiceError(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"got {len(audios)} recordings: expected at most {max_recording_count} "
                "in one enrollment",
            )
        with self._cpu_limiter:
            recordings = analyze_for_store(self.store, audios)
        request = prepare_enrollment(self.store, name, recordings, group=group, voice=voice_number)
        fingerprints = [recording.content_key for recording in recordings]
        parameters = ("enroll", fingerprints, *filter(None, [group, voice_number]))
        return run_idempotently(
            self.writer,
            key,
            Idempotency(idempotency_key, name, parameters, request.warned_speakers),
            lambda transaction: asdict(apply_enrollment(transaction, request, force=force)),
        )

    def verify_speaker(
        self,
        key: Key,
        name: str,
        audio: AudioLike,
        *,
        adapt: bool = False,
        threshold: float | None = None,
        watchlist: str | None = None,
        idempotency_key: str | None = None,
    ) -> dict[str, Any]:
        """Decide and commit a claim, and return the redacted response."""
        claim = self.claims.decide_claim(
            key, name, audio, adapt=adapt, threshold=threshold, watchlist=watchlist
        )
        request = claim.request
        fingerprint = request.recording.content_key
        parameters = ("verify", fingerprint, adapt, threshold, *filter(None, [request.watchlist]))
        idempotency = Idempotency(idempotency_key, request.name, parameters)
        return self.commit_claim(claim, Attempt(key.name, request.name), idempotency)

    def commit_claim(
        self, claim: Claim, attempt: Attempt, idempotency: Idempotency | None = None
    ) -> dict[str, Any]:
        """Commit a claim, report its decision, and return the redacted response."""
        response = self.claims.commit_claim(claim, attempt, idempotency)
        self.on_decision("verify", response)
        return response

    def identify_speaker(
        self,
        key: Key,
        audio: AudioLike,
        *,
        candidate_count: int = DEFAULT_CANDIDATE_COUNT,
        threshold: float | None = None,
        group: str | None = None,
        live_findings: LiveFindings | None = None,
    ) -> Identification:
        (recording,) = self._analyze_recordings([audio])
        result = identify_speaker(
            self.store, recording, top=candidate_count, group=group, threshold=threshold
        )
        result = veto_identification(self.store, recording, result, live_findings)
        llr = result.candidates[0].llr if result else None
        self.writer.record_event(key.name, "identify", result.speaker, result.reason, llr)
        self.on_decision("identify", vars(result))
        return result

    def diarize_recording(
        self,
        key: Key,
        audio: Input,
        *,
        speaker_count: int | None = None,
        threshold: float | None = None,
        group: str | None = None,
    ) -> Diarization:
        with self._cpu_limiter:
            result = diarize_recording(
                self.store, audio, speaker_count=speaker_count, group=group, threshold=threshold
            )
        self.writer.write_or_defer(key.name, partial(_record_diarization_events, result))
        return result

    def compare_recordings(
        self,
        key: Key,
        first_audio: Input,
        second_audio: Input,
        *,
        threshold: float | None = None,
        voice_number: int | None = None,
    ) -> Comparison:
        first_recording, second_recording = (
            analyze_callers(self.store, recording)
            for recording in self._analyze_recordings([first_audio, second_audio])
        )
        result = compare(
            first_recording,
            second_recording,
            model=first_recording.model,
            threshold=self.store.resolve_threshold(threshold),
            voice=voice_number,
        )
        self.writer.record_event(key.name, "compare", None, result.reason, result.llr)
        self.on_decision("compare", vars(result))
        return result

    def get_call_status(self, key: Key, call_id: str) -> dict[str, Any]:
        """Return the redacted status of a live call in any process."""
        with self.store.open_snapshot() as snapshot:
            call = snapshot.calls.find_call(call_id)
        if not (call and permissions.can_see_call(key, call)):
            raise NotFoundError("no call has this id; it may have been dropped, or have expired")
        return permissions.redact_call_status(key, call.state | {"speaker": call.speaker_name})

    def _analyze_recordings(self, audios: Sequence[AudioLike]) -> list[HeardRecording]:
        with self._cpu_limiter:
            return analyze_recordings(self.store.get_model(), audios)


def _record_diarization_events(result: Diarization, snapshot: StoreSnapshot) -> None:
    snapshot.audit.record_event("diarize", None, f"{len(result.speakers)} voices")
    for participant in result.speakers:
        if participant.llr is not None:
            snapshot.audit.record_event("diarize", participant.speaker, "match", participant.llr)
