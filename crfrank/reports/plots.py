"""Charts as matplotlib figures, in which users' text stays text. Matplotlib loads on first use."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import cycle, product
from typing import Any, NamedTuple

from crfrank.formats.endings import PLOTS
from crfrank.reports.tables import printable, shortened
from crfrank.runtime.files import PathName, replacing

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
GREY = "#888888"
_SETTINGS: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "crfrank",
    "pdf.fonttype": 42,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}


class Chart:
    """Something that can be drawn into a file or a page."""

    title: str

    @property
    def inches(self) -> tuple[float, float]:
        return 6.0, 3.8

    def draw(self, axes: Any) -> None:
        raise NotImplementedError

    def render(self, file_format: str = "svg") -> bytes:
        from matplotlib.figure import Figure

        picture = BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
        with _drawing(file_format):
            figure = Figure(self.inches)
            axes = figure.subplots()
            axes.set_title(printable(self.title))
            self.draw(axes)
            figure.savefig(
                picture, format=file_format, dpi=150, bbox_inches="tight", metadata=undated
            )
        return picture.getvalue()

    def save(self, path: PathName) -> None:
        picture = self.render(PLOTS.by_ending(path))
        with replacing(path, binary=True) as stream:
            stream.write(picture)


@contextmanager
def _drawing(file_format: str) -> Iterator[None]:
    from matplotlib import rc_context

    with rc_context(_SETTINGS), warnings.catch_warnings():
        if file_format == "svg":  # the viewer's fonts draw the text, and they have more scripts
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield


def _legend(axes: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
    legend = axes.legend(handles, [" "] * len(names), loc="upper left", bbox_to_anchor=(1, 1))
    # Set afterwards, because matplotlib would drop a name that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(shortened(name, 50))


@dataclass(frozen=True)
class LineChart(Chart):
    title: str
    x_name: str
    y_name: str
    x: Sequence[float]
    series: Mapping[str, Sequence[float]]
    marker: str | None = "o"
    mark: tuple[float, str] | None = None  # a place on the x axis, and what to call it

    def draw(self, axes: Any) -> None:
        looks = cycle(product(("-", "--", ":"), COLOURS))
        handles = [
            axes.plot(self.x, values, dashes, color=colour, marker=self.marker, markersize=4)[0]
            for values, (dashes, colour) in zip(self.series.values(), looks, strict=False)
        ]
        names = list(self.series)
        if self.mark:
            handles.append(axes.axvline(self.mark[0], color=GREY, linestyle=":"))
            names.append(self.mark[1])
        axes.set(xlabel=self.x_name, ylabel=self.y_name)
        axes.grid()
        _legend(axes, handles, names)


@dataclass(frozen=True)
class Intervals(Chart):
    """A row per name; each series puts on it a difference from zero, with its interval."""

    title: str
    x_name: str
    names: Sequence[str]
    series: Mapping[str, Sequence[tuple[float, float | None, float | None]]]  # mean, low, high

    @property
    def inches(self) -> tuple[float, float]:
        return 6.0, 0.8 + 0.36 * len(self.names)

    def draw(self, axes: Any) -> None:
        handles = []
        for place, differences in enumerate(self.series.values()):
            means, lows, highs = zip(*differences, strict=True)
            shift = min(0.28, 0.7 / len(self.series)) * (place - (len(self.series) - 1) / 2)
            rows = [row + shift for row in range(len(self.names))]
            if None not in lows:
                axes.hlines(rows, lows, highs, color=COLOURS[place])
            handles += axes.plot(means, rows, "os"[place % 2], color=COLOURS[place], markersize=4)
        self._label_axes(axes)
        _legend(axes, handles, list(self.series))

    def _label_axes(self, axes: Any) -> None:
        axes.axvline(0, color=GREY, linewidth=1)
        axes.set_yticks(range(len(self.names)), [shortened(name, 50) for name in self.names])
        axes.set(xlabel=shortened(self.x_name, 80), ylim=(len(self.names) - 0.5, -0.5))
        axes.grid(axis="x")


@dataclass(frozen=True)
class Rates(Intervals):
    """Rates with their intervals. Series too many to tell apart become plain dots."""

    @property
    def inches(self) -> tuple[float, float]:
        lanes = len(self.series) if len(self.series) <= len(COLOURS) else 1
        return 6.0, 0.8 + (0.22 + 0.09 * lanes) * len(self.names)

    def draw(self, axes: Any) -> None:
        if len(self.series) <= len(COLOURS):
            super().draw(axes)
            axes.set_xlabel(f"{self.x_name}, with 95% intervals")
        else:
            dots = [(r[0], row) for rates in self.series.values() for row, r in enumerate(rates)]
            axes.scatter(*zip(*dots, strict=True), 16, COLOURS[0], alpha=0.45, linewidths=0)
            self._label_axes(axes)
            axes.set_xlabel(f"{self.x_name}, with a dot for each of {len(self.series):,} groups")


@dataclass(frozen=True)
class Ratios(Intervals):
    """Ratios on a logarithmic axis. Zero and infinity run off its ends."""

    @property
    def inches(self) -> tuple[float, float]:
        return 6.0, 0.8 + (0.22 + 0.09 * len(self.series)) * len(self.names)

    def draw(self, axes: Any) -> None:
        values = [v for own in self.series.values() for ratio in own for v in ratio if v]
        reach = min(max((max(v, 1 / v) for v in values if v < math.inf), default=1) * 1.1, 20.0)

        def clipped(value: float | None) -> float:
            return min(max(value or 0.0, 0.5 / reach), 2 * reach)

        series: Any = {
            name: [tuple(map(clipped, r)) for r in own] for name, own in self.series.items()
        }
        Intervals.draw(replace(self, series=series), axes)
        axes.set(xscale="log", xlim=(1 / reach, reach))
        axes.axvline(1, color=GREY, linewidth=1)
        steps = (2, 5, 10) if reach > 3 else (1.25, 1.5, 2) if reach > 1.4 else (1.05, 1.1, 1.2)
        ticks = [1, *(tick for step in steps if step < reach for tick in (1 / step, step))]
        axes.set_xticks(ticks, [f"{tick:.3g}" if tick > 1 else f"{tick:.2g}" for tick in ticks])
        axes.set_xticks([], minor=True)


class Trend(NamedTuple):
    x: Sequence[float]
    rates: Sequence[Sequence[float]]  # each with its low and its high
    fitted: Sequence[tuple[float, float]]  # the points of a curve, if there is one


@dataclass(frozen=True)
class Trends(Chart):
    """Rates along a number, in panels that each have their own scale."""

    title: str
    x_name: str
    y_name: str
    panels: Mapping[str, Mapping[str, Trend]]  # all have the same series

    @property
    def inches(self) -> tuple[float, float]:
        return 8.0, 0.8 + 2.3 * math.ceil(len(self.panels) / 2)

    def draw(self, axes: Any) -> None:
        figure, columns = axes.figure, min(len(self.panels), 2)
        axes.remove()
        figure.set_layout_engine("constrained")
        figure.suptitle(printable(self.title))
        figure.supxlabel(shortened(self.x_name, 80), fontsize="medium")
        figure.supylabel(f"{self.y_name}, with 95% intervals", fontsize="medium")
        for place, (name, series) in enumerate(self.panels.items(), 1):
            panel = figure.add_subplot(math.ceil(len(self.panels) / columns), columns, place)
            handles = []
            for (x, rates, fitted), colour in zip(series.values(), COLOURS, strict=False):
                means, lows, highs = zip(*rates, strict=True)
                panel.vlines(x, lows, highs, color=colour, alpha=0.35)
                panel.plot([at for at, _ in fitted], [rate for _, rate in fitted], color=colour)
                handles += panel.plot(x, means, "o", color=colour, markersize=3)
            # One wide interval must not flatten the rest.
            top = 2 * max(rate[0] for own in series.values() for rate in own.rates)
            panel.set_ylim(0, min(top or math.inf, panel.get_ylim()[1]))
            panel.set_title(shortened(name, 44), fontsize="medium")
            panel.locator_params(axis="x", integer=True, nbins=5)
            panel.ticklabel_format(useOffset=False)
            panel.grid()
            if place == columns and len(series) > 1:
                _legend(panel, handles, list(series))


@dataclass(frozen=True)
class Reliability(Chart):
    title: str
    bins: Sequence[tuple[int, float, float]]  # rows, mean probability, accuracy

    @property
    def inches(self) -> tuple[float, float]:
        return 4.2, 4.2

    def draw(self, axes: Any) -> None:
        rows, claimed, accuracy = zip(*self.bins, strict=True)
        axes.plot([0, 1], [0, 1], ":", color=GREY)
        axes.plot(claimed, accuracy, color=COLOURS[0], linewidth=1)
        areas = [8 + 200 * count / max(rows) for count in rows]
        axes.scatter(claimed, accuracy, areas, color=COLOURS[0], clip_on=False, zorder=3)
        axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", ylabel="share that is right")
        axes.set_xlabel("probability of the prediction (area: rows)")
        axes.grid()
