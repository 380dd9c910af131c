"""Frame-level features: filter bank energies, pitch, cepstra, deltas and feature warping."""
