"""Verify a key's claim to be a speaker, then count it, audit it and apply its writes."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from earmark.database.api_keys import Key
from earmark.errors import NotFoundError
from earmark.management.migration import analyze_for_store
from earmark.management.verify_and_adapt import apply_verification, plan_verification
from earmark.pipeline.analysis import AudioLike, HeardRecording
from earmark.service import permissions
from earmark.service.deferred_writes import DeferredWriter
from earmark.service.idempotency import Idempotency, run_idempotently
from earmark.service.rate_limit import Attempt, RejectionRateLimiter
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.store.transaction import StoreTransaction
from earmark.store.validation import normalize_name
from earmark.utils.concurrency import CpuLimiter
from earmark.verification.call_checks import LiveFindings
from earmark.verification.ignored_voices import keep_caller_voices
from earmark.verification.results import Decision
from earmark.verification.verify import VerificationRequest


@dataclass(frozen=True)
class Claim:
    """A verification that is decided on a snapshot, and not yet recorded."""

    key: Key
    request: VerificationRequest
    decision: Decision | None  # None if the name is unknown and `key` may not learn that
    response: dict[str, Any]  # the response before redaction
    has_writes: bool = False


@dataclass(frozen=True)
class ClaimProcessor:
    store: SpeakerStore
    writer: DeferredWriter
    rate_limiter: RejectionRateLimiter
    cpu_limiter: CpuLimiter

    def decide_claim(
        self,
        key: Key,
        name: str,
        audio: AudioLike,
        *,
        adapt: bool,
        threshold: float | None,
        watchlist: str | None,
        live_findings: LiveFindings | None = None,
    ) -> Claim:
        """Do the part of a verification that writes nothing. Its result is not yet rate limited."""
        permissions.check_request(key, adapt=adapt, threshold=threshold)
        name = normalize_name(name)
        watchlist = self.store.require_group(watchlist)
        with self.cpu_limiter:
            (recording,) = analyze_for_store(self.store, [audio])
        request = VerificationRequest(
            name,
            recording,
            threshold_llr=self.store.resolve_threshold(threshold),
            adapt=adapt,
            watchlist=watchlist,
            allows_migration=permissions.can_advance_migration(key),
            live_findings=live_findings,
        )
        with self.store.open_snapshot(recording) as snapshot:
            try:
                plan = plan_verification(snapshot, request)
            except NotFoundError:
                if permissions.can_see_unknown_names(key):
                    raise
                recording = keep_caller_voices(snapshot, recording)
                return Claim(key, request, None, _build_unknown_name_response(recording))
        return Claim(key, request, plan.decision, asdict(plan.decision), plan.has_writes)

    def commit_claim(
        self, claim: Claim, attempt: Attempt, idempotency: Idempotency | None = None
    ) -> dict[str, Any]:
        """Record `claim` and return the redacted response, or raise `ThrottledError`.

        Only a claim that changes a voiceprint, or has an idempotency key, waits for the write lock.
        """
        if claim.has_writes or idempotency:
            apply_claim = partial(self._apply_claim, claim, attempt)
            with self.rate_limiter.audit_throttling(attempt):
                return run_idempotently(self.writer, claim.key, idempotency, apply_claim)
        record_events = partial(_record_events, attempt, claim.decision)
        self.rate_limiter.record_attempt(attempt, bool(claim.decision), record_events)
        return permissions.redact_response(claim.key, claim.response)

    def _apply_claim(
        self, claim: Claim, attempt: Attempt, transaction: StoreTransaction
    ) -> dict[str, Any]:
        self.rate_limiter.check_limit(attempt, transaction)
        decision = (
            apply_verification(transaction, claim.request) if claim.has_writes else claim.decision
        )
        self.rate_limiter.count_attempt(attempt, bool(decision), transaction)
        _record_events(attempt, decision, transaction)
        return permissions.redact_response(
            claim.key, claim.response if decision is None else asdict(decision)
        )


def _build_unknown_name_response(recording: HeardRecording) -> dict[str, Any]:
    """Return a rejection that a verify-only key cannot distinguish from an enrolled name's."""
    return {
        "accepted": False,
        "reason": "no match",
        "speech_seconds": recording.evidence.seconds,
        "model": recording.model.name,
    }


def _record_events(attempt: Attempt, decision: Decision | None, snapshot: StoreSnapshot) -> None:
    if decision is None:
        snapshot.audit.record_event("verify", None, "unknown name")
        return
    outcome = ("learnt" if decision.adapted else decision.reason) + attempt.outcome_suffix
    snapshot.audit.record_event("verify", attempt.name, outcome, decision.llr)
    if hit := decision.watchlist:
        snapshot.audit.record_event("watchlist", hit.speaker, "hit", hit.llr)
