"""A public feature, along one axis on which its jobs grow."""

from collections.abc import Callable
from dataclasses import dataclass

Job = Callable[[], object]


@dataclass(frozen=True)
class Feature:
    work: str
    axis: str
    small: int  # the usual size is ten times this
    prepare: Callable[[int], Job]  # is not timed
    power: float = 1  # the job itself grows as this power of the size
    calls_python: bool = False  # so no time is C's alone
