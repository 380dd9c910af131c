"""Extractors, which reduce feature frames to an embedding or to sufficient statistics."""
