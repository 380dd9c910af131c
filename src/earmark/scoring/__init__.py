"""Batch scoring, score normalization and adaptation policies, for any back end.

In shapes, V counts voiceprints and T test recordings.
"""
