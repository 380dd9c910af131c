"""The store's single state row, and the model files that it refers to."""

import hashlib
from dataclasses import dataclass

import sqlalchemy as sa

from earmark.database.blobs import BlobCodec
from earmark.database.schema import VoiceprintTables, models, state
from earmark.models.model import Model

_SELECT_STATE = sa.select(*state.c["change_counter", "model_digest", "target_model_digest"])


@dataclass(frozen=True)
class StoreState:
    change_counter: int
    model_digest: str | None
    target_model_digest: str | None  # set during a model migration


@dataclass(frozen=True)
class StateRepository:
    connection: sa.Connection
    codec: BlobCodec

    def read_state(self) -> StoreState:
        return StoreState(*self.connection.execute(_SELECT_STATE).one())

    def increment_change_counter(self) -> None:
        """Call this before changing speakers, so that galleries in memory reload those rows."""
        self.connection.execute(sa.update(state).values(change_counter=state.c.change_counter + 1))

    def load_model(self, tables: VoiceprintTables) -> Model:
        query = sa.select(models.c.file).join(state, models.c.digest == tables.model_digest)
        return self.codec.decode(Model, self.connection.execute(query).scalar_one())

    def save_model(self, tables: VoiceprintTables, model: Model | None) -> str | None:
        """Replace or remove the model of `tables`, and return the digest of its file."""
        blob = self.codec.encode(model) if model else None
        digest = hashlib.sha256(blob).hexdigest() if blob else None
        self.connection.execute(sa.update(state).values({tables.model_digest: digest}))
        new_state = self.read_state()
        other_digests = {new_state.model_digest, new_state.target_model_digest} - {digest, None}
        self.connection.execute(sa.delete(models).where(models.c.digest.not_in(other_digests)))
        if blob:
            self.connection.execute(sa.insert(models), {"digest": digest, "file": blob})
        return digest
