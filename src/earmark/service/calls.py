"""A live session through the service: one attempt, one audit event, and a status to poll."""

import time
from dataclasses import asdict, replace
from http import HTTPStatus
from itertools import pairwise
from typing import Any

from earmark.database.api_keys import Key
from earmark.errors import LimitError
from earmark.pipeline.analysis import HeardRecording
from earmark.service import permissions
from earmark.service.call_options import CallOptions
from earmark.service.call_status import CallStatusPublisher
from earmark.service.errors import ServiceError
from earmark.service.rate_limit import Attempt
from earmark.service.service import Service
from earmark.store.snapshot import StoreSnapshot
from earmark.store.validation import normalize_name
from earmark.streaming.results import Update
from earmark.streaming.session import Enrolling, Listening

_KEY_CHECK_INTERVAL_SECONDS = 20.0


class Call:
    """One thread at a time uses a call. Its constructor and methods block, except `add_audio`."""

    def __init__(self, service: Service, key: Key, options: CallOptions) -> None:
        self._service = service
        self._key = key
        self._options = options
        self._name = None if options.name is None else normalize_name(options.name)
        # None unless the call verifies: only claims are rate limited.
        self._attempt = Attempt(key.name, self._name) if self._name and not options.enroll else None
        permissions.check_call_options(key, options)
        options.check_combination()
        self._session = self._open_session()
        self._status = CallStatusPublisher(
            service.writer, key.name, options.id, self._name, service.limits.idle_timeout_seconds
        )
        self._is_finished = False
        self._key_check_time = time.time()
        if self._attempt:
            with (
                service.rate_limiter.audit_throttling(self._attempt),
                service.store.open_snapshot(actor=key.name) as snapshot,
            ):
                service.rate_limiter.check_limit(self._attempt, snapshot)
        self._status.reserve_id(self._session.update)

    @property
    def audio_seconds(self) -> float:
        return self._session.seconds

    def add_audio(self, packet: bytes) -> bool:
        """Buffer a packet, and return whether `analyze_audio` has work to do."""
        max_seconds = self._service.limits.max_call_seconds
        if self._session.seconds > max_seconds:
            raise LimitError(f"the call exceeds the limit of {max_seconds:g} s")
        return self._session.add(packet)

    def analyze_audio(self) -> list[dict[str, Any]]:
        """Analyze the buffered audio, and return the redacted updates."""
        if time.time() > self._key_check_time + _KEY_CHECK_INTERVAL_SECONDS:
            self._check_key()
        initial_update = self._session.update
        updates = self._session.updates()
        for previous, update in pairwise([initial_update, *updates]):
            if isinstance(previous, Update) and isinstance(update, Update):
                self._handle_update(previous, update)
        self._status.publish_if_stale(self._session.update)
        return [permissions.redact_update(self._key, asdict(update)) for update in updates]

    def finish(self) -> dict[str, Any]:
        """Verify, enroll or identify from the whole audio, and return the redacted response."""
        self._check_key()
        self.analyze_audio()
        response = self._process_recording(self._session.heard())
        self._is_finished = True
        self._status.publish_result(self._session.update, response)
        return permissions.redact_response(self._key, response)

    def close(self, error_code: str | None = None) -> None:
        """Release the call. If it did not finish, it has changed no speaker."""
        self._session.close()
        if self._is_finished:
            return
        self._service.writer.write_or_defer(self._key.name, self._record_dropped_call)
        if error_code:
            self._status.publish_error(self._session.update, error_code)

    @property
    def _outcome_suffix(self) -> str:
        """The last live status, for the audit event. An enrollment has none."""
        return ", live and " + getattr(self._session.update, "status", "")

    def _open_session(self) -> Listening | Enrolling:
        options = self._options
        if options.enroll and self._name:
            return Enrolling(
                self._service.store,
                self._name,
                sample_rate=options.rate,
                encoding=options.encoding,
                group=options.group,
            )
        return Listening(
            self._service.store,
            self._name,
            sample_rate=options.rate,
            encoding=options.encoding,
            group=options.among,
            watchlist=options.watchlist,
            threshold=options.threshold,
            allow_unknown_name=not permissions.can_see_unknown_names(self._key),
        )

    def _check_key(self) -> None:
        if self._service.authenticate(self._options.key) != self._key:
            raise ServiceError(HTTPStatus.UNAUTHORIZED, "the call's API key has been revoked")
        self._key_check_time = time.time()

    def _handle_update(self, previous: Update, update: Update) -> None:
        # The attempt counts as soon as speech is scored, so disconnecting evades no limit.
        is_accepted = update.status == "accepted"
        is_newly_accepted = is_accepted and previous.status != "accepted"
        attempt = self._attempt
        if attempt and update.speech_seconds and (is_newly_accepted or not attempt.is_counted):
            self._service.rate_limiter.record_attempt(attempt, is_accepted)
            self._attempt = replace(attempt, is_counted=True)
        hit = update.watchlist
        if hit and not previous.watchlist:
            self._service.writer.record_event(
                self._key.name, "watchlist", hit.speaker, "hit, live", hit.llr
            )
        self._status.mark_stale_if_changed(previous, update)

    def _process_recording(self, recording: HeardRecording) -> dict[str, Any]:
        """Return the response before redaction."""
        service = self._service
        options = self._options
        live_findings = self._session.findings if isinstance(self._session, Listening) else None
        if not self._name:
            identification = service.identify_speaker(
                self._key,
                recording,
                threshold=options.threshold,
                group=options.among,
                live_findings=live_findings,
            )
            return asdict(identification)
        if not self._attempt:
            return service.enroll_speaker(
                self._key, self._name, [recording], force=options.force, group=options.group
            )
        claim = service.claims.decide_claim(
            self._key,
            self._name,
            recording,
            adapt=options.adapt,
            threshold=options.threshold,
            watchlist=options.watchlist,
            live_findings=live_findings,
        )
        response = service.commit_claim(
            claim, replace(self._attempt, outcome_suffix=self._outcome_suffix)
        )
        # Only a write changes the response, and only full keys write, so that one is not redacted.
        return response if claim.has_writes else claim.response

    def _record_dropped_call(self, snapshot: StoreSnapshot) -> None:
        update = self._session.update
        if isinstance(update, Update) and update.speech_seconds:  # the client has seen a decision
            action = "verify" if self._name else "identify"
            outcome = f"dropped{self._outcome_suffix}"
            if update.reason in ("watchlist", "speaker changed"):
                outcome += f", {update.reason}"
            snapshot.audit.record_event(action, self._name or update.speaker, outcome, update.llr)
        if self._options.id:
            snapshot.calls.delete_call(self._options.id)
