"""Speakers, their recordings, and the model that they were enrolled with."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    state_table = op.create_table(
        "state",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("clock", sa.BigInteger, nullable=False),
        sa.Column("model_digest", sa.Text),
    )
    op.bulk_insert(state_table, [{"id": 1, "clock": 0}])
    op.create_table(
        "model",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("file", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "speakers",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("clock", sa.BigInteger, nullable=False, index=True),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("voiceprint", sa.LargeBinary, nullable=False),
        sa.Column("supervised_voiceprint", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    speaker_key = sa.ForeignKey("speakers.id", ondelete="CASCADE")
    op.create_table(
        "recordings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("speaker_id", sa.Integer, speaker_key, nullable=False, index=True),
        sa.Column("added", sa.Text, nullable=False),
        sa.Column("supervised", sa.Boolean, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("channel", sa.Integer),
        sa.Column("llr", sa.Double),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("contour", sa.LargeBinary, nullable=False),
        sa.Column("evidence", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
