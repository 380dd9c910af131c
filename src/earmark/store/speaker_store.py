"""The entry point to a store, which `Verifier`, the service and live sessions share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from earmark.database.audit_context import AuditContext
from earmark.database.blobs import BlobCodec
from earmark.database.connection import LOCK_TIMEOUT_SECONDS, Database, get_default_location
from earmark.errors import NotFoundError
from earmark.metrics.costs import NIST_2005
from earmark.models.model import Model
from earmark.models.registry import is_model_name
from earmark.pipeline.analysis import HeardRecording, hear
from earmark.store.model_resolver import ModelResolver
from earmark.store.operating_point import FalseAcceptRate, Threshold, resolve_fixed_threshold
from earmark.store.snapshot import StoreSnapshot
from earmark.store.transaction import StoreTransaction
from earmark.store.validation import normalize_group, normalize_name
from earmark.utils.files import PathLike


class SpeakerStore(AbstractContextManager["SpeakerStore"]):
    """Opens snapshots and transactions. Threads may share it. The arguments are `Verifier`'s."""

    def __init__(
        self,
        location: PathLike | None = None,
        model: Model | PathLike | None = None,
        *,
        threshold: Threshold = NIST_2005,
        create: bool = True,
    ) -> None:
        requested_model = model if model is None or isinstance(model, Model) else Model.load(model)
        self.threshold = threshold
        self._database = _open_database(
            location or get_default_location(), requested_model, create=create
        )
        self.location = self._database.location
        self._codec = BlobCodec()
        self._resolver = ModelResolver(
            self.location.name, requested_model, is_requested_by_name=is_model_name(model)
        )
        try:  # reject an incompatible model or an unsupported threshold immediately
            if requested_model:
                self.get_model()
            self.resolve_threshold()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def open_snapshot(
        self, recording: HeardRecording | None = None, actor: str | None = None
    ) -> Iterator[StoreSnapshot]:
        """Yield a read-only view, or raise `ModelError` if its model cannot score `recording`."""
        with self._database.begin_read() as connection:
            snapshot = StoreSnapshot(connection, self._codec, self._resolver, _get_context(actor))
            if recording:
                hear(snapshot.model, recording)
            yield snapshot

    @contextmanager
    def open_transaction(
        self, actor: str | None = None, timeout: float = LOCK_TIMEOUT_SECONDS
    ) -> Iterator[StoreTransaction]:
        """Yield a transaction, or raise `BusyError` after `timeout` seconds.

        `actor` is recorded in audit events. The default is that of the calling thread or task.
        """
        initial_counter = None
        try:
            with self._database.begin_write(timeout) as connection:
                transaction = StoreTransaction(
                    connection,
                    self._codec,
                    self._resolver,
                    _get_context(actor),
                    default_threshold=self.threshold,
                    request_wal_truncation=self._database.request_wal_truncation,
                )
                initial_counter = transaction.state.read_state().change_counter
                yield transaction
        except BaseException:
            if initial_counter is not None:
                self._resolver.discard_changes(initial_counter)
            raise

    def get_model(self) -> Model:
        """Return the active model. If the store has none, this may download the default one."""
        with self.open_snapshot() as snapshot:
            if snapshot.get_stored_model():
                return snapshot.model
        return self._resolver.get_initial_model()  # a download must not hold a snapshot open

    def get_target_model(self) -> Model | None:
        """Return the model that the store is migrating to, if any."""
        with self.open_snapshot() as snapshot:
            target = snapshot.open_target()
            return target.model if target else None

    def resolve_threshold(self, threshold: Threshold | None = None) -> float:
        """Return `threshold`, by default the store's, as an LLR."""
        threshold = self.threshold if threshold is None else threshold
        if not isinstance(threshold, FalseAcceptRate):
            return resolve_fixed_threshold(threshold)
        self.get_model()
        with self.open_snapshot() as snapshot:
            return snapshot.resolve_threshold(threshold)

    def require_claimable_speaker(self, name: str) -> str:
        """Return the normalized name of a speaker who can be claimed, or raise `NotFoundError`."""
        with self.open_snapshot() as snapshot:
            return snapshot.speakers.get_claimable_speaker(normalize_name(name)).name

    def require_group(self, group: str | None) -> str | None:
        """Return a group's normalized name. An empty group raises, as it may be a typo."""
        if group is None:
            return None
        group = normalize_group(group)
        with self.open_snapshot() as snapshot:
            if not snapshot.speakers.count_members(group):
                raise NotFoundError(f"nobody is in the group {group!r}")
        return group


def _open_database(location: PathLike, requested_model: Model | None, *, create: bool) -> Database:
    """Open a store's database. A new one is created only once its model is available."""
    if create and not requested_model:
        with suppress(NotFoundError):
            return Database(location, create=False)
        Model.load()
    return Database(location, create=create)


def _get_context(actor: str | None) -> AuditContext:
    return AuditContext() if actor is None else AuditContext(actor)
