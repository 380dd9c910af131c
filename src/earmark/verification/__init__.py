"""Read-only decisions on a store snapshot: verify, identify, name voices, compare."""
