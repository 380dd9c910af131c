"""Tables and charts as plain data, which can be built without importing a plotting library."""

from dataclasses import dataclass
from typing import Literal

from earmark.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Series:
    """One curve or scatter plot in a `Chart`."""

    label: str
    x: Array
    y: Array
    spread: Array | None = None  # half the height of each error bar
    style: Literal["solid", "dashed", "points", "steps"] = "solid"
    colour: int | None = None  # index into the color cycle; by default the series' own index


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure, for `save_charts` and `write_report`."""

    title: str
    x_label: str
    y_label: str
    series: list[Series]
    probit: bool = False  # both axes are error rates on a probit scale, as in a DET plot


@dataclass(frozen=True)
class Timeline:
    """Time intervals in named lanes, for `write_report`."""

    title: str
    lanes: dict[str, list[tuple[float, float]]]  # (start, end) in seconds


@dataclass(frozen=True)
class Table:
    """Rows of text under a title, for `write_report`. The header may be empty."""

    title: str
    header: list[str]
    rows: list[list[str]]
