"""Live verification, identification and enrollment sessions."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

from earmark.audio.buffer import STEP_SECONDS, AudioPacket, StreamBuffer
from earmark.audio.encodings import LiveEncoding
from earmark.audio.sources import MAX_SECONDS
from earmark.database.records import IGNORED_GROUP
from earmark.errors import LimitError, NotFoundError, UsageError
from earmark.management.enrollment import enroll_speaker
from earmark.management.migration import create_recorder
from earmark.management.results import Enrolment
from earmark.management.verify_and_adapt import verify_speaker
from earmark.pipeline.analysis import HeardRecording
from earmark.store.operating_point import Threshold
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.store.validation import check_new_name, normalize_group, normalize_name
from earmark.streaming.analyzer import StreamingAnalyzer, WindowResult
from earmark.streaming.decision import StreamingDecisionState
from earmark.streaming.results import EnrolmentUpdate, Update
from earmark.verification.call_checks import CallChecks, LiveFindings, veto_identification
from earmark.verification.identify import check_watchlist, identify_speaker, rank_candidates
from earmark.verification.ignored_voices import remove_ignored_voices
from earmark.verification.results import Decision, Identification
from earmark.verification.thresholds import compute_identification_threshold
from earmark.verification.trials import Trial, score_best_voice

TARGET_ENROLLMENT_SECONDS = 10.0
# Maximum count of scored windows for partial-window analysis, which costs four times as much.
MAX_URGENT_WINDOWS = 8


class StreamingSession[State: (Update, EnrolmentUpdate)](ABC):
    """Buffering, stepping and finishing. One thread or task at a time feeds a session."""

    update: State
    """The current status."""

    def __init__(self, store: SpeakerStore, buffer: StreamBuffer) -> None:
        self._store = store
        self._buffer = buffer
        self._lock = threading.RLock()  # a cancelled task's thread may still be running
        self._step_count = 0
        self._is_open = True
        self._result: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the session. Without `finish`, the store is unchanged."""
        self._is_open = False
        vars(self).pop("_analyzer", None)

    @property
    def seconds(self) -> float:
        """The duration of the audio that has been fed."""
        return self._buffer.seconds

    def feed(self, chunk: AudioPacket) -> State:
        """Add bytes or a NumPy array of any length, and return the current status.

        Raises:
            AudioError: If the chunk is not audio; `LimitError` after four hours.
        """
        self.updates(chunk)
        return self.update

    async def afeed(self, chunk: AudioPacket) -> State:
        """As `feed`, with any analysis done in a thread."""
        if self.add(chunk):
            await asyncio.to_thread(self.updates)
        return self.update

    def add(self, chunk: AudioPacket) -> bool:
        """Buffer a chunk without analyzing it; return whether `updates` has work to do."""
        if not self._is_open:
            raise UsageError("this session has ended; start another")
        if self.seconds > MAX_SECONDS and len(chunk):
            raise LimitError(f"the session exceeds the limit of {MAX_SECONDS} s; finish it")
        self._buffer.add_packet(chunk)
        return self._buffer.has_step

    def updates(self, chunk: AudioPacket = b"") -> list[State]:
        """As `feed`, but return every update that the audio produced."""
        with self._lock:
            return list(self._process_steps()) if self.add(chunk) else []

    def heard(self) -> HeardRecording:
        """End the audio, and return its analysis as `hear` would.

        Raises:
            SpeechError: If it had too little speech.
        """
        with self._lock:
            self.updates()
            try:
                return self._analyzer.recorder.finish(self._buffer.get_remainder())
            finally:
                self.close()

    def _finish_once(self, operation: Callable[[HeardRecording], Any]) -> Any:
        """The analysis is kept until `operation` succeeds, so a locked store can be retried."""
        with self._lock:
            if self._result is None:
                self._result = operation(self._recording)
            return self._result

    def _process_steps(self) -> Iterator[State]:
        for samples in self._buffer.pop_steps():
            self._step_count += 1
            if not self._analyzer.add_step(samples, is_urgent=self._is_urgent):
                continue
            if window := self._analyzer.analyze_window():
                with self._store.open_snapshot(window.recording) as snapshot:
                    self._process_window(snapshot, window)
            self.update = replace(self.update, seconds=self._step_count * STEP_SECONDS)
            yield self.update

    @cached_property
    def _analyzer(self) -> StreamingAnalyzer:
        return StreamingAnalyzer(create_recorder(self._store, self._buffer.sample_rate))

    @cached_property
    def _recording(self) -> HeardRecording:
        return self.heard()

    @property
    @abstractmethod
    def _is_urgent(self) -> bool:
        """Whether to analyze a partial window at this step."""

    @abstractmethod
    def _process_window(self, snapshot: StoreSnapshot, window: WindowResult) -> None:
        """Set `update` from the window's voices."""


class Listening(StreamingSession[Update]):
    """A session that verifies or identifies a call in progress. Get one from `Verifier.listen`."""

    def __init__(
        self,
        store: SpeakerStore,
        name: str | None,
        *,
        sample_rate: int | None,
        encoding: LiveEncoding,
        group: str | None = None,
        watchlist: str | None = None,
        threshold: Threshold | None = None,
        allow_unknown_name: bool = False,
    ) -> None:
        if name is not None and group is not None:
            raise UsageError("pass a name to verify, or a group to identify among, not both")
        if name is None and watchlist is not None:
            raise UsageError("watchlist requires a name; without one, identify among that group")
        if name is not None and not allow_unknown_name:
            name = store.require_claimable_speaker(name)
        super().__init__(store, StreamBuffer(encoding, sample_rate))
        self._name = name
        self._group = store.require_group(group)
        self._threshold_llr = store.resolve_threshold(threshold)
        self._watchlist = store.require_group(watchlist)
        self._scored_window_count = 0
        self.update = Update(threshold=self._threshold_llr)
        self._decision_state = StreamingDecisionState(self.update)

    def finish(self, *, adapt: bool = False) -> Decision | Identification:
        """Return the result of `verify`, or without a name of `identify`, on the whole audio.

        It is also rejected after a takeover, and if any update had a watchlist hit.

        Args:
            adapt: Whether to adapt to the accepted voice, if it meets the criteria. A second call
                returns the first one's result, and adapts nothing.

        Raises:
            SpeechError: If there was too little speech.
        """
        if adapt and not self._name:
            raise UsageError("adapt=True requires a session with a name")
        return self._finish_once(partial(self._decide_recording, adapt=adapt))

    async def afinish(self, *, adapt: bool = False) -> Decision | Identification:
        """As `finish`, in a thread."""
        return await asyncio.to_thread(self.finish, adapt=adapt)

    @property
    def findings(self) -> LiveFindings:
        """What the updates so far contribute to the result of `finish`."""
        return LiveFindings(
            self.update.watchlist,
            suspects_takeover=not self._decision_state.is_first_speaker_accepted,
        )

    def _decide_recording(
        self, recording: HeardRecording, *, adapt: bool
    ) -> Decision | Identification:
        if self._name:
            return verify_speaker(
                self._store,
                self._name,
                recording,
                adapt=adapt,
                watchlist=self._watchlist,
                threshold=self._threshold_llr,
                live_findings=self.findings,
            )
        identification = identify_speaker(
            self._store, recording, group=self._group, threshold=self._threshold_llr
        )
        return veto_identification(self._store, recording, identification, self.findings)

    @property
    def _is_urgent(self) -> bool:
        return self.update.status != "accepted" and self._scored_window_count < MAX_URGENT_WINDOWS

    def _process_window(self, snapshot: StoreSnapshot, window: WindowResult) -> None:
        voices = window.recording.voices
        caller_voices = remove_ignored_voices(snapshot, voices)
        current_voice = voices[-1]
        if current_voice not in caller_voices:
            return
        self._scored_window_count += 1
        caller_count = window.total_voice_count - (len(voices) - len(caller_voices))
        recording = window.recording.keep_voices([current_voice])
        trial, threshold_llr = self._score_current_voice(snapshot, recording)
        watchlist_hit = self.update.watchlist
        if self._watchlist and not watchlist_hit:
            watchlist_hit = check_watchlist(
                snapshot, recording, self._watchlist, self._threshold_llr
            )
        if trial:
            checks = CallChecks(self._watchlist, watchlist_hit)
            trial, watchlist_hit = checks.veto_trial(trial, self._threshold_llr)
        self._decision_state = self._decision_state.with_trial(
            trial, current_voice.seconds, threshold_llr, caller_count
        )
        self.update = replace(self._decision_state.update, watchlist=watchlist_hit)

    def _score_current_voice(
        self, snapshot: StoreSnapshot, recording: HeardRecording
    ) -> tuple[Trial | None, float]:
        """Return the best trial, if there is a speaker to score, and the threshold for it."""
        threshold_llr = self._threshold_llr
        if not self._name:
            trials, scores = rank_candidates(snapshot, recording, self._group, threshold_llr)
            best_trial = trials[0] if trials else None
            return best_trial, compute_identification_threshold(threshold_llr, len(scores.names))
        try:
            speaker = snapshot.speakers.get_claimable_speaker(self._name)
        except NotFoundError:  # the speaker may have been deleted since the call began
            return None, threshold_llr
        return score_best_voice(snapshot, speaker, recording, threshold_llr), threshold_llr


class Enrolling(StreamingSession[EnrolmentUpdate]):
    """A session that enrolls from live audio. Get one from `Verifier.listen_to_enroll`."""

    def __init__(
        self,
        store: SpeakerStore,
        name: str,
        *,
        sample_rate: int | None,
        encoding: LiveEncoding,
        group: str | None = None,
    ) -> None:
        self._name = normalize_name(name)
        with store.open_snapshot() as snapshot:
            speaker = snapshot.speakers.find_speaker(self._name)
        if not speaker:
            check_new_name(self._name)
        current_group = speaker.attributes.group if speaker else None
        self._group = current_group if group is None else normalize_group(group)
        super().__init__(store, StreamBuffer(encoding, sample_rate))
        self.update = EnrolmentUpdate(0.0, TARGET_ENROLLMENT_SECONDS, enough=False, seconds=0.0)

    def finish(self, *, force: bool = False, voice: int | None = None) -> Enrolment:
        """Enroll the whole audio, as `Verifier.enroll` does. After an error, it can be retried."""
        enroll = partial(enroll_speaker, self._store, self._name, group=self._group)
        return self._finish_once(partial(enroll, voice=voice, force=force))

    async def afinish(self, *, force: bool = False, voice: int | None = None) -> Enrolment:
        """As `finish`, in a thread."""
        return await asyncio.to_thread(self.finish, force=force, voice=voice)

    @property
    def _is_urgent(self) -> bool:
        return not self.update.enough and self._step_count % 2 == 1

    def _process_window(self, snapshot: StoreSnapshot, window: WindowResult) -> None:
        voices = list(window.recording.voices)
        if self._group != IGNORED_GROUP:
            voices = remove_ignored_voices(snapshot, voices)
        seconds = max([self.update.speech_seconds, *(voice.seconds for voice in voices)])
        self.update = replace(
            self.update, speech_seconds=seconds, enough=seconds >= TARGET_ENROLLMENT_SECONDS
        )
