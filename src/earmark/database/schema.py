"""The current tables. A change needs a new migration; `key=` names a column in Python only."""

from dataclasses import dataclass

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    bindparam,
    select,
)

REVISION = "4"
metadata = MetaData()

# One row. Writers lock it, and increment its change counter whenever speakers change.
state = Table(
    "state",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("clock", BigInteger, key="change_counter", nullable=False),
    Column("model_digest", Text),
    Column("next_digest", Text, key="target_model_digest"),  # set during a model migration
)

models = Table(
    "model",
    metadata,
    Column("digest", Text, primary_key=True),  # SHA-256 of `file`
    Column("file", LargeBinary, nullable=False),
)


@dataclass(frozen=True, eq=False)
class VoiceprintTables:
    """The tables that hold one model's voiceprints, and the state column that names the model."""

    speakers: Table
    recordings: Table
    model_digest: Column[str]


def _define_voiceprint_tables(prefix: str, model_digest: Column[str]) -> VoiceprintTables:
    speakers = Table(
        f"{prefix}speakers",
        metadata,
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        # The store's counter when this row last changed.
        Column("clock", BigInteger, key="change_counter", nullable=False),
        Column("seconds", Double, nullable=False),
        Column("voiceprint", LargeBinary, nullable=False),
        Column("supervised_voiceprint", LargeBinary),  # null unless `voiceprint` is adapted
        Column("lot", BigInteger, key="name_hash", nullable=False, server_default="0"),
        Column("group", Text, index=True),
        Column("metadata", Text),  # JSON
        Column("expires", Text),  # ISO 8601, UTC
        Index(f"ix_{prefix}speakers_clock", "change_counter"),
        Index(f"ix_{prefix}speakers_lot", "name_hash"),
        sqlite_autoincrement=True,
    )
    recordings = Table(
        f"{prefix}recordings",
        metadata,
        Column("id", Integer, primary_key=True),
        Column(
            "speaker_id", ForeignKey(speakers.c.id, ondelete="CASCADE"), nullable=False, index=True
        ),
        Column("added", Text, key="added_at", nullable=False),  # ISO 8601, UTC
        Column("supervised", Boolean, key="is_supervised", nullable=False),
        Column("origin", Text, nullable=False),
        Column("channel", Integer),
        Column("llr", Double),  # the score on the voiceprint before this recording was added
        Column("seconds", Double, nullable=False),
        Column("contour", LargeBinary, key="fingerprint", nullable=False),
        Column("evidence", LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    return VoiceprintTables(speakers, recordings, model_digest)


ACTIVE_TABLES = _define_voiceprint_tables("", state.c.model_digest)
TARGET_TABLES = _define_voiceprint_tables("next_", state.c.target_model_digest)
speakers = ACTIVE_TABLES.speakers
recordings = ACTIVE_TABLES.recordings
# The id of the speaker whose name is bound to the parameter `speaker_name`, or NULL.
SPEAKER_ID = (
    select(speakers.c.id).where(speakers.c.name == bindparam("speaker_name")).scalar_subquery()
)

api_keys = Table(
    "keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),  # SHA-256 of the secret
    Column("verify_only", Boolean, nullable=False),
)

# Events hold no name of their own, so deleting a speaker anonymizes them.
audit_events = Table(
    "audit",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("time", Double, nullable=False),  # Unix time
    Column("key", Text, key="actor", nullable=False),
    Column("action", Text, nullable=False),
    Column("speaker_id", ForeignKey("speakers.id", ondelete="SET NULL"), index=True),
    Column("outcome", Text, nullable=False),
    Column("llr", Double),
    Column("reference", Text),
)

# Keyed by name hash and not by speaker, so that rate limiting does not reveal which names exist.
rejections = Table(
    "rejections",
    metadata,
    Column("lot", BigInteger, key="name_hash", nullable=False),
    Column("key", Text, key="actor", nullable=False),
    Column("time", Double, nullable=False, index=True),
    Index("ix_rejections_lot", "name_hash"),
)

# Responses to requests with an idempotency key. A row outlives its speaker, so that a late retry
# is still recognized.
cached_responses = Table(
    "answers",
    metadata,
    Column("token", Text, key="key_digest", primary_key=True),
    Column("speaker_id", ForeignKey("speakers.id", ondelete="SET NULL"), index=True),
    Column("time", Double, nullable=False, index=True),
    Column("request", Text, key="request_digest", nullable=False),
    Column("answer", Text, key="response", nullable=False),  # JSON
)

# The status of live calls that have an id, readable by every service process.
calls = Table(
    "calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key", Text, key="actor", nullable=False),
    Column("speaker_id", ForeignKey("speakers.id", ondelete="CASCADE"), index=True),
    Column("expires", Double, nullable=False, index=True),  # Unix time
    Column("state", Text, nullable=False),  # JSON, without names
)
