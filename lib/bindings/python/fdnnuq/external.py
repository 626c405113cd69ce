"""Models that run outside this process: executables and UM-Bridge servers."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import c
from ._core import Array, ArrayLike, Handle, Option, Path, array, get, option_text, view, waiting
from ._labels import last_axis
from .models import Model


class DryRun(NamedTuple):
    listing: str  # a table of simulated against observed values
    folder: str  # which is kept, and is yours to delete
    simulated: Array


class CommandModel(Model):
    """Runs `argv... PARAMS RESULTS`, with no shell, in a fresh folder for each solve. With the
    options `templates` and `instructions` the sizes may be left to those files."""

    _waits = True

    def __init__(
        self, argv: Sequence[Path], n_in: int = 0, n_out: int = 0, **options: Option
    ) -> None:
        self._open(c.command_model_create, n_in, n_out, argv, option_text(options))

    def dry_run(
        self, x: ArrayLike, observed: ArrayLike | None = None, sd: ArrayLike | None = None
    ) -> DryRun:
        """Solve once at x, and keep the folder."""
        data = [
            None if v is None else array(v, name, self.n_out, like=like)
            for name, v, like in (
                ("observed", observed, self._output_layout(observed)),
                ("sd", sd, self._output_layout(sd) or last_axis(observed)),
            )
        ]
        point = array(x, "x", self.n_in, like=self._input_layout(x))
        run = Handle._create(waiting(c.command_dry_run), self, point, *data)
        listing, folder, simulated = get(c.dry_run_result, run)
        return DryRun(listing, folder, view(simulated, self.n_out).copy())


class UMBridgeModel(Model):
    """A model served over UM-Bridge. `name` may be left out if the server has only one."""

    _waits = True

    def __init__(
        self,
        url: str,
        name: str | None = None,
        config: Mapping[str, Any] | None = None,
        **options: Option,
    ) -> None:
        options["config"] = None if config is None else json.dumps(config)
        self._open(waiting(c.umbridge_model_create), url, name, option_text(options))
