"""The operations that change or inspect a store's speakers."""
