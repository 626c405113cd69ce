"""What goes on the page, and how much of it."""

import math
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from . import _plots
from ._results import Results

APPROXIMATE = 1 << 16
RHAT_LIMIT = 1.01

MOST_MARGINALS = 120
MOST_PAIRED = 6
MOST_CORRELATED = 1000  # the matrix grows as their square, and a figure shows no more
MOST_TRACES = 12
MOST_PREDICTIONS = 200


def beside(value: float, spread: float) -> str:
    """Write a value down to the third figure of `spread`."""
    if not (value and math.isfinite(value) and 0 < spread < math.inf):
        return f"{value:g}"
    last, first = math.floor(math.log10(spread)) - 2, math.floor(math.log10(abs(value)))
    if -12 <= last <= 2 and first < 12 and max(abs(value), spread) >= 1e-5:
        return f"{value:.{max(-last, 0)}f}"
    return f"{value:.{min(max(first - last, 1), 16)}e}"


def _row(results: Results, j: int) -> dict[str, Any]:
    own = {key: float(column[j]) for key, column in results.summary.items()}
    spread = min(own["q95"] - own["q05"] or math.inf, own["sd"])
    cells = [beside(own[key], spread) for key in ("mean", "sd", "q05", "q50", "q95")]
    cells.append(beside(own["mcse_mean"], 10 * own["mcse_mean"]))
    cells += [f"{own[key] // 1:,.0f}" for key in ("ess_bulk", "ess_tail")]
    cells.append(f"{own['rhat']:.3f}" if own["rhat"] < 1000 else f"{own['rhat']:.3g}")
    fault = "stuck" if own["stuck_chain"] >= 0 else "not mixed" if own["rhat"] >= RHAT_LIMIT else ""
    remark = fault or ("no effect" if own["no_effect"] else "")
    return {"label": results.labels[j], "cells": cells, "remark": remark, "fault": bool(fault)}


def _worst(results: Results, most: int) -> list[int]:
    """The parameters that mixed worst, in their own order: unmixed ones, then by ESS."""
    order = np.lexsort((results.summary["ess_bulk"], results.summary["rhat"] < RHAT_LIMIT))
    return sorted(order[:most].tolist())


def _marginals(results: Results) -> list[tuple[str, str]]:
    shown = _worst(results, MOST_MARGINALS)
    prior = None if results.prior is None else results.prior[:, shown]
    images = _plots.marginals(results.draws[:, :, shown], prior)
    return list(zip((results.labels[j] for j in shown), images, strict=True))


def _pairs(results: Results) -> dict[str, Any] | None:
    among = _worst(results, MOST_CORRELATED)
    labels, draws = [results.labels[j] for j in among], results.draws[:, :, among]
    if len(labels) < 2:
        return None
    matrix = _plots.correlation(draws)
    strongest = np.abs(matrix - np.diag(matrix.diagonal())).max(axis=0)
    shown = sorted(np.argsort(-strongest, kind="stable")[:MOST_PAIRED].tolist())
    return {
        "count": len(shown),
        "among": len(labels),
        "scatter": _plots.pairs(draws[:, :, shown], [labels[j] for j in shown]),
        "heat_map": _plots.heat_map(matrix, labels) if len(shown) < len(labels) else None,
    }


def _fit(results: Results) -> dict[str, Any] | None:
    simulated, data = results.simulated, results.data
    if simulated is None:
        return None
    section: dict[str, Any] = {"image": _plots.fit(simulated, data, results.output_names)}
    if data is not None and results.has_noise:
        fitted = np.isfinite(data)
        low, high = np.quantile(simulated[:, fitted], [0.05, 0.95], axis=0)
        section["inside"] = int(np.sum((low <= data[fitted]) & (data[fitted] <= high)))
        section["fitted"] = int(fitted.sum())
    return section


def _predictions(results: Results) -> list[dict[str, Any]]:
    if results.predicted is None:
        return []
    rows = []
    for index, values in zip(
        results.predicted_index[:MOST_PREDICTIONS], results.predicted.T, strict=False
    ):
        numbers = [values.mean(), values.std(), *np.quantile(values, [0.05, 0.5, 0.95])]
        label = results.output_names[index] if results.output_names else f"y[{index}]"
        rows.append({"label": label, "cells": [beside(x, numbers[1]) for x in numbers]})
    return rows


def _stages(stats: dict[str, float]) -> dict[str, float]:
    return {
        key.removeprefix("solves_").replace("_", " "): value
        for key, value in stats.items()
        if key.startswith("solves_") and value > 0
    }


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() or value >= 1000 else f"{value:.4g}"


def render(results: Results, title: str) -> str:
    """The whole page. The template escapes every text that goes into it."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["figure"] = _figure
    template = environment.from_string(
        files("fdnnuq.report").joinpath("page.html").read_text(encoding="utf-8")
    )
    draws, effective = results.draws, results.summary["ess_bulk"]
    traced = {results.labels[j]: j for j in _worst(results, MOST_TRACES)}
    with _plots.style():
        return str(
            template.render(
                title=title,
                results=results,
                approximate=results.flags & APPROXIMATE,
                rows=[_row(results, j) for j in range(len(results.labels))],
                marginals=_marginals(results),
                pairs=_pairs(results),
                most_chains=_plots.MOST_CHAINS,
                traces=[(label, _plots.trace(draws[:, :, j])) for label, j in traced.items()],
                autocorrelations=[
                    (label, _plots.autocorrelation(draws[:, :, j], effective[j]))
                    for label, j in traced.items()
                    if draws.shape[1] >= 4
                ],
                fit=_fit(results),
                predictions=_predictions(results),
                stages=_stages(results.stats),
            )
        )
