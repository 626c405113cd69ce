"""Posteriors: the draws, their verdict, and their file."""

import functools
import html
import os
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import c
from ._core import Array, ArrayLike, Handle, Option, Path, call, get, option_text, texts, view
from ._library import Function
from .diagnostics import as_draws
from .errors import ArgumentError, UnreliableError
from .models import vector_callback


class Posterior(Handle):
    """The result of an inference. Its arrays are read-only, and stay valid without it."""

    _stands_alone = True

    @classmethod
    def read(cls, path: Path) -> "Posterior":
        """What `write` wrote. See `reliable` for its verdict."""
        return cls._create(c.posterior_read, path)

    @classmethod
    def from_draws(
        cls, draws: ArrayLike, labels: Sequence[str] | None = None, **options: Option
    ) -> "Posterior":
        """Another sampler's draws, to summarise or write. See `reliable` for their verdict."""
        values = as_draws(draws)
        if labels is not None and len(labels) != values.shape[2]:
            raise ArgumentError(f"{len(labels)} labels were given for {values.shape[2]} parameters")
        try:
            text = option_text(options)
            return cls._create(c.posterior_from_draws, *values.shape, values, labels, text)
        except UnreliableError as error:
            result: Posterior = error.result
            return result

    @property
    def draws(self) -> Array:
        """(chain, draw, parameter), in the user's units, without warm-up."""
        return view(*get(c.posterior_draws, self), owner=self)

    @property
    def labels(self) -> list[str]:
        """One for each parameter, such as "k" or "c[3]"."""
        return texts(get(c.posterior_labels, self), self.draws.shape[2]) or []

    def __getitem__(self, name: str) -> Array:
        """The draws of one parameter as (chain, draw), or of a vector as (chain, draw, size)."""
        if name not in self._columns:
            labels = self.labels
            raise KeyError(f"{name!r} is not among {labels[:100]}{' ...' if labels[100:] else ''}")
        return self.draws[:, :, self._columns[name]]

    @functools.cached_property
    def _columns(self) -> dict[str, int | list[int]]:
        labels = self.labels
        vectors: dict[str, list[int]] = {}
        for column, label in enumerate(labels):
            if "[" in label:
                vectors.setdefault(label.rpartition("[")[0], []).append(column)
        return {**vectors, **{label: column for column, label in enumerate(labels)}}

    @property
    def stats(self) -> dict[str, float]:
        """Figures about the run: solves, min_ess, max_rhat, acceptance and more."""
        keys, values, count = get(c.posterior_stats, self)
        return dict(zip(texts(keys, count) or [], view(values, count).tolist(), strict=True))

    @property
    def flags(self) -> int:
        """The verdict's bits, which are `fdnnuq.c.VERDICT_*`."""
        return int(get(c.posterior_verdict, self)[0])

    @property
    def verdict(self) -> str:
        """What the checks found, one finding a line."""
        return str(get(c.posterior_verdict, self)[1])

    @property
    def reliable(self) -> bool:
        return not self.flags & c.VERDICT_FAULTS

    @property
    def log_density(self) -> Array:
        """Log prior plus log likelihood, as (chain, draw)."""
        return view(get(c.posterior_log_density, self), *self.draws.shape[:2], owner=self)

    @property
    def predictions(self) -> dict[int, Array]:
        """The outputs that were predicted but not fitted, by index, each as (chain, draw)."""
        address, indices, count = get(c.posterior_predictions, self)
        values = view(address, *self.draws.shape[:2], count, owner=self)
        outputs = view(indices, count, dtype=np.uintp).tolist()
        return {output: values[:, :, i] for i, output in enumerate(outputs)}

    def outputs(self, noisy: bool = False) -> tuple[Array, int]:
        """The outputs at every stride-th draw, as (chain, kept, output), and that stride. With
        `noisy` they include the likelihood's noise, and so are posterior predictive draws."""
        getter: Function = c.posterior_predictive if noisy else c.posterior_outputs
        address, kept, stride, n_out = get(getter, self)
        return view(address, len(self.draws), kept, n_out, owner=self), stride

    def measure(self, name: str, probability: float = 0.5) -> Array:
        """One measure of each parameter: "mean", "sd", "quantile", "ess_bulk" and so on."""
        values = np.empty(self.draws.shape[2])
        call(c.posterior_measure, self, name, probability, values, allow=[c.UNRELIABLE])
        return values

    def expectation(self, f: Callable[[Array], ArrayLike] | None = None) -> tuple[Array, Array]:
        """The posterior means of f(x), or of x, and their standard errors."""
        dim = self.draws.shape[2]
        count = np.size(f(self.draws[0, 0].copy())) if f else dim
        means, errors = np.empty((2, count))
        callback = vector_callback(c.quantity_fn, "f", f, dim, count)
        call(c.posterior_expectation, self, count, callback, None, means, errors)
        return means, errors

    def summary(self, **options: Option) -> str:
        """The verdict, the run and a table of the parameters; histograms=True adds those."""
        slot = c.posterior_summary.argtypes[1].item()
        call(c.posterior_summary, self, slot, option_text(options))
        return str(slot.value.decode(errors="replace"))

    def write(self, path: Path) -> None:
        """Write a netCDF-4 file that ArviZ opens."""
        call(c.posterior_write, self, path)

    def to_arviz(self) -> Any:
        """The file's contents in memory, as ArviZ opens them."""
        import arviz

        with tempfile.TemporaryDirectory() as folder:
            self.write(path := os.path.join(folder, "posterior.nc"))
            data = arviz.from_netcdf(path)
            for group in getattr(data, "children", data).values():  # ArviZ 1 gives a tree
                group.load().close()
            return data

    def __reduce__(self) -> Any:
        with tempfile.NamedTemporaryFile() as file:
            self.write(file.name)
            with open(file.name, "rb") as written:
                return _from_bytes, (written.read(),)

    def __repr__(self) -> str:
        return self.summary().rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.summary())}</pre>"


def _from_bytes(contents: bytes) -> Posterior:
    with tempfile.NamedTemporaryFile() as file:
        file.write(contents)
        file.flush()
        return Posterior.read(file.name)
