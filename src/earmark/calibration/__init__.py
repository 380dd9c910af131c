"""Conversion of normalized scores to log-likelihood ratios (LLRs)."""
