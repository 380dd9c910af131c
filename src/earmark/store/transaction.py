"""A snapshot that holds the write lock. The operations on it are in `management/`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

from earmark.database.schema import ACTIVE_TABLES
from earmark.database.speakers import SpeakerRepository
from earmark.models.model import Model
from earmark.store.operating_point import Threshold
from earmark.store.snapshot import StoreSnapshot

type TransactionOpener = Callable[[], AbstractContextManager[StoreTransaction]]


@dataclass(eq=False, kw_only=True)
class StoreTransaction(StoreSnapshot):
    """Atomic changes. Transactions never nest, and audio is analyzed before one is opened."""

    default_threshold: Threshold
    request_wal_truncation: Callable[[], None]  # call it after deleting user data

    @cached_property
    def threshold_llr(self) -> float:
        """`default_threshold` as an LLR."""
        return self.resolve_threshold(self.default_threshold)

    def begin_voiceprint_update(self, analysis_model: Model | None = None) -> None:
        """Store the active model if it is new, and increment the change counter.

        Raises:
            ModelError: If the evidence from `analysis_model` does not suit the active model.
        """
        self.invalidate_caches()
        if analysis_model and not analysis_model.shares_extractor(self.model):
            raise self._resolver.create_mismatch_error(analysis_model, self.model)
        stored_model = self.get_stored_model()
        if not (stored_model and self.model.shares_engine(stored_model)):
            self._resolver.store_model(self.state, self.model)
        self.state.increment_change_counter()

    def invalidate_caches(self) -> None:
        """Make `model`, `scorer` and `threshold_llr` reflect this transaction's changes so far."""
        for attribute in "_cache", "scorer", "threshold_llr":
            vars(self).pop(attribute, None)

    def store_model_if_unset(self, model: Model) -> None:
        """Store `model` if the store is empty, requested none, and has no calibration of it."""
        stored_model = self.get_stored_model()
        if not (
            self._resolver.requested_model
            or self.speakers.count_speakers()
            or (stored_model and stored_model.shares_engine(model))
        ):
            self.state.save_model(ACTIVE_TABLES, model)

    def replace_model(self, model: Model) -> None:
        """Store a model that has the active one's back end, or any model in an empty store."""
        if self.speakers.count_speakers() and not model.shares_engine(self.model):
            raise self._resolver.create_mismatch_error(model, self.model)
        self.state.save_model(ACTIVE_TABLES, model)
        self._resolver.requested_model = None
        self.audit.record_event("model", None, f"took {model.name}")

    def edit_models(self, edit_model: Callable[[Model, SpeakerRepository], Model]) -> bool:
        """Apply `edit_model` to every stored model and its speakers; return whether any changed."""
        models = [(self.get_stored_model(), self.speakers)]
        if target := self.open_target():
            models.append((target.model, target.speakers))
        has_changed = False
        for model, speakers in models:
            if model and (edited_model := edit_model(model, speakers)) is not model:
                self.state.save_model(speakers.tables, edited_model)
                has_changed = True
        return has_changed
