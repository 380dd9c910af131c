"""Online model migration: switch a store's model, speaker by speaker, without the original audio.

Speakers keep their source voiceprint until all have a target one. A target voiceprint comes from
the speaker's next enrollment, or from several verifications that allow adaptation under the source
model and match under the target. Operations on speakers call the `on_*` hooks, and never touch the
target tables themselves.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from earmark.audio.sources import MAX_BYTES, Input
from earmark.backend.base import adapt_voiceprint, build_voiceprint
from earmark.database.records import SpeakerAttributes, StoredSpeaker
from earmark.database.schema import ACTIVE_TABLES, TARGET_TABLES
from earmark.diarization.types import Voice
from earmark.errors import AudioError, SpeechError, UsageError
from earmark.frontend.channels import Channel
from earmark.management.results import Progress
from earmark.management.voiceprints import MIN_ENROLLMENT_SECONDS, create_history_entry
from earmark.metrics.costs import DEFAULT_THRESHOLD
from earmark.models.model import Model
from earmark.pipeline.analysis import AudioLike, HeardRecording, hear, label_inputs
from earmark.pipeline.stream_recorder import StreamRecorder
from earmark.scoring.adaptation import SpeakerProfile
from earmark.store.snapshot import StoreSnapshot
from earmark.store.speaker_store import SpeakerStore
from earmark.store.transaction import StoreTransaction, TransactionOpener
from earmark.utils.arrays import Array
from earmark.utils.files import PathLike
from earmark.verification.ignored_voices import remove_ignored_voices
from earmark.verification.results import Decision
from earmark.verification.trials import Trial, score_best_voice
from earmark.verification.verify import VerificationOutcome, VerificationRequest, build_outcome

REQUIRED_VERIFICATION_COUNT = 3
# Stricter than adaptation, because no enrolled recording limits a voiceprint of verifications.
_QUALIFYING_MARGIN_LLR = math.log(6)
_MIN_TURN_OVERLAP = 0.7  # minimum overlap fraction to match a source voice to a target voice
_MAX_LISTED_NAMES = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class _DualRecording(HeardRecording):
    """A recording with its analysis by the target model."""

    target: HeardRecording


class _DualRecorder(StreamRecorder):
    def __init__(self, model: Model, target_model: Model, sample_rate: int) -> None:
        super().__init__(model, sample_rate)
        self._target = StreamRecorder(target_model, sample_rate)

    def add_samples(self, samples: Array) -> Array:
        self._target.add_samples(samples)
        return super().add_samples(samples)

    def analyze_pending(self) -> None:
        super().analyze_pending()
        self._target.analyze_pending()

    def finish(self, last_samples: Array) -> HeardRecording:
        recording = super().finish(last_samples)
        with suppress(SpeechError):
            return _DualRecording(**vars(recording), target=self._target.finish(last_samples))
        return recording


def create_recorder(store: SpeakerStore, sample_rate: int) -> StreamRecorder:
    """Return a recorder for the store's model and, during a migration, the target model too."""
    if target_model := store.get_target_model():
        return _DualRecorder(store.get_model(), target_model, sample_rate)
    return StreamRecorder(store.get_model(), sample_rate)


def analyze_for_store(
    store: SpeakerStore, audios: Sequence[AudioLike], channel: Channel = None
) -> list[HeardRecording]:
    """Analyze recordings with the store's model and, during a migration, the target model too."""
    return analyze_for_models(store.get_model(), store.get_target_model(), audios, channel)


def analyze_for_models(
    model: Model, target_model: Model | None, audios: Sequence[AudioLike], channel: Channel = None
) -> list[HeardRecording]:
    return [
        _analyze_with_both_models(model, target_model, audio, channel)
        if target_model and isinstance(audio, Input)
        else hear(model, audio, channel)
        for audio in label_inputs(audios)
    ]


@dataclass(frozen=True)
class ModelMigration:
    """Hooks that keep the target voiceprints consistent. Without a migration they do nothing."""

    transaction: StoreTransaction

    def on_enroll(self, name: str, recordings: Sequence[HeardRecording]) -> None:
        """Audio that the source voiceprint already holds is still new to the target one."""
        for recording in recordings:
            target = self.transaction.open_target()
            if target and (analysis := _match_voice(target, recording, recording.voices[0])):
                self._add_recording(
                    target, name, analysis, self.transaction.threshold_llr, is_supervised=True
                )

    def on_verify(self, request: VerificationRequest, recording: HeardRecording) -> None:
        """Add the `recording` that `resolve_migration_decision` returned."""
        if target := self.transaction.open_target():
            self._add_recording(
                target, request.name, recording, request.threshold_llr, is_supervised=False
            )
            self.transaction.audit.record_event("move", request.name, "took a verification")

    def on_update(self, name: str, attributes: SpeakerAttributes) -> None:
        if target := self.transaction.open_target():
            target.speakers.save_attributes(name, attributes)

    def on_rename(self, name: str, new_name: str) -> None:
        if target := self.transaction.open_target():
            target.speakers.rename_speaker(name, new_name)

    def on_delete(self, name: str) -> None:
        """Call this for an undo too, since the target voiceprint may hold that recording."""
        if target := self.transaction.open_target():
            target.speakers.delete_speaker(name)

    def start(self, target_model: Model) -> None:
        self.transaction.begin_voiceprint_update()
        _ = target_model.front_end  # raises for a model that takes no audio
        if target := self.transaction.open_target():
            if target.model.shares_engine(target_model):
                return
            raise UsageError(f"the store is migrating to {target.model.name}; cancel that first")
        if target_model.shares_extractor(self.transaction.model):
            raise UsageError(
                f"the store's model, {self.transaction.model.name}, has the same extractor as "
                f"{target_model.name}, so no migration is needed; export the speakers, and import "
                "them into a store with that model"
            )
        self.transaction.state.save_model(TARGET_TABLES, target_model)
        self.transaction.audit.record_event("move", None, f"started, to {target_model.name}")

    def finish(self) -> None:
        """Replace the source model and voiceprints by the target ones."""
        target = self._open_target_for_update()
        if unmigrated_names := list_unmigrated_speakers(self.transaction):
            raise UsageError(
                f"{len(unmigrated_names)} speakers, such as {unmigrated_names[0]!r}, have no new "
                "voiceprint yet; wait, enroll them again, or delete them"
            )
        speakers = self.transaction.speakers
        for speaker in map(target.speakers.get_speaker, speakers.list_names()):
            history = [
                (replace(entry, id=0, is_supervised=True), evidence)
                for entry, evidence in target.speakers.load_history(speaker)
            ]
            speakers.delete_recordings(speakers.get_speaker(speaker.name).history)
            profile = SpeakerProfile.from_supervised(speaker.voiceprint)
            speakers.save_speaker(speaker.name, profile, history)
        self.transaction.state.save_model(ACTIVE_TABLES, target.model)
        self._delete_target(target, "finished")

    def cancel(self) -> None:
        self._delete_target(self._open_target_for_update(), "cancelled")

    def _open_target_for_update(self) -> StoreSnapshot:
        """Increment the change counter and return the target, or raise without a migration."""
        target = self.transaction.open_target()
        if target is None:
            raise UsageError("the store is not migrating to another model")
        self.transaction.state.increment_change_counter()
        return target

    def _delete_target(self, target: StoreSnapshot, outcome: str) -> None:
        target.speakers.delete_all_speakers()
        self.transaction.state.save_model(TARGET_TABLES, None)
        self.transaction.audit.record_event("move", None, outcome)
        self.transaction.request_wal_truncation()

    def _add_recording(
        self,
        target: StoreSnapshot,
        name: str,
        recording: HeardRecording,
        threshold_llr: float,
        *,
        is_supervised: bool,
    ) -> None:
        """Add a recording of one voice to a target voiceprint.

        A supervised voiceprint takes only new supervised recordings. An unsupervised one starts
        again from a supervised recording, or from a verification that does not match it.
        """
        speaker = target.speakers.find_speaker(name)
        trial = _score_target(target, speaker, recording, threshold_llr) if speaker else None
        is_vetoed = bool(trial and trial.failed_checks)
        if speaker and speaker.supervised_count:
            if is_vetoed or not is_supervised:
                return
        elif is_vetoed and not is_supervised:
            return
        elif is_supervised or not (trial and trial.make_decision(threshold_llr).is_accepted):
            target.speakers.delete_speaker(name)
            speaker = trial = None
        (voice,) = recording.voices
        backend = target.model.backend
        voiceprint = speaker.voiceprint if speaker else build_voiceprint(backend, [])
        voiceprint = adapt_voiceprint(backend, voiceprint, [voice.evidence])
        entry = create_history_entry(
            recording, voice, trial.llr if trial else None, is_supervised=is_supervised
        )
        profile = SpeakerProfile.from_supervised(voiceprint)
        target.speakers.save_speaker(name, profile, [(entry, voice.evidence)])
        attributes = self.transaction.speakers.get_speaker(name).attributes
        for speakers in self.transaction.speakers, target.speakers:
            speakers.save_attributes(name, attributes)


def start_migration(
    store: SpeakerStore, open_transaction: TransactionOpener, model: Model | PathLike
) -> None:
    """Both models are loaded before the lock is taken, since either may need a download."""
    target_model = model if isinstance(model, Model) else Model.load(model)
    store.get_model()
    with open_transaction() as transaction:
        ModelMigration(transaction).start(target_model)


def resolve_migration_decision(
    snapshot: StoreSnapshot, request: VerificationRequest, outcome: VerificationOutcome
) -> tuple[Decision, HeardRecording | None]:
    """Return the final decision, and the recording to pass to `on_verify`, if any.

    A complete target voiceprint overrides the source one. But an unsupervised one cannot
    reject a voice that would have qualified to build it.
    """
    target = snapshot.open_target() if isinstance(outcome.recording, _DualRecording) else None
    recording = target and _get_target_analysis(target, outcome.recording)
    if not (target and recording) or outcome.trial.failed_checks:
        return outcome.decision, None
    threshold_llr = request.threshold_llr
    qualifying_llr = max(threshold_llr, DEFAULT_THRESHOLD) + _QUALIFYING_MARGIN_LLR
    is_qualified = (
        outcome.allows_adaptation and outcome.trial.make_decision(qualifying_llr).allows_adaptation
    )
    speaker = target.speakers.find_speaker(request.name)
    is_complete = speaker and (
        speaker.supervised_count or len(speaker.history) >= REQUIRED_VERIFICATION_COUNT
    )
    if (
        speaker
        and is_complete
        and (trial := _score_target(target, speaker, recording, threshold_llr))
    ):
        decision = build_outcome(
            trial, outcome.checks, recording, threshold_llr, target.model.name
        ).decision
        is_conclusive = decision.accepted or trial.failed_checks or speaker.supervised_count
        if is_conclusive or not is_qualified:
            return decision, None
    if is_qualified and request.allows_migration:
        return outcome.decision, _match_voice(target, outcome.recording, outcome.trial.voice)
    return outcome.decision, None


def list_unmigrated_speakers(snapshot: StoreSnapshot) -> list[str]:
    """Return the speakers without a complete target voiceprint; none without a migration."""
    if not snapshot.open_target():
        return []
    return snapshot.queries.list_unmigrated(REQUIRED_VERIFICATION_COUNT)


def get_migration_progress(snapshot: StoreSnapshot) -> Progress | None:
    target = snapshot.open_target()
    if target is None:
        return None
    unmigrated_names = list_unmigrated_speakers(snapshot)
    speaker_count = snapshot.speakers.count_speakers()
    migrated_count = speaker_count - len(unmigrated_names)
    return Progress(
        target.model.name, migrated_count, speaker_count, unmigrated_names[:_MAX_LISTED_NAMES]
    )


def _analyze_with_both_models(
    model: Model, target_model: Model, audio: Input, channel: Channel
) -> HeardRecording:
    if hasattr(audio.source, "read"):  # a stream can be read only once
        audio = replace(audio, source=audio.source.read(MAX_BYTES + 1), name=audio.label)
    recording = hear(model, audio, channel)
    with suppress(AudioError):
        return _attach_target(recording, hear(target_model, audio, channel))
    return recording


def _attach_target(recording: HeardRecording, target: HeardRecording) -> HeardRecording:
    """Pair each channel of `recording` with the target model's analysis of the same channel."""
    if recording.channels:
        channels = tuple(_attach_target(channel, target) for channel in recording.channels)
        return replace(recording, channels=channels)
    for target_channel in target.channels or [target]:
        if target_channel.channel == recording.channel:
            return _DualRecording(**vars(recording), target=target_channel)
    return recording


def _get_target_analysis(target: StoreSnapshot, recording: HeardRecording) -> HeardRecording | None:
    """The migration may have started, or changed its model, since `recording` was analyzed."""
    if not isinstance(recording, _DualRecording):
        return None
    return recording.target if recording.target.model.shares_extractor(target.model) else None


def _score_target(
    target: StoreSnapshot, speaker: StoredSpeaker, recording: HeardRecording, threshold_llr: float
) -> Trial | None:
    """Return None if the target model ignores every voice."""
    voices = remove_ignored_voices(target, recording.voices)
    if not voices:
        return None
    return score_best_voice(target, speaker, recording.keep_voices(voices), threshold_llr)


def _match_voice(
    target: StoreSnapshot, recording: HeardRecording, voice: Voice
) -> HeardRecording | None:
    """Return the target analysis reduced to an enrollable voice whose turns overlap `voice`."""
    if analysis := _get_target_analysis(target, recording):
        for target_voice in analysis.voices:
            if (
                target_voice.seconds >= MIN_ENROLLMENT_SECONDS
                and _compute_turn_overlap(voice, target_voice) >= _MIN_TURN_OVERLAP
            ):
                return analysis.keep_voices([target_voice])
    return None


def _compute_turn_overlap(first_voice: Voice, second_voice: Voice) -> float:
    """Return the duration of overlapping turns divided by the longer total turn duration."""
    first_turns, second_turns = (
        np.array([[turn.start, turn.end] for turn in voice.turns])
        for voice in (first_voice, second_voice)
    )
    starts = np.maximum.outer(first_turns[:, 0], second_turns[:, 0])
    ends = np.minimum.outer(first_turns[:, 1], second_turns[:, 1])
    longer_seconds = max(np.diff(first_turns).sum(), np.diff(second_turns).sum())
    return float((ends - starts).clip(0).sum() / longer_seconds)
