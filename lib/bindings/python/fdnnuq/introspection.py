"""What the loaded library says about itself."""

from typing import NamedTuple

from . import c
from ._core import get
from ._library import decode


class OptionInfo(NamedTuple):
    calls: list[str]
    key: str
    type: str
    default: str
    range: str
    help: str


def options(call: str | None = None) -> list[OptionInfo]:
    """The options of one C call, such as "infer", or of all."""
    found = []
    for index in range(c.option_count()):
        calls, *rest = (get(c.option_describe, index, field) for field in OptionInfo._fields)
        found.append(OptionInfo(calls.split(), *rest))
    name = call and "fdnnuq_" + call.removeprefix("fdnnuq_")
    return [option for option in found if not name or name in option.calls]


def version() -> str:
    return decode(c.version())
