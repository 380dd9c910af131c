"""The speaker store: snapshots and transactions over the database, with its model and scorer."""
