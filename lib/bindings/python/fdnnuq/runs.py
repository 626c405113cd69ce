"""Solves that the caller arranges, and the solves that a journal holds."""

from typing import NamedTuple

import numpy as np

from . import c
from ._core import Array, ArrayLike, Handle, Option, Path, array, call, get, option_text, view
from ._labels import Layout
from ._results import Data, Results
from ._tables import rows_like
from .errors import ArgumentError
from .models import Model
from .priors import Prior


class Request(NamedTuple):
    """A point to solve. If `v` is not None, J'v is wanted. One not `needed` is a guess ahead."""

    ticket: int
    x: Array
    v: Array | None
    needed: bool


class AskTell(Model):
    """A model with no function. A call that needs its solves raises Pending: ask for the points,
    tell their outputs, and make the same call again."""

    _solves_together = True

    def __init__(self, n_in: int, n_out: int, **options: Option) -> None:
        self._open(c.ask_tell_create, n_in, n_out, option_text(options))
        self._results = self._told = Results(Data())

    def _matched(self, data: Data, prior: Prior) -> Model:
        """It serves one run at a time, so answers go with the latest data."""
        self._expect(data, prior)
        return self

    def ask(self) -> list[Request]:
        """The points of the latest batch that have no answer yet."""
        count, needed = get(c.ask, self)
        requests = []
        for index in range(count):
            ticket, x, v = get(c.ask_point, self, index)
            cotangent = self._told.cotangent(view(v, self.n_out).copy()) if v else None
            requests.append(Request(ticket, view(x, self.n_in).copy(), cotangent, index < needed))
        return requests

    def tell(self, request: Request, result: ArrayLike | None) -> None:
        """Answer a request, in any order. None means that there is no solution."""
        if result is None:
            values = None
        elif request.v is None:
            values = array(np.ravel(self._told.convert(result)), "result", self.n_out)
        else:
            values = array(result, "result", self.n_in, like=self._told.inputs)
        call(c.tell, self, request.ticket, values)


class Runs(NamedTuple):
    """Inputs and outputs by row, with NaN in `y` where a run failed, and the reasons by row."""

    x: Array
    y: Array
    failures: dict[int, str]


def paired(
    x: ArrayLike,
    y: ArrayLike,
    n_in: int | None = None,
    n_out: int | None = None,
    x_like: Layout | None = None,
    y_like: Layout | None = None,
) -> tuple[Array, Array]:
    """Inputs and outputs with a row for each run. A masked output marks a failed run."""
    inputs = array(x, "x", None, n_in, like=x_like)
    rows = rows_like(x, y, y_like, x_like)
    outputs = array(y, "y", None, n_out, like=rows, masked=np.nan)
    if len(inputs) != len(outputs):
        raise ArgumentError(f"x has {len(inputs)} rows, but y has {len(outputs)}")
    return inputs, outputs


def read_journal(path: Path) -> Runs:
    """The solves that a journal holds now. A live run is not disturbed."""
    runs = Handle._create(c.runs_open, path)
    count, n_in, n_out = get(c.runs_sizes, runs)
    x, y = np.empty((count, n_in)), np.empty((count, n_out))
    call(c.runs_get, runs, 0, count, x, y)
    failed = np.flatnonzero(np.isnan(y[:, 0])).tolist()
    return Runs(x, y, {row: get(c.runs_failure, runs, row) for row in failed})


def add_to_journal(path: Path, x: ArrayLike, y: ArrayLike) -> None:
    """Add your own runs to a journal, which is created if need be, to serve as training data."""
    inputs, outputs = paired(x, y)
    call(c.runs_import, path, inputs.shape[1], outputs.shape[1], len(inputs), inputs, outputs)
