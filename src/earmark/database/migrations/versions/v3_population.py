"""Name hashes, by which a population is sampled and rejections are counted.

Cached responses outlive their speakers from this revision on.
"""

import hashlib
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("speakers", sa.Column("lot", sa.BigInteger, nullable=False, server_default="0"))
    connection = op.get_bind()
    speakers = connection.execute(sa.text("SELECT id, name FROM speakers"))
    if rows := [{"id": speaker_id, "lot": _hash_name(name)} for speaker_id, name in speakers]:
        connection.execute(sa.text("UPDATE speakers SET lot = :lot WHERE id = :id"), rows)
    op.create_index("ix_speakers_lot", "speakers", ["lot"])
    _rebuild_table(
        "rejections",
        'SELECT lot, "key", "time" FROM rejections JOIN speakers ON speakers.id = speaker_id',
        sa.Column("lot", sa.BigInteger, nullable=False, index=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False, index=True),
    )
    speaker_key = sa.ForeignKey("speakers.id", ondelete="SET NULL")
    _rebuild_table(
        "answers",
        "SELECT * FROM answers",
        sa.Column("token", sa.Text, primary_key=True),
        sa.Column("speaker_id", sa.Integer, speaker_key, index=True),
        sa.Column("time", sa.Double, nullable=False, index=True),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("answer", sa.Text, nullable=False),
    )


def _hash_name(name: str) -> int:
    """A copy of `utils.hashing.hash_name`, since a migration must not change with the code."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:7])


def _rebuild_table(table_name: str, query: str, *columns: sa.Column[Any]) -> None:
    """SQLite cannot alter a column. Both tables hold at most a day's rows, which fit in memory."""
    rows = [dict(row) for row in op.get_bind().execute(sa.text(query)).mappings()]
    op.drop_table(table_name)
    op.bulk_insert(op.create_table(table_name, *columns), rows)
