"""One consistent view of a store: its repositories, its model, and scoring among its speakers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from earmark.calibration.llr_scorer import LlrScorer
from earmark.database.api_keys import ApiKeyRepository
from earmark.database.audit import AuditLog
from earmark.database.audit_context import AuditContext
from earmark.database.blobs import BlobCodec
from earmark.database.calls import CallStatusStore
from earmark.database.idempotency import IdempotencyStore
from earmark.database.rejections import RejectionLog
from earmark.database.schema import ACTIVE_TABLES, TARGET_TABLES, VoiceprintTables
from earmark.database.speaker_queries import SpeakerQueries
from earmark.database.speakers import SpeakerRepository
from earmark.database.state import StateRepository
from earmark.diarization.types import Voice
from earmark.models.model import Model
from earmark.store.gallery import GalleryScores
from earmark.store.model_resolver import ModelResolver
from earmark.store.operating_point import FalseAcceptRate, Threshold, resolve_model_threshold
from earmark.store.scoring_cache import ScoringCache


@dataclass(eq=False)
class StoreSnapshot:
    """Valid while its connection is open. Get one from `SpeakerStore.open_snapshot`."""

    _connection: sa.Connection
    _codec: BlobCodec
    _resolver: ModelResolver
    context: AuditContext
    tables: VoiceprintTables = ACTIVE_TABLES

    def __post_init__(self) -> None:
        self.state = StateRepository(self._connection, self._codec)
        self.speakers = SpeakerRepository(self._connection, self._codec, self.tables)
        self.queries = SpeakerQueries(self._connection)
        self.audit = AuditLog(self._connection, self.context)
        self.rejections = RejectionLog(self._connection, self.context)
        self.idempotency = IdempotencyStore(self._connection, self.context)
        self.calls = CallStatusStore(self._connection, self.context)
        self.api_keys = ApiKeyRepository(self._connection, self.audit)

    @property
    def model(self) -> Model:
        return self._cache.model

    @cached_property
    def scorer(self) -> LlrScorer:
        """The model's scorer, with the store's speakers as its population."""
        return self._cache.get_scorer(self.speakers)

    def get_stored_model(self) -> Model | None:
        return self._resolver.get_stored_model(self.state)

    def with_context(self, context: AuditContext) -> StoreSnapshot:
        """Return a view of the same connection for another actor, time and reference."""
        return StoreSnapshot(self._connection, self._codec, self._resolver, context)

    def open_target(self) -> StoreSnapshot | None:
        """Return the view of a migration's target model and voiceprints, or None without one."""
        cache = self._resolver.get_target_cache(self.state)
        if cache is None:
            return None
        target = StoreSnapshot(
            self._connection, self._codec, self._resolver, self.context, TARGET_TABLES
        )
        target._cache = cache
        return target

    def score_group(self, group: str | None, voices: Sequence[Voice]) -> GalleryScores:
        """Score `voices` against a group or, for None, against all speakers who are not ignored.

        Another thread may have advanced the gallery, so it may name speakers not in this snapshot.
        """
        change_counter = self.state.read_state().change_counter
        return self._cache.get_gallery(group).score_members(
            self.speakers, change_counter, self.scorer, [voice.evidence for voice in voices]
        )

    def resolve_threshold(self, threshold: Threshold) -> float:
        """Return `threshold` as an LLR. See `FalseAcceptRate` for how a rate is measured."""
        if isinstance(threshold, FalseAcceptRate):
            measured_llr = self._cache.measure_threshold(self.speakers, threshold.rate)
            if measured_llr is not None:
                return measured_llr
        return resolve_model_threshold(threshold, self.model)

    @cached_property
    def _cache(self) -> ScoringCache:
        model = self._resolver.get_active_model(self.state, self.speakers)
        return self._resolver.get_active_cache(model)
