"""SQL for SQLite and PostgreSQL: the schema, connections, and one repository for each table."""
