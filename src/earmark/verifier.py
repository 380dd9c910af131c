"""The library's public facade. Each method delegates to one operation on a `SpeakerStore`."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Self

from earmark.audio.encodings import Encoding, LiveEncoding
from earmark.audio.sources import AudioSource, Input
from earmark.database.audit import Event
from earmark.database.connection import StoreLocation
from earmark.frontend.channels import Channel
from earmark.jobs.job import Job
from earmark.management import (
    attributes,
    bulk_enrollment,
    editing,
    enrollment,
    erasure,
    export,
    listing,
    migration,
    verify_and_adapt,
)
from earmark.management.health import Health, compute_health
from earmark.management.reenrollment import Move, reenroll_speakers
from earmark.management.results import BulkEnrolment, Enrolment, HistoryEntry, Progress, Summary
from earmark.metrics.costs import NIST_2005
from earmark.models.model import Model
from earmark.pipeline.analysis import AudioLike, HeardRecording
from earmark.store.operating_point import Threshold
from earmark.store.speaker_store import SpeakerStore
from earmark.streaming.session import Enrolling, Listening
from earmark.utils.files import PathLike
from earmark.verification import identify, ignored_voices, speaker_attribution
from earmark.verification.results import Decision, Diarization, Identification


class Verifier:
    """A store of speakers and the model that they were enrolled with. Threads may share one.

    Args:
        store: A SQLite file or a `postgresql://` URL. The default is `EARMARK_STORE`, or a file in
            the user's data directory.
        model: `neural`, `telephone`, a file or a `Model`, for a new store. The default is
            `neural`, which may be downloaded. A store keeps its model: for an existing one this
            may differ only in cohort and calibration, and applies to this `Verifier` alone.
        threshold: An LLR, `Costs` or a `FalseAcceptRate`.
        create: Whether to create a store that does not exist.

    Raises:
        StoreError: If the store cannot be opened. Every method may raise this too.
        NotFoundError: If there is no such store, and `create` is false.
        ModelError: If the model is unavailable, or is incompatible with the store. No store is
            created then.

    Example:
        >>> with Verifier("voices.db", "telephone") as verifier:
        ...     verifier.enroll("john", ["john-1.opus", "john-2.opus"]).recordings
        ...     verifier.verify("john", "john-3.opus").accepted
        ...     verifier.identify("cori-1.opus").speaker is None
        2
        True
        True
    """

    def __init__(
        self,
        store: PathLike | None = None,
        model: Model | PathLike | None = None,
        *,
        threshold: Threshold = NIST_2005,
        create: bool = True,
    ) -> None:
        self._store = SpeakerStore(store, model, threshold=threshold, create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store's connections."""
        self._store.close()

    @property
    def location(self) -> StoreLocation:
        """The store's name and path."""
        return self._store.location

    @property
    def model(self) -> Model:
        """The active model. If the store has none yet, the default one may be downloaded."""
        return self._store.get_model()

    @property
    def next_model(self) -> Model | None:
        """The model that the store is migrating to, if any."""
        return self._store.get_target_model()

    @property
    def threshold(self) -> Threshold:
        """The default threshold, for calls without a `threshold` argument."""
        return self._store.threshold

    @threshold.setter
    def threshold(self, threshold: Threshold) -> None:
        self._store.threshold = threshold

    def limit(self, threshold: Threshold | None = None) -> float:
        """Return the current LLR of a threshold, by default this verifier's.

        Raises:
            UsageError: If it is a rate that neither the store nor the model can measure.
        """
        return self._store.resolve_threshold(threshold)

    def enroll(
        self,
        name: str,
        audio: AudioLike | Iterable[AudioLike],
        *,
        channel: Channel = None,
        group: str | None = None,
        voice: int | None = None,
        force: bool = False,
    ) -> Enrolment:
        """Add recordings to a speaker, who is created if new. If one fails, nothing changes.

        Args:
            name: 1 to 200 visible characters, with no slash.
            audio: One recording or several.
            channel: A 1-based channel number, or A, B, left or right.
            group: The speaker's group. Voices in `ignored` are removed from all recordings.
            voice: The number of the voice to use from a recording that has several.
            force: Whether to add even a recording that does not match the voiceprint.

        Raises:
            AudioError: If a recording cannot be used; `VoicesError` if it has several voices,
                and `MismatchError` if it is of another speaker.
        """
        return enrollment.enroll_speaker(
            self._store, name, audio, channel=channel, group=group, voice=voice, force=force
        )

    def enroll_many(
        self,
        recordings: Iterable[tuple[str, AudioSource | Input]],
        *,
        group: str | None = None,
        jobs: int | None = None,
        progress: Callable[[], object] = lambda: None,
    ) -> BulkEnrolment:
        """Enroll each recording independently, and list those that fail. Call again to resume.

        Args:
            recordings: Pairs of a name and audio, such as `read_corpus(directory).by_speaker()`.
            group: The speakers' group.
            jobs: The number of threads. The default is one per core.
            progress: Called once for each recording.
        """
        return bulk_enrollment.enroll_many(
            self._store,
            self._store.open_transaction,
            recordings,
            group=group,
            thread_count=jobs,
            on_progress=progress,
        )

    def callers(self, audio: AudioLike, *, channel: Channel = None) -> HeardRecording:
        """Return a recording without the voices of the group `ignored`, such as for `compare`.

        Of a call with different speakers on its channels, this is the caller's channel.

        Raises:
            AudioError: If it cannot be used; `SpeechError` if no voice remains.
        """
        return ignored_voices.analyze_callers(self._store, audio, channel)

    def verify(
        self,
        name: str,
        audio: AudioLike,
        *,
        adapt: bool = False,
        watchlist: str | None = None,
        threshold: Threshold | None = None,
        channel: Channel = None,
    ) -> Decision:
        """Decide whether `name` speaks in the audio. The result is true if they are accepted.

        Args:
            name: The claimed speaker.
            audio: A path, bytes, a binary file, `Audio`, `Input`, or the result of `hear`.
            adapt: Whether to adapt the voiceprint, if the recording meets the criteria.
            watchlist: A group. If one of its members speaks in the audio, the claim is rejected.
            threshold: Overrides `Verifier.threshold`.
            channel: A 1-based channel number, or A, B, left or right.

        Raises:
            NotFoundError: If the speaker `name` does not exist, is ignored, or has expired.
            AudioError: If the recording cannot be used; `SpeechError` if it has too little speech.
        """
        return verify_and_adapt.verify_speaker(
            self._store,
            name,
            audio,
            adapt=adapt,
            watchlist=watchlist,
            threshold=threshold,
            channel=channel,
        )

    def identify(
        self,
        audio: AudioLike,
        *,
        top: int = 3,
        among: str | None = None,
        threshold: Threshold | None = None,
        channel: Channel = None,
    ) -> Identification:
        """Identify the speaker, if any. The threshold rises by ln N for N enrolled speakers.

        Args:
            audio: As for `verify`.
            top: The number of candidates to return. Their LLRs are those that `verify` gives.
            among: The group to search. The default is all non-ignored speakers.
            threshold: Overrides `Verifier.threshold`.
            channel: A 1-based channel number, or A, B, left or right.

        Raises:
            AudioError: If the recording cannot be used.
        """
        return identify.identify_speaker(
            self._store, audio, top=top, group=among, threshold=threshold, channel=channel
        )

    def diarize(
        self,
        audio: AudioLike,
        *,
        speakers: int | None = None,
        among: str | None = None,
        threshold: Threshold | None = None,
        channel: Channel = None,
        progress: Callable[[float], object] | None = None,
    ) -> Diarization:
        """Return who spoke when, with the names of enrolled speakers.

        Args:
            audio: As for `verify`.
            speakers: The number of people who speak, including ignored ones, if it is known.
            among: The group to search. The default is all non-ignored speakers.
            threshold: Overrides `Verifier.threshold`.
            channel: A 1-based channel number, or A, B, left or right.
            progress: Called periodically with the seconds analyzed so far.

        Raises:
            AudioError: If the recording cannot be used.
        """
        return speaker_attribution.diarize_recording(
            self._store,
            audio,
            speaker_count=speakers,
            group=among,
            threshold=threshold,
            channel=channel,
            on_progress=progress,
        )

    def listen(
        self,
        name: str | None = None,
        *,
        rate: int | None = None,
        encoding: LiveEncoding = "pcm16",
        among: str | None = None,
        watchlist: str | None = None,
        threshold: Threshold | None = None,
    ) -> Listening:
        """Start a session that decides while its audio arrives.

        Args:
            name: The claimed speaker. Without one, the session identifies.
            rate: The sample rate in Hz. The default for `mulaw` and `alaw` is 8000.
            encoding: The mono encoding: `mulaw`, `alaw`, or little-endian `pcm16` or `float32`.
            among: The group to search, if `name` is None.
            watchlist: A group. Once one of its members speaks, the call is rejected. Needs `name`.
            threshold: Overrides `Verifier.threshold`.

        Raises:
            NotFoundError: If the speaker `name` does not exist, is ignored, or has expired.
        """
        return Listening(
            self._store,
            name,
            sample_rate=rate,
            encoding=encoding,
            group=among,
            watchlist=watchlist,
            threshold=threshold,
        )

    def listen_to_enroll(
        self,
        name: str,
        *,
        rate: int | None = None,
        encoding: LiveEncoding = "pcm16",
        group: str | None = None,
    ) -> Enrolling:
        """Start a session that reports its speech duration, and enrolls the audio on `finish`."""
        return Enrolling(self._store, name, sample_rate=rate, encoding=encoding, group=group)

    def speakers(
        self,
        *,
        limit: int | None = None,
        after: str | None = None,
        search: str | None = None,
        group: str | None = None,
    ) -> list[Summary]:
        """Return the enrolled speakers, sorted by name.

        Args:
            limit: The maximum number to return. The default is all.
            after: The last name of the previous page.
            search: Text that the name must contain, in any case.
            group: The group that they must be in.
        """
        return listing.list_speakers(
            self._store, limit=limit, after=after, search=search, group=group
        )

    def summary(self, name: str) -> Summary:
        """Return one speaker as `speakers` does, or raise `NotFoundError`."""
        return listing.get_summary(self._store, name)

    def history(self, name: str) -> list[HistoryEntry]:
        """Return a speaker's recordings, the earliest first, or raise `NotFoundError`."""
        return listing.get_history(self._store, name)

    def audit(self, *, before: int | None = None, limit: int = 100) -> list[Event]:
        """Return up to `limit` audit events with an id below `before`, the latest first."""
        return listing.list_audit_events(self._store, before, limit)

    def health(self) -> Health:
        """Estimate the store's error rates on its speakers, and find probable enrollment errors."""
        return compute_health(self._store)

    def update(
        self,
        name: str,
        *,
        group: str | None = None,
        metadata: Mapping[str, str] | None = None,
        expires: str | date | None = None,
    ) -> Summary:
        """Change a speaker's attributes. An empty string clears one, or a key of the metadata.

        Args:
            name: The speaker.
            group: The speaker's new group.
            metadata: Key-value strings, such as a consent reference. Other keys are unchanged.
            expires: A date or a time, in UTC unless it has a zone.
        """
        with self._store.open_transaction() as transaction:
            attributes.update_attributes(
                transaction, name, group=group, metadata=metadata, expires=expires
            )
        return self.summary(name)

    def rename(self, name: str, new: str) -> None:
        """Give a speaker an unused name. Their history and audit events follow them."""
        with self._store.open_transaction() as transaction:
            editing.rename_speaker(transaction, name, new)

    def merge(self, name: str, into: str, *, force: bool = False) -> Summary:
        """Move one speaker's recordings and audit events to another, and remove the first name.

        Raises:
            MismatchError: If their voices do not match, and `force` is false.
            UsageError: If they are in different groups.
        """
        with self._store.open_transaction() as transaction:
            editing.merge_speakers(transaction, name, into, force=force)
        return self.summary(into)

    def undo(self, name: str, recording: int | None = None) -> list[HistoryEntry]:
        """Remove a recording as if it had never been added.

        Args:
            name: The speaker.
            recording: The recording id, from `history`. The default is the latest.

        Returns:
            That recording, and any adaptations that depended on it.

        Raises:
            NotFoundError: If there is no such speaker or recording.
            UsageError: If it is the speaker's only enrolled recording.
        """
        with self._store.open_transaction() as transaction:
            return editing.undo_recording(transaction, name, recording)

    def delete(self, name: str) -> None:
        """Erase a speaker and all their data, also from the cohort, or raise `NotFoundError`."""
        with self._store.open_transaction() as transaction:
            erasure.delete_speaker(transaction, name)

    def expired(self) -> list[str]:
        """Return the names that `purge` would delete."""
        with self._store.open_snapshot() as snapshot:
            return snapshot.queries.list_expired()

    def purge(self) -> list[str]:
        """Delete every expired speaker, and return their names."""
        return erasure.purge_expired_speakers(self._store.open_transaction)

    def export(self, names: Iterable[str] | None = None) -> bytes:
        """Return some speakers, or all, with the model, as the content of a file for `import_`."""
        return export.export_speakers(self._store, names)

    def import_(self, content: bytes) -> list[str]:
        """Add all of an export's speakers or none, and return their names.

        An empty store takes the export's model.

        Raises:
            ModelError: If it is not an export, or its extractor differs from the store's.
            UsageError: If a speaker name already exists in the store.
        """
        return export.import_speakers(self._store, content)

    def keep_model(self, model: Model) -> None:
        """Store a model with a new cohort or calibration. The voiceprints are kept.

        Raises:
            ModelError: If its back end differs from the store's.
        """
        with self._store.open_transaction() as transaction:
            transaction.replace_model(model)

    def start_move(self, model: Model | PathLike = "neural") -> None:
        """Start to build voiceprints for another model, from enrollments and verifications."""
        migration.start_migration(self._store, self._store.open_transaction, model)

    def move_progress(self) -> Progress | None:
        """Return the progress of the model migration, or None if there is none."""
        with self._store.open_snapshot() as snapshot:
            return migration.get_migration_progress(snapshot)

    def finish_move(self) -> None:
        """Delete the old model and voiceprints; raise `UsageError` if a speaker is unmigrated."""
        with self._store.open_transaction() as transaction:
            migration.ModelMigration(transaction).finish()

    def cancel_move(self) -> None:
        """Delete the target model and voiceprints."""
        with self._store.open_transaction() as transaction:
            migration.ModelMigration(transaction).cancel()


def reenroll(
    old: Verifier,
    new: Verifier,
    *,
    job: Job | None = None,
    encoding: Encoding | None = None,
    rate: int | None = None,
) -> Move:
    """Enroll every speaker again from their original files, atomically.

    Args:
        old: The store to read.
        new: An empty store, with the target model.
        job: A `Job`, to choose the workers or show progress.
        encoding: The encoding of headerless files, if their extension does not specify it.
        rate: The sample rate of those files, in Hz.

    Raises:
        UsageError: If the new store has speakers.
    """
    return reenroll_speakers(old._store, new._store, job, encoding, rate)
