"""Verify a claim, and make the writes that follow: unsupervised adaptation and model migration."""

from dataclasses import dataclass, replace

from earmark.frontend.channels import Channel
from earmark.management.migration import (
    ModelMigration,
    analyze_for_store,
    resolve_migration_decision,
)
from earmark.management.voiceprints import add_unsupervised_recording
from earmark.pipeline.analysis import AudioLike, HeardRecording
from earmark.store.operating_point import Threshold
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.store.transaction import StoreTransaction
from earmark.verification.call_checks import LiveFindings
from earmark.verification.results import Decision
from earmark.verification.verify import VerificationOutcome, VerificationRequest, evaluate_claim


@dataclass(frozen=True)
class VerificationPlan:
    """A decision, and the writes that it requires."""

    decision: Decision
    adaptation: VerificationOutcome | None = None
    migration_recording: HeardRecording | None = None

    @property
    def has_writes(self) -> bool:
        return bool(self.adaptation or self.migration_recording)


def verify_speaker(
    store: SpeakerStore,
    name: str,
    audio: AudioLike,
    *,
    adapt: bool = False,
    watchlist: str | None = None,
    threshold: Threshold | None = None,
    channel: Channel = None,
    live_findings: LiveFindings | None = None,
) -> Decision:
    """Decide on a snapshot, and take the write lock only if the decision requires a write."""
    name = store.require_claimable_speaker(name)
    watchlist = store.require_group(watchlist)
    threshold_llr = store.resolve_threshold(threshold)
    (recording,) = analyze_for_store(store, [audio], channel)
    request = VerificationRequest(
        name, recording, threshold_llr, adapt, watchlist, live_findings=live_findings
    )
    with store.open_snapshot(recording) as snapshot:
        plan = plan_verification(snapshot, request)
    if not plan.has_writes:
        return plan.decision
    with store.open_transaction() as transaction:
        decision = apply_verification(transaction, request)
        if decision.adapted:
            transaction.audit.record_event("verify", name, "learnt", decision.llr)
        return decision


def plan_verification(snapshot: StoreSnapshot, request: VerificationRequest) -> VerificationPlan:
    outcome = evaluate_claim(snapshot, request)
    decision, migration_recording = resolve_migration_decision(snapshot, request, outcome)
    should_adapt = request.adapt and outcome.allows_adaptation and decision.accepted
    return VerificationPlan(decision, outcome if should_adapt else None, migration_recording)


def apply_verification(transaction: StoreTransaction, request: VerificationRequest) -> Decision:
    """Decide again, since the store may have changed, and write. The caller records the event."""
    transaction.begin_voiceprint_update(request.recording.model)
    plan = plan_verification(transaction, request)
    if plan.migration_recording:
        ModelMigration(transaction).on_verify(request, plan.migration_recording)
    if not plan.adaptation:
        return plan.decision
    add_unsupervised_recording(transaction, plan.adaptation.recording, plan.adaptation.trial)
    speaker = transaction.speakers.get_speaker(request.name)
    return replace(plan.decision, adapted=True, recordings=speaker.voiceprint_recording_count)
