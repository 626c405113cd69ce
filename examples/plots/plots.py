"""Draws the figures of Antil, Elman, Onwunta and Verma's two problems, and an HTML report."""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

import fdnnuq
from fdnnuq.report import write_report

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
SYMBOLS = {"xi1": r"$\xi_1$", "xi2": r"$\xi_2$"}
BLUE, ORANGE = "#2a6fb0", "#d9730d"


def panels(title: str, rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9, height), dpi=100, layout="constrained")
    figure.suptitle(title, fontsize=11)
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(rows * columns)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def cost(posterior: fdnnuq.Posterior) -> str:
    stats = posterior.stats
    return f"{stats['min_ess']:,.0f} effective draws from {stats['solves']:,.0f} solves"


def histograms(posterior: fdnnuq.Posterior) -> Figure:
    reference = json.loads((DATA / "diffusion_reaction/data_posterior.json").read_text())
    figure, (*marginals, joint) = panels(f"Diffusion-reaction: {cost(posterior)}", 1, 3, 3.1)
    for axes, name, truth in zip(marginals, SYMBOLS, reference["truth"], strict=True):
        exact = reference["posterior"][name]
        axes.axvspan(exact["q2.5"], exact["q97.5"], color="0.9", label="95% by quadrature")
        axes.hist(posterior[name].ravel(), 30, density=True, color=BLUE, label="draws")
        axes.axvline(truth, color=ORANGE, label="truth")
        axes.set(xlabel=SYMBOLS[name], yticks=[])
    marginals[0].set_ylabel("density")
    figure.legend(
        *marginals[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        frameon=False,
    )
    joint.scatter(posterior["xi1"], posterior["xi2"], s=3, color=BLUE, alpha=0.4, linewidths=0)
    joint.plot(*reference["truth"], "+", color=ORANGE, markersize=12, markeredgewidth=2)
    joint.set(xlabel=SYMBOLS["xi1"], ylabel=SYMBOLS["xi2"])
    return figure


def chains(posterior: fdnnuq.Posterior) -> Figure:
    figure, rows = panels("Diffusion-reaction: the chains", 2, 1, 4.5)
    for axes, name in zip(rows, SYMBOLS, strict=True):
        axes.plot(posterior[name].T, linewidth=0.6)
        axes.set(xlabel="draw", ylabel=SYMBOLS[name])
    return figure


def autocorrelation(posteriors: dict[str, fdnnuq.Posterior]) -> Figure:
    figure, columns = panels("Diffusion-reaction: autocorrelation", 1, 2, 3.2)
    for axes, name in zip(columns, SYMBOLS, strict=True):
        for (label, posterior), colour in zip(posteriors.items(), (BLUE, ORANGE), strict=True):
            axes.plot(fdnnuq.autocorrelation(posterior[name], 20)[0], color=colour, label=label)
        axes.axhline(0, color="0.6", linewidth=0.6)
        axes.set(xlabel="lag, in draws", title=SYMBOLS[name])
    columns[0].legend(frameon=False)
    return figure


def fin_fields(fin: fdnnuq.ThermalFin, posterior: fdnnuq.Posterior) -> Figure:
    points, corners = fin.mesh
    draws = posterior.draws.reshape(-1, fin.n_in)
    logs = np.log([fin.conductivity(x) for x in draws[:: max(1, len(draws) // 1000)]])
    truth = np.log(fin.conductivity(fin.truth))
    limit = np.abs(truth).max()
    fields = {
        "True log-conductivity": (truth, "RdBu_r", (-limit, limit)),
        "Posterior mean": (logs.mean(axis=0), "RdBu_r", (-limit, limit)),
        "True temperature": (fin.temperature(fin.truth)[corners].mean(axis=1), "inferno", None),
        "Posterior sd": (logs.std(axis=0), "viridis", None),
    }
    figure, grid = panels(f"Thermal fin, {fin.n_in} parameters: {cost(posterior)}", 2, 2, 5.4)
    for axes, (title, (values, colours, limits)) in zip(grid, fields.items(), strict=True):
        cells = PolyCollection(list(points[corners]), array=values, cmap=colours, clim=limits)
        cells.set_edgecolor("face")
        axes.add_collection(cells)
        axes.plot(*fin.sensors.T, color="0.3", linewidth=0.5)
        axes.set_title(title, fontsize=10)
        axes.set_aspect("equal")
        axes.set_axis_off()
        figure.colorbar(cells, shrink=0.8)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="examples/run --plots", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "build/plots")
    parser.add_argument("--quick", action="store_true", help="with fewer draws")
    arguments = parser.parse_args()
    folder, ess = arguments.folder, 200 if arguments.quick else 1000
    folder.mkdir(parents=True, exist_ok=True)

    def save(name: str, figure: Figure) -> None:
        figure.savefig(folder / f"{name}.png")
        print(folder / f"{name}.png")

    prior = dict.fromkeys(SYMBOLS, fdnnuq.Uniform(0.01, 10))
    noise = fdnnuq.GaussianNoise(np.loadtxt(DATA / "diffusion_reaction/data.txt"), 0.01)
    problem = fdnnuq.Problem(fdnnuq.DiffusionReaction(), prior, noise)
    default = problem.infer(seed=1, target_ess=ess)
    plain = problem.infer(seed=1, target_ess=ess, method="full", kernel="am")
    save("histograms", histograms(default))
    save("chains", chains(default))
    methods = {"default method": default, "adaptive Metropolis on the solver": plain}
    save("autocorrelation", autocorrelation(methods))
    default.write(folder / "posterior.nc")
    write_report(folder / "posterior.nc", folder / "report.html")
    print(folder / "report.html")

    fin = fdnnuq.ThermalFin(refinement=1 if arguments.quick else None)
    field = {"c": fdnnuq.MultivariateNormal(np.zeros(fin.n_in), np.diag(fin.prior_sd**2))}
    data = np.loadtxt(DATA / "thermal_fin/data.txt")
    save("fin", fin_fields(fin, fdnnuq.infer(fin, field, data, 0.0155, seed=1, target_ess=ess)))


if __name__ == "__main__":
    main()
