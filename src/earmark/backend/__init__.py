"""Back ends, which build voiceprints from evidence and compute raw scores.

In shapes, V counts voiceprints, T test recordings, C mixture components, F feature dimensions,
D embedding dimensions, and R or K the rank of a subspace.
"""
