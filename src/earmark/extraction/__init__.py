"""Cached extraction of features and evidence from a corpus, with data augmentation."""
