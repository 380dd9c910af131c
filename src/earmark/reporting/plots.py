"""Render charts with Matplotlib, without using the global state of `pyplot`."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from earmark.errors import UsageError
from earmark.reporting.types import Chart
from earmark.utils.arrays import Array
from earmark.utils.files import PathLike, write_atomically

_DET_TICK_PERCENTAGES = np.array([0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60])
_LINE_STYLES: dict[str, dict[str, Any]] = {
    "solid": {},
    "dashed": {"linestyle": "--"},
    "points": {"linestyle": "none", "marker": ".", "alpha": 0.4},
    "steps": {"drawstyle": "steps-mid"},
}


def render_charts(charts: Sequence[Chart], image_format: str) -> bytes:
    """Return the content of an image file that shows `charts` in one row."""
    # Labels can contain file names, in which $ must not start math mode.
    with mpl.rc_context({"text.parse_math": False, "svg.hashsalt": "earmark", "font.size": 9}):
        figure = Figure((5.2 * len(charts), 4), layout="constrained")
        for position, chart in enumerate(charts, 1):
            _draw_chart(chart, figure.add_subplot(1, len(charts), position))
        image = io.BytesIO()
        metadata = {"Date": None} if image_format == "svg" else None  # for reproducible output
        figure.savefig(image, format=image_format, dpi=110, metadata=metadata)
    return image.getvalue()


def save_charts(path: PathLike, *charts: Chart) -> None:
    """Write `charts`, in one row, to a `.png`, `.svg` or `.pdf` file."""
    image_format = Path(path).suffix[1:].lower()
    if image_format not in ("png", "svg", "pdf"):
        raise UsageError(
            f"{path}: unsupported image format {image_format!r}; expected .png, .svg or .pdf"
        )
    with write_atomically(path) as file:
        file.write(render_charts(charts, image_format))


def _compute_probit(rates: Array) -> Array:
    return ndtri(np.clip(rates, 1e-7, 1 - 1e-7))


def _draw_chart(chart: Chart, axes: Axes) -> None:
    transform = _compute_probit if chart.probit else np.asarray
    legend_entries = []
    for series_index, series in enumerate(chart.series):
        handle = axes.errorbar(
            transform(series.x),
            transform(series.y),
            series.spread,
            color=f"C{series_index if series.colour is None else series.colour}",
            elinewidth=0.7,
            **_LINE_STYLES[series.style],
        )
        if series.label:
            legend_entries.append((handle, series.label))
    if chart.probit:
        ticks = ndtri(_DET_TICK_PERCENTAGES / 100)
        labels = [f"{percentage:g}" for percentage in _DET_TICK_PERCENTAGES]
        axes.set(xticks=ticks, xticklabels=labels, yticks=ticks, yticklabels=labels)
        axes.set(xlim=ticks[[0, -1]], ylim=(ticks[1], ndtri(0.8)))
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if len(legend_entries) > 1 or chart.probit:
        axes.legend(*zip(*legend_entries, strict=True), frameon=False)
