"""General-purpose helpers that have no knowledge of speech."""
