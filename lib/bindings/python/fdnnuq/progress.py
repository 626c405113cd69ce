"""Progress reports, and a bar that shows them in terminals and notebooks."""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from . import c
from ._core import Callback
from ._library import decode


class Report(NamedTuple):
    stage: str
    fraction: float | None  # of this stage, if known
    solves: int
    note: str


# True shows a bar, and None shows one in a terminal or a notebook. A function gets each report,
# and cancels the run by returning True.
Progress = bool | Callable[[Report], bool | None] | None


class _Bar:
    """One line that is redrawn after a carriage return, which notebooks honour too."""

    WIDTH = 20

    def __init__(self, notebook: bool) -> None:
        self._stream = sys.stdout if notebook else sys.stderr
        self._columns = 110 if notebook else shutil.get_terminal_size().columns - 1
        self._shown, self._due = 0, 0.0

    def __call__(self, report: Report) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.1
        filled = round(self.WIDTH * min(report.fraction or 0, 1))
        share = "" if report.fraction is None else f"{report.fraction:.0%}"
        bar = f"[{'#' * filled:{self.WIDTH}}] {share:>4}"
        self._draw(f"{report.stage:<9} {bar} {report.solves:,} solves  {report.note}")

    def _draw(self, line: str) -> None:
        line = line[: self._columns]
        print(f"\r{line:{self._shown}}", end="" if line else "\r", file=self._stream, flush=True)
        self._shown = len(line)

    def close(self) -> None:
        if self._shown:
            self._draw("")


@contextlib.contextmanager
def reporting(progress: Progress) -> Iterator[Callback]:
    """A C progress callback. There always is one, because it is how Ctrl-C reaches a C model."""
    notebook = "ipykernel" in sys.modules
    if progress is None:
        progress = notebook or bool(sys.stderr and sys.stderr.isatty())
    receiver = _Bar(notebook) if progress is True else progress

    def body(stage: bytes, fraction: float, solves: int, note: bytes | None) -> int:
        report = Report(
            decode(stage), None if fraction < 0 else fraction, solves, decode(note or b"")
        )
        return bool(callable(receiver) and receiver(report))

    try:
        yield Callback(c.progress_fn, body)
    finally:
        if isinstance(receiver, _Bar):
            receiver.close()
