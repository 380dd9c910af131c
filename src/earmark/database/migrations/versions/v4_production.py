"""Groups, metadata and expiry; live calls; audit references; the tables of a model migration."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("speakers", sa.Column("group", sa.Text))
    op.create_index("ix_speakers_group", "speakers", ["group"])
    op.add_column("speakers", sa.Column("metadata", sa.Text))
    op.add_column("speakers", sa.Column("expires", sa.Text))
    op.add_column("audit", sa.Column("reference", sa.Text))
    op.add_column("state", sa.Column("next_digest", sa.Text))
    op.create_table(
        "next_speakers",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("clock", sa.BigInteger, nullable=False, index=True),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("voiceprint", sa.LargeBinary, nullable=False),
        sa.Column("supervised_voiceprint", sa.LargeBinary),
        sa.Column("lot", sa.BigInteger, nullable=False, server_default="0", index=True),
        sa.Column("group", sa.Text, index=True),
        sa.Column("metadata", sa.Text),
        sa.Column("expires", sa.Text),
        sqlite_autoincrement=True,
    )
    next_speaker_key = sa.ForeignKey("next_speakers.id", ondelete="CASCADE")
    op.create_table(
        "next_recordings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("speaker_id", sa.Integer, next_speaker_key, nullable=False, index=True),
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
    speaker_key = sa.ForeignKey("speakers.id", ondelete="CASCADE")
    op.create_table(
        "calls",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("speaker_id", sa.Integer, speaker_key, index=True),
        sa.Column("expires", sa.Double, nullable=False, index=True),
        sa.Column("state", sa.Text, nullable=False),
    )
