"""The figures, each as a data URL. They use neither pyplot nor the caller's style."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .. import diagnostics
from ._results import Array

POSTERIOR, PRIOR, DATA = "#2563a8", "#b9bec6", "#c2410c"
MOST_CHAINS = 8
MOST_POINTS = 1500

_STYLE = {
    "text.parse_math": False,  # users' names stay text
    "svg.fonttype": "none",  # the browser's fonts cover every script
    "svg.hashsalt": "fdnnuq",
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#6b7280",
    "axes.formatter.limits": (-3, 5),
    "legend.frameon": False,
    "lines.linewidth": 1,
    "savefig.dpi": 144,
}


@contextmanager
def style() -> Iterator[None]:
    """Hold the settings under which every figure here is drawn."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Attempting to set identical")
        with np.errstate(all="ignore"):
            yield


def _url(figure: Figure) -> str:
    image = io.BytesIO()
    blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.savefig(image, format="svg", metadata=blank)
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _every(count: int) -> slice:
    return slice(None, None, -(-count // MOST_POINTS))


def _short(label: str) -> str:
    return label if len(label) <= 18 else f"{label[:10]}…{label[-7:]}"


def _span(values: Array) -> tuple[float, float]:
    """The range of the values, less any far tail."""
    low, high = np.quantile(values, [0.05, 0.95])
    reach = 0.6 * (high - low) or 0.01 * abs(low) or 1
    if low == high:
        return low - reach, high + reach
    return max(values.min(), low - reach), min(values.max(), high + reach)


def _histogram(axes: Any, values: Array, edges: Array, colour: str, alpha: float = 1) -> None:
    counts = np.histogram(values, edges)[0]
    axes.stairs(counts / max(counts.max(), 1), edges, fill=True, color=colour, alpha=alpha)


def _overlay(axes: Any, values: Array, prior: Array) -> tuple[float, float]:
    """Draw the posterior over the prior, by decades if the prior is that skewed."""
    median, high = np.quantile(prior, [0.5, 0.95])
    in_decades = min(prior.min(), values.min()) > 0 and high > 10 * median
    if in_decades:
        values, prior = np.log10(values), np.log10(prior)
    ends = (*_span(values), *_span(prior))
    span = min(ends), max(ends)
    _histogram(axes, prior, np.linspace(*span, 21), PRIOR)
    _histogram(axes, values, np.linspace(*span, 49), POSTERIOR, 0.75)
    axes.set_xlabel("log10" if in_decades else "", labelpad=0, loc="left")
    return span


def marginals(draws: Array, prior: Array | None) -> Iterator[str]:
    """For each parameter: the posterior close up, and beside it on the prior's scale."""
    figure = Figure(figsize=(4.2, 1.25))
    figure.subplots_adjust(left=0.05, right=0.95, bottom=0.29, top=0.98, wspace=0.22)
    panels = figure.subplots(1, 1 if prior is None else 2, squeeze=False)[0]
    for axes in panels:
        axes.set(ylim=(0, 1.02), yticks=[])
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    for j in range(draws.shape[2]):
        values = draws[:, :, j].ravel()
        spans = [_span(values)]
        _histogram(panels[0], values, np.linspace(*spans[0], 33), POSTERIOR)
        if prior is not None:
            spans.append(_overlay(panels[1], values, prior[:, j]))
        for axes, span in zip(panels, spans, strict=True):
            axes.set_xlim(span)
        yield _url(figure)
        for axes in panels:
            for patch in list(axes.patches):
                patch.remove()


def correlation(draws: Array) -> Array:
    """The parameters' correlation matrix, with 0 for one that is constant."""
    pooled = np.concatenate(draws)
    scaled = pooled / np.maximum(np.abs(pooled).max(axis=0), np.finfo(float).tiny)
    return np.asarray(np.nan_to_num(np.corrcoef(scaled, rowvar=False)))


def pairs(draws: Array, labels: Sequence[str]) -> str:
    """A scatter plot of each pair of parameters."""
    pooled = np.concatenate(draws)
    pooled = pooled[_every(len(pooled))]
    side = len(labels) - 1
    dot = 5 if side < 3 or len(pooled) < 400 else 3
    size = max(4, 1.5 * side + 0.8)
    figure = Figure(figsize=(size, 0.85 * size), layout="constrained")
    grid = figure.add_gridspec(side, side)
    for row in range(1, side + 1):
        for column in range(row):
            axes = figure.add_subplot(grid[row - 1, column])
            x, y = pooled[:, column], pooled[:, row]
            axes.plot(x, y, ".", ms=dot, mew=0, color=POSTERIOR, alpha=0.5, rasterized=True)
            axes.set(xlim=_span(x), ylim=_span(y))
            axes.locator_params(nbins=3)
            axes.tick_params(labelbottom=row == side, labelleft=column == 0)
            axes.set_xlabel(_short(labels[column]) if row == side else "")
            axes.set_ylabel(_short(labels[row]) if column == 0 else "")
    return _url(figure)


def heat_map(matrix: Array, labels: Sequence[str]) -> str:
    """The correlation matrix in colour."""
    figure = Figure(figsize=(6.5, 5.6), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(matrix, vmin=-1, vmax=1, cmap="RdBu_r", interpolation="nearest")
    ticks = range(0, len(labels), -(-len(labels) // 25))
    names = [_short(labels[j]) for j in ticks]
    axes.set_xticks(ticks, names, rotation=90)
    axes.set_yticks(ticks, names)
    figure.colorbar(image, shrink=0.7, label="correlation")
    return _url(figure)


def _strip() -> tuple[Figure, Any]:
    figure = Figure(figsize=(4.2, 1.6))
    figure.subplots_adjust(left=0.16, right=0.96, bottom=0.25, top=0.9)
    return figure, figure.subplots()


def trace(chains: Array) -> str:
    """One parameter's path in each chain."""
    figure, axes = _strip()
    shown = _every(chains.shape[1])
    steps = np.arange(chains.shape[1])[shown]
    axes.plot(steps, chains[:MOST_CHAINS, shown].T, lw=0.5, alpha=0.7, rasterized=True)
    axes.set_xlabel("draw", labelpad=1)
    axes.margins(x=0)
    return _url(figure)


def autocorrelation(chains: Array, effective: float) -> str:
    """One parameter's autocorrelation in each chain, out to a few times its decay."""
    figure, axes = _strip()
    lags = int(min(max(20, 4 * chains.size / max(effective, 1)), chains.shape[1] // 2 + 1))
    shown = _every(lags)
    for chain in chains[:MOST_CHAINS]:
        values = diagnostics.autocorrelation(chain[None], lags)[0]
        axes.plot(np.arange(lags)[shown], values[shown], alpha=0.8)
    axes.axhline(0, color=PRIOR, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set_xlabel("lag", labelpad=1)
    axes.set_ylim(top=1.05)
    axes.margins(x=0)
    return _url(figure)


def fit(simulated: Array, data: Array | None, names: Sequence[str] | None) -> str:
    """Each output's median and 90% interval, with the data and their scaled residuals."""
    index = np.arange(simulated.shape[1])
    if data is not None and np.isfinite(data).any():
        index = index[np.isfinite(data)]
    index = index[_every(len(index))]
    low, median, high = np.quantile(simulated[:, index], [0.05, 0.5, 0.95], axis=0)
    few = len(index) <= 100
    figure = Figure(figsize=(9.5, 2.8 if data is None else 4.4), layout="constrained")
    panels = figure.subplots(1 if data is None else 2, sharex=True, squeeze=False)[:, 0]
    bar = {"color": POSTERIOR, "alpha": 0.35, "lw": 4 if few else 1, "rasterized": not few}
    dot = {"ls": "", "marker": "o", "ms": 4 if few else 1.8, "mew": 0, "rasterized": not few}
    panels[0].vlines(index, low, high, label="90% interval", **bar)
    panels[0].plot(index, median, color=POSTERIOR, label="median", **dot)
    if data is not None:
        panels[0].plot(index, data[index], color=DATA, label="data", **dot)
        residual = (data[index] - median) / simulated[:, index].std(axis=0)
        panels[1].axhspan(-2, 2, color=PRIOR, alpha=0.3, lw=0)
        panels[1].plot(index, residual, color=DATA, **dot)
        panels[1].set_ylabel("(data − median) / sd")
    figure.legend(loc="outside upper right", ncols=3)
    panels[-1].set_xlabel("output")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if names and len(index) <= 30:
        panels[-1].set_xticks(
            index, [_short(names[i]) for i in index.tolist()], rotation=45, ha="right"
        )
    return _url(figure)
