"""One self-contained HTML page about a posterior file."""

import os
from pathlib import Path

from ._page import render
from ._results import load

__all__ = ["write_report"]


def write_report(path: str | os.PathLike[str], out: str | os.PathLike[str]) -> None:
    """Write the report on the posterior file at `path` to `out`.

    Raises OSError if either path cannot be used, and ValueError if the file is not a whole
    posterior file. `out` is then left as it was.
    """
    source, target = Path(path), Path(out)
    if target.exists() and target.samefile(source):
        raise ValueError(f"the report would overwrite the posterior file '{source}'")
    if not target.absolute().parent.is_dir():
        raise FileNotFoundError(f"cannot write '{target}': its folder does not exist")
    target.write_text(render(load(source), source.name), encoding="utf-8", errors="replace")
