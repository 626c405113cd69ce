"""The contents of a posterior file, as plain arrays."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..posterior import Posterior

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)
    import arviz

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Results:
    """What the page shows. An array that the file lacks is None."""

    labels: list[str]
    draws: Array  # [chain, draw, parameter]
    prior: Array | None  # [draw, parameter]
    summary: dict[str, Array]  # each [parameter]
    reliable: bool
    flags: int
    findings: list[str]
    stats: dict[str, float]
    options: dict[str, str]
    data: Array | None  # [output], NaN where not fitted
    simulated: Array | None  # [draw, output]: predictive draws, or else noiseless outputs
    has_noise: bool
    predicted: Array | None  # [draw, predicted output]
    predicted_index: list[int]
    output_names: list[str] | None


def _parameters(group: Any, stored_as: list[str]) -> Array:
    variables = [np.atleast_3d(group[name].values) for name in dict.fromkeys(stored_as)]
    return np.asarray(np.concatenate(variables, axis=2))


def _pooled(groups: dict[str, Any], name: str) -> Array | None:
    return np.concatenate(groups[name]["y"].values) if name in groups else None


def _texts(variable: Any) -> list[str]:
    return [str(text) for text in variable.values]


def _gather(groups: dict[str, Any]) -> Results:
    summary, verdict, stats = groups["summary"], groups["verdict"], groups["stats"]
    stored_as = _texts(summary["stored_as"])
    has_noise = "posterior_predictive" in groups
    predictions, names = groups.get("predictions"), groups.get("constant_data")
    return Results(
        labels=_texts(summary["parameter"]),
        draws=_parameters(groups["posterior"], stored_as),
        prior=_parameters(groups["prior"], stored_as)[0] if "prior" in groups else None,
        summary={key: summary[key].values for key in summary.data_vars if key != "stored_as"},
        reliable=bool(verdict["reliable"].item()),
        flags=int(verdict["flags"].item()),
        findings=str(verdict["text"].item()).splitlines(),
        stats=dict(zip(_texts(stats["stat"]), stats["value"].values.tolist(), strict=True)),
        options={key: str(value.item()) for key, value in groups["options"].data_vars.items()},
        data=groups["observed_data"]["y"].values if "observed_data" in groups else None,
        simulated=_pooled(groups, "posterior_predictive" if has_noise else "outputs"),
        has_noise=has_noise,
        predicted=_pooled(groups, "predictions"),
        predicted_index=[] if predictions is None else predictions["y_dim_0"].values.tolist(),
        output_names=None if names is None else _texts(names["output_name"]),
    )


def load(path: Path) -> Results:
    """Read a posterior file, once the library has found it whole, its own and not too new."""
    Posterior.read(path)
    # Opening it here keeps a path from being taken for a URL, and holds one version of the file
    # while a run replaces it.
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data = arviz.from_netcdf(stream, engine="h5netcdf")
        return _gather({name: data[name].load() for name in data})
