"""The contents of a posterior file, as plain arrays."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ..posterior import Posterior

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


def _variable(group: Any, name: str) -> Any:
    """The netCDF library stores names in Unicode's composed form, so a file from it may too."""
    found = group.get(name)
    return group[unicodedata.normalize("NFC", name)] if found is None else found


def _parameters(group: Any, stored_as: list[str]) -> Array:
    variables = [np.atleast_3d(_variable(group, name)[()]) for name in dict.fromkeys(stored_as)]
    return np.asarray(np.concatenate(variables, axis=2))


def _pooled(file: Any, name: str) -> Array | None:
    return np.concatenate(file[name]["y"][()]) if name in file else None


def _text(variable: Any) -> str:
    value = variable[()]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _texts(variable: Any) -> list[str]:
    return list(variable.asstr(errors="replace")[()])


def _gather(file: Any) -> Results:
    summary, verdict, stats = file["summary"], file["verdict"], file["stats"]
    stored_as = _texts(summary["stored_as"])
    has_noise = "posterior_predictive" in file
    predictions, names = file.get("predictions"), file.get("constant_data")
    return Results(
        labels=_texts(summary["parameter"]),
        draws=_parameters(file["posterior"], stored_as),
        prior=_parameters(file["prior"], stored_as)[0] if "prior" in file else None,
        summary={key: each[()] for key, each in summary.items() if each.dtype.kind == "f"},
        reliable=bool(verdict["reliable"][()]),
        flags=int(verdict["flags"][()]),
        findings=_text(verdict["text"]).splitlines(),
        stats=dict(zip(_texts(stats["stat"]), stats["value"][()].tolist(), strict=True)),
        options={key: _text(each) for key, each in file["options"].items()},
        data=file["observed_data"]["y"][()] if "observed_data" in file else None,
        simulated=_pooled(file, "posterior_predictive" if has_noise else "outputs"),
        has_noise=has_noise,
        predicted=_pooled(file, "predictions"),
        predicted_index=[] if predictions is None else predictions["y_dim_0"][()].tolist(),
        output_names=None if names is None else _texts(names["output_name"]),
    )


def load(path: Path) -> Results:
    """Read a posterior file, once the library has found it whole, its own and not too new."""
    Posterior.read(path)
    # Opening it here takes no lock, and holds one version of the file while a run replaces it.
    with path.open("rb") as stream, h5py.File(stream, "r") as file:
        return _gather(file)
