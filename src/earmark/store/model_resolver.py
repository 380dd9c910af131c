"""Choose a store's active model: the stored one, the requested one, or the default."""

from functools import cached_property

from earmark.database.schema import ACTIVE_TABLES, TARGET_TABLES
from earmark.database.speakers import SpeakerRepository
from earmark.database.state import StateRepository
from earmark.errors import ModelError
from earmark.models.model import Model
from earmark.store.scoring_cache import ScoringCache


class ModelResolver:
    """Decodes each stored model once, by the digest of its file, and owns its `ScoringCache`."""

    def __init__(
        self, store_name: str, requested_model: Model | None, *, is_requested_by_name: bool
    ) -> None:
        self.requested_model = requested_model
        self._store_name = store_name
        self._is_requested_by_name = is_requested_by_name
        self._stored: tuple[str | None, Model] | None = None
        self._target: tuple[str, ScoringCache] | None = None
        self._active_cache: ScoringCache | None = None
        self._has_migrated = False

    def get_initial_model(self) -> Model:
        """Return the model for a store that has none. This may download the default model."""
        return self.requested_model or self._default_model

    def get_stored_model(self, state: StateRepository) -> Model | None:
        digest = state.read_state().model_digest
        if digest is None:
            return None
        stored = self._stored  # read once, since another thread may replace it
        if stored is None or stored[0] != digest:
            self._has_migrated |= bool(self._target and self._target[0] == digest)
            stored = self._stored = (digest, state.load_model(ACTIVE_TABLES))
        return stored[1]

    def get_active_model(self, state: StateRepository, speakers: SpeakerRepository) -> Model:
        """Return the requested model if the store's voiceprints allow it, else the stored one."""
        requested = self.requested_model
        stored = self.get_stored_model(state)
        if stored is None:
            return self.get_initial_model()
        # A model that is requested by name must not override the store's calibration of it.
        if requested is None or (self._is_requested_by_name and _is_variant(stored, requested)):
            return stored
        if requested.shares_engine(stored) or not speakers.count_speakers():
            return requested
        # Each machine quantizes a named model differently. And a service that was started with
        # the previous model outlives a migration.
        is_same_named_model = requested.name == stored.name and requested.shares_extractor(stored)
        if is_same_named_model or self._has_migrated:
            return stored
        raise self.create_mismatch_error(requested, stored)

    def get_active_cache(self, model: Model) -> ScoringCache:
        cache = self._active_cache
        if cache is None or cache.model is not model:
            cache = self._active_cache = ScoringCache(model)
        return cache

    def get_target_cache(self, state: StateRepository) -> ScoringCache | None:
        """Return the cache of the migration's target model, or None without a migration."""
        digest = state.read_state().target_model_digest
        if digest is None:
            return None
        target = self._target
        if target is None or target[0] != digest:
            target = self._target = (digest, ScoringCache(state.load_model(TARGET_TABLES)))
        return target[1]

    def store_model(self, state: StateRepository, model: Model) -> None:
        """Save `model` as the store's, and keep this instance instead of decoding it again."""
        self._stored = (state.save_model(ACTIVE_TABLES, model), model)

    def discard_changes(self, change_counter: int) -> None:
        """Roll both caches back to `change_counter`."""
        for cache in self._active_cache, self._target and self._target[1]:
            if cache:
                cache.discard_changes(change_counter)

    def create_mismatch_error(self, model: Model, stored_model: Model) -> ModelError:
        return ModelError(
            f"{self._store_name}: its voiceprints belong to model {stored_model.full_name}, and "
            f"{model.full_name} has another front end or back end; use another store, or move them",
            about="reenroll",
        )

    @cached_property
    def _default_model(self) -> Model:
        return Model.load()


def _is_variant(model: Model, named_model: Model) -> bool:
    """Return whether `model` is `named_model`, from any machine and with any calibration."""
    is_derived = model.provenance.get("based_on") == named_model.name
    return (is_derived and model.shares_extractor(named_model)) or model.shares_engine(named_model)
