"""One self-contained HTML page about a posterior file."""

import os
import secrets
import shutil
from pathlib import Path

from ._page import render
from ._results import load

__all__ = ["write_report"]

# Every report's title ends so, within this many bytes of the file's start.
_MARK, _HEAD_BYTES = b": posterior report</title>", 4096


def _is_replaceable(target: Path) -> bool:
    if not target.is_file():
        return True
    with target.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    return not head or _MARK in head


def _replace(target: Path, page: bytes) -> None:
    """A crash or a full disk leaves the earlier report whole."""
    if target.exists() and not target.is_file():  # such as /dev/stdout
        target.write_bytes(page)
        return
    target = target.resolve()
    draft = target.with_name(f".fdnnuq-{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(page)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_report(path: str | os.PathLike[str], out: str | os.PathLike[str]) -> None:
    """Write the report on the posterior file at `path` to `out`.

    Raises OSError if either path cannot be used, and ValueError if the file is not a whole
    posterior file, or if `out` holds anything but an earlier report. `out` is then left as it was.
    """
    source, target = Path(path), Path(out)
    if target.exists() and target.samefile(source):
        raise ValueError(f"the report would overwrite the posterior file '{source}'")
    if not target.absolute().parent.is_dir():
        raise FileNotFoundError(f"cannot write '{target}': its folder does not exist")
    results = load(source)
    if not _is_replaceable(target):
        raise ValueError(
            f"'{target}' is not an earlier report: name another file, or move this one"
        )
    _replace(target, render(results, source.name).encode(errors="replace"))
