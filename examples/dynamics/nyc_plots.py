"""Draws the file that `examples/run nyc_covid --curves` writes."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import NDArray

COLOURS = ("#d9730d", "#2a6fb0", "#2e8b57")


def draw(rows: NDArray[np.void], title: str, by_scenario: bool) -> Figure:
    figure = Figure(figsize=(9, 7.5), dpi=100, layout="constrained")
    figure.suptitle(title, fontsize=11)
    scenarios = list(dict.fromkeys(rows["scenario"]))[: None if by_scenario else 1]
    for place, series in enumerate(dict.fromkeys(rows["series"])):
        axes = figure.add_subplot(3, 1, place + 1)
        for scenario, colour in zip(scenarios, COLOURS, strict=False):
            curve = rows[(rows["series"] == series) & (rows["scenario"] == scenario)]
            days = curve["date"].astype("datetime64[D]")
            if scenario == scenarios[0]:
                axes.plot(days, curve["observed"], ".", color="0.3", ms=2.5, label="7-day mean")
            label = scenario if by_scenario else "posterior"
            axes.plot(days, curve["median"], color=colour, label=label)
            axes.fill_between(days, curve["lower"], curve["upper"], color=colour, alpha=0.25, lw=0)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator(), show_offset=False))
        axes.set(ylabel=f"{series} a day", ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="examples/run nyc_plots", description=__doc__)
    parser.add_argument("curves", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--title", default="Epidemic model")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    rows = np.genfromtxt(arguments.curves, delimiter=",", names=True, dtype=None, encoding="utf-8")
    fitted = rows["fitted"] == 1
    days = rows["date"].astype("datetime64[D]")
    recent = days > days[fitted].max() - np.timedelta64(60, "D")
    figures = {
        "nyc_fit": draw(rows[fitted], f"{arguments.title}: the fit, with 95% bands", False),
        "nyc_scenarios": draw(rows[recent], f"{arguments.title}: if the last stage went on", True),
    }
    for name, figure in figures.items():
        figure.savefig(path := arguments.folder / f"{name}.png")
        print(path)


if __name__ == "__main__":
    main()
