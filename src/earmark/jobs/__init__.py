"""Executors, progress reporting and the disk cache for long-running work."""
