"""Render tables, charts and timelines as a self-contained HTML page."""

import base64
from collections.abc import Sequence
from html import escape

from earmark.reporting.text import format_timestamp
from earmark.reporting.types import Chart, Table, Timeline
from earmark.utils.files import PathLike, write_atomically

_STYLESHEET = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
main { display: flex; flex-wrap: wrap; gap: 1.5rem 2.5rem; align-items: flex-start; }
section { max-width: 100%; overflow-x: auto; }
h2 { font-size: 1rem; margin: 0 0 .4rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #dde2e8; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
img { width: 33rem; max-width: 100%; }
.timeline { width: 100%; display: grid; grid-template-columns: fit-content(30%) 1fr;
            gap: .4rem 1rem; overflow-wrap: anywhere; }
.timeline h2 { grid-column: 1 / 3; }
.lane { position: relative; height: 1.5rem; background: #f1f3f6; }
.lane i { position: absolute; height: 100%; min-width: 1px; }
.axis { display: flex; justify-content: space-between; color: #5b6675; font-size: .85rem; }
"""


def write_report(path: PathLike, title: str, parts: Sequence[Table | Chart | Timeline]) -> None:
    """Write tables, charts and timelines to one self-contained HTML file."""
    body = "\n".join(map(_render_part, parts))
    page = (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLESHEET}</style>\n"
        f"<h1>{escape(title)}</h1><main>\n{body}\n</main></html>\n"
    )
    with write_atomically(path) as file:
        file.write(page.encode(errors="replace"))


def _render_part(part: Table | Chart | Timeline) -> str:
    if isinstance(part, Timeline):
        return _render_timeline(part)
    return _render_table(part) if isinstance(part, Table) else _render_chart(part)


def _render_timeline(timeline: Timeline) -> str:
    duration_seconds = max(
        (end for intervals in timeline.lanes.values() for _, end in intervals), default=1
    )
    rows = []
    for lane_index, (name, intervals) in enumerate(timeline.lanes.items()):
        hue = 210 + 137 * lane_index  # golden-angle steps keep the hues distinct
        bars = "".join(
            f'<i title="{format_timestamp(start)} to {format_timestamp(end)}" '
            f'style="left:{start / duration_seconds:.3%};'
            f"width:{(end - start) / duration_seconds:.3%};"
            f'background:hsl({hue} 60% 45%)"></i>'
            for start, end in intervals
        )
        rows.append(f'<span>{escape(name)}</span><div class="lane">{bars}</div>')
    ticks = "".join(
        f"<span>{format_timestamp(duration_seconds * tick_index / 4)}</span>"
        for tick_index in range(5)
    )
    return (
        f'<section class="timeline"><h2>{escape(timeline.title)}</h2>{"".join(rows)}'
        f'<span></span><div class="axis">{ticks}</div></section>'
    )


def _render_table(table: Table) -> str:
    rows = _render_row("th", table.header) + "".join(_render_row("td", row) for row in table.rows)
    return f"<section><h2>{escape(table.title)}</h2><table>{rows}</table></section>"


def _render_row(cell_tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{cell_tag}>{escape(cell)}</{cell_tag}>" for cell in cells) + "</tr>"


def _render_chart(chart: Chart) -> str:
    from earmark.reporting.plots import render_charts  # Matplotlib is slow to import

    encoded_image = base64.b64encode(render_charts([chart], "svg")).decode()
    return f'<img alt="{escape(chart.title)}" src="data:image/svg+xml;base64,{encoded_image}">'
