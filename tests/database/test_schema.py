"""The declared tables against the migrations, on SQLite and on PostgreSQL."""

from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from earmark.database import schema
from earmark.database.connection import Database


def test_migrations_build_declared_schema(store_location):
    with closing(Database(store_location)) as database, database.begin_read() as connection:
        context = MigrationContext.configure(connection)

        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION
