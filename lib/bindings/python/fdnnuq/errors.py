"""One exception for each status of the library."""

from typing import Any, ClassVar

from . import c


class Error(Exception):
    """Any status but FDNNUQ_OK. `result` is what the call made nonetheless, or None."""

    status: ClassVar[int]
    result: Any = None


class UnreliableError(Error):
    """There is a `result`, but it failed a check, which the message names."""

    status = c.UNRELIABLE


class NoSolution(Error):
    """The model has no solution here. Raise it in a model to reject one point and go on."""

    status = c.NO_SOLUTION


class Pending(Error):
    """The run waits for solves: see `AskTell`."""

    status = c.PENDING


class ArgumentError(Error, ValueError):
    status = c.ERROR_ARGUMENT


class OptionError(Error, ValueError):
    status = c.ERROR_OPTION


class OutOfMemory(Error, MemoryError):
    status = c.ERROR_MEMORY


class FileError(Error, OSError):
    status = c.ERROR_IO


class FormatError(Error, ValueError):
    """A file is damaged, foreign or too new."""

    status = c.ERROR_FORMAT


class Stopped(Error):
    """A callback asked to stop, or time ran out."""

    status = c.ERROR_STOPPED


class SolverError(Error):
    """The model cannot be run, or fails everywhere."""

    status = c.ERROR_SOLVER


class NumericalError(Error, ArithmeticError):
    status = c.ERROR_NUMERICAL


class Unavailable(Error):
    """The call needs a part that is missing."""

    status = c.ERROR_UNAVAILABLE


class BudgetError(Error):
    """`max_solves` ran out before there was any result."""

    status = c.ERROR_BUDGET


class Interrupted(Error):
    """A solve timed out or was killed."""

    status = c.ERROR_INTERRUPTED


BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}
