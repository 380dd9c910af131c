"""The service's tables: API keys, the audit trail, rejections and cached responses."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def _create_speaker_column(on_delete: str) -> sa.Column[int]:
    foreign_key = sa.ForeignKey("speakers.id", ondelete=on_delete)
    return sa.Column(
        "speaker_id", sa.Integer, foreign_key, nullable=on_delete == "SET NULL", index=True
    )


def upgrade() -> None:
    op.create_table(
        "keys",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("verify_only", sa.Boolean, nullable=False),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        _create_speaker_column("SET NULL"),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("llr", sa.Double),
    )
    op.create_table(
        "rejections",
        _create_speaker_column("CASCADE"),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
    )
    op.create_table(
        "answers",
        sa.Column("token", sa.Text, primary_key=True),
        _create_speaker_column("CASCADE"),
        sa.Column("time", sa.Double, nullable=False, index=True),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("answer", sa.Text, nullable=False),
    )
