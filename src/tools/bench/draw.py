"""Draws a chart. Only this file needs matplotlib."""

import io
import itertools
import textwrap
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.figure import Figure

from .charts import Chart
from .common import size_text
from .results import Ceiling

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
MARKERS = "osD^vPX"
# A stack looks the same in every chart.
STACKS = ["skiff", "openmpi", "mpich", "mvapich", "rc_verbs", "skiff-no-ring", "skiff-mcast"]
STACKS += ["skiff-hybrid"]
AXES = {
    "us": "Time (µs), lower is better",
    "MB/s": "Bandwidth (MB/s), higher is better",
    "msg/s": "Million messages a second, higher is better",
}
CEILING = {"linestyle": "--", "color": "#666666"}
STYLE = {
    "text.parse_math": False,  # labels and commands are the user's text
    "text.usetex": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "svg.fonttype": "none",
}


def picture(chart: Chart, kind: str) -> bytes:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9, 5))
        axes = figure.add_subplot()
        if len({size for curve in chart.curves for size in curve.samples}) == 1:
            _bars(axes, chart)
        else:
            _lines(axes, chart)

        notices = _wrap(chart.notices, 110)
        axes.set_title(chart.title, loc="left", weight="bold", pad=10 + 14 * len(notices))
        place = {"xycoords": "axes fraction", "textcoords": "offset points"}
        axes.annotate("\n".join(notices), (0, 1), (0, 8), va="bottom", color="#a02020", **place)
        commands = "\n".join(_wrap(chart.commands, 130))
        axes.annotate(commands, (0, 0), (0, -46), va="top", size=8, color="#555555", **place)

        content = io.BytesIO()
        figure.savefig(content, format=kind, dpi=130, bbox_inches="tight", pad_inches=0.2)
        return content.getvalue()


def _wrap(lines: list[str], width: int) -> list[str]:
    return [
        part
        for line in dict.fromkeys(lines)
        for part in textwrap.wrap(line, width, subsequent_indent="    ", break_on_hyphens=False)
    ]


def _looks(chart: Chart) -> list[int]:
    taken = {STACKS.index(curve.label) for curve in chart.curves if curve.label in STACKS}
    free = (index for index in itertools.count() if index not in taken)
    return [STACKS.index(c.label) if c.label in STACKS else next(free) for c in chart.curves]


def _scale(chart: Chart) -> float:
    return 1e-6 if chart.unit == "msg/s" else 1


def _number(value: float, _position: object = None) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _limit(chart: Chart, ceiling: Ceiling, size: int) -> float:
    """The best figure that the link's bandwidth allows at a size."""
    doubled = chart.name.endswith(("_bibw", "_vector"))  # both ways, and half of the buffer
    rate = ceiling.mb_s * (2 if doubled else 1)
    return {"us": size / rate, "MB/s": rate, "msg/s": rate * 1e6 / size}[chart.unit]


def _ceiling_label(chart: Chart, ceiling: Ceiling) -> str:
    link = f" ({ceiling.link})" if ceiling.link else ""
    both = " each way" if chart.name.endswith("_bibw") else ""
    return f"Link's ceiling, {ceiling.mb_s:,.0f} MB/s{both}{link}"


def _legend(axes: Any, labels: dict[Any, str]) -> None:
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    legend = axes.legend(list(labels), ["?"] * len(labels), **place)
    # Afterwards, since matplotlib would drop a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels.values(), strict=True):
        text.set_text(textwrap.fill(label, 48))


def _lines(axes: Any, chart: Chart) -> None:
    sizes = sorted({size for curve in chart.curves for size in curve.samples})
    zero = next(size for size in sizes if size) / 2  # where 0 B stands on a logarithmic axis
    labels = {}
    for curve, look in zip(chart.curves, _looks(chart), strict=True):
        medians, colour = curve.medians(), COLOURS[look % len(COLOURS)]
        places = [size or zero for size in medians]
        low, high = ([end(curve.samples[s]) * _scale(chart) for s in medians] for end in (min, max))
        axes.fill_between(places, low, high, color=colour, alpha=0.13, linewidth=0)
        (line,) = axes.plot(
            places,
            [value * _scale(chart) for value in medians.values()],
            color=colour,
            marker=MARKERS[look % len(MARKERS)],
            markersize=4,
            linewidth=2.4 if curve.label == "skiff" else 1.4,
            zorder=3 if curve.label == "skiff" else 2,
        )
        labels[line] = curve.label

    axes.set_xscale("log", base=2)
    if chart.unit == "us" and any(max(curve.medians().values()) for curve in chart.curves):
        axes.set_yscale("log")
        span = axes.get_ylim()[1] / axes.get_ylim()[0]
        steps = ticker.LogLocator(subs=(1,) if span > 1e3 else (1, 2, 5))
        axes.yaxis.set_major_locator(steps if span > 10 else ticker.AutoLocator())
    measured = axes.get_ylim()
    for ceiling in dict.fromkeys(chart.ceilings):
        limits = {size: _limit(chart, ceiling, size) * _scale(chart) for size in sizes if size}
        (line,) = axes.plot(list(limits), list(limits.values()), **CEILING)
        labels[line] = _ceiling_label(chart, ceiling)
        below, above = max(limits.values()) < measured[0], min(limits.values()) > measured[1]
        if chart.unit != "MB/s" and (below or above):
            labels[line] += ", out of view"
    if chart.unit != "MB/s":  # or the ceiling, far from small messages, would flatten the curves
        axes.set_ylim(measured)
    if chart.unit != "us":
        axes.set_ylim(bottom=0)

    powers = [1 << n for n in range(sizes[-1].bit_length()) if 1 << n > zero]
    ticks = powers[:: 1 + len(powers) // 13] if len(powers) > 2 else [s for s in sizes if s]
    ticks = [0, *ticks] if sizes[0] == 0 else ticks
    axes.set_xticks([size or zero for size in ticks], [size_text(size) for size in ticks], size=9)
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(ticker.FuncFormatter(_number))
    axes.set(xlabel="Message size", ylabel=AXES[chart.unit])
    axes.grid()
    _legend(axes, labels)


def _bars(axes: Any, chart: Chart) -> None:
    (size,) = chart.curves[0].samples
    labels = {}
    for place, (curve, look) in enumerate(zip(chart.curves, _looks(chart), strict=True)):
        median = curve.medians()[size] * _scale(chart)
        low, high = (end(curve.samples[size]) * _scale(chart) for end in (min, max))
        axes.barh(place, median, 0.6, color=COLOURS[look % len(COLOURS)])
        axes.hlines(place, low, high, color="#333333")
        axes.annotate(
            _number(median), (high, place), (6, 0), textcoords="offset points", va="center"
        )
    for ceiling in dict.fromkeys(chart.ceilings if chart.unit == "MB/s" else []):
        labels[axes.axvline(_limit(chart, ceiling, 1), **CEILING)] = _ceiling_label(chart, ceiling)

    axes.figure.set_figheight(1 + 0.55 * len(chart.curves))
    axes.set_yticks(range(len(chart.curves)), [curve.label for curve in chart.curves])
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter(ticker.FuncFormatter(_number))
    axes.set_xlabel(f"{AXES[chart.unit]}; messages of {size_text(size)}")
    axes.grid(axis="x")
    _legend(axes, labels)
