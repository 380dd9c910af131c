"""Compute error rates, and format them as table cells."""

from collections.abc import Sequence

import earmark
from earmark.utils.arrays import Array


def compute_metrics(scores: Array, target_mask: Array) -> earmark.Metrics:
    return earmark.Metrics(scores[target_mask], scores[~target_mask])


def format_eer(scores: Array, target_mask: Array, decimals: int = 2) -> str:
    """Return the EER in percent."""
    return f"{100 * compute_metrics(scores, target_mask).eer:.{decimals}f}"


def format_metrics(metrics: earmark.Metrics | earmark.Point) -> str:
    """Return the EER in percent, and the unnormalized minDCF that the papers report."""
    return f"{100 * metrics.eer:.2f} / {metrics.min_dcf_unnormalized:.4f}"


def format_eer_and_min_dcf(scores: Array, target_mask: Array) -> str:
    return format_metrics(compute_metrics(scores, target_mask))


def format_error_rates(accepted_mask: Array, target_mask: Array, decimals: int = 1) -> str:
    """Return the false-accept rate, to `decimals` digits, and the false-reject rate, in percent."""
    false_accept_rate = accepted_mask[~target_mask].mean()
    false_reject_rate = 1 - accepted_mask[target_mask].mean()
    return f"{100 * false_accept_rate:.{decimals}f} / {100 * false_reject_rate:.1f}"


def format_count(flags: Sequence[bool]) -> str:
    """Return the number of true `flags` and their total, such as "3 of 40"."""
    return f"{sum(flags)} of {len(flags)}"
