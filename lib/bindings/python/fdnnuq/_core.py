"""What every module of the package is written with: calls, handles, arrays and options."""

import ctypes
import functools
import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import c
from ._align import order_of
from ._callbacks import Callback, run_with
from ._interrupt import SIGNAL_CHECK, is_long, leavable
from ._labels import Layout
from ._library import Function, decode
from ._masks import with_mask
from .errors import BY_STATUS, ArgumentError, Error

__all__ = [
    "Array",
    "ArrayLike",
    "Callback",
    "Handle",
    "Option",
    "Path",
    "array",
    "by_row",
    "call",
    "get",
    "masked_array",
    "option_text",
    "points",
    "texts",
    "view",
    "waiting",
    "write",
]

Array = NDArray[np.float64]
Path = str | os.PathLike[str]
Option = bool | int | float | Path | Sequence[float | str] | None
H = TypeVar("H", bound="Handle")


def _callbacks(values: Iterable[object]) -> list[Callback]:
    found = []
    for value in values:
        if isinstance(value, Callback):
            found.append(value)
        elif isinstance(value, Handle):
            found += _callbacks(value._kept)
    return found


def _outcome(function: Function, arguments: Sequence[Any]) -> tuple[int, bytes]:
    """The status, and the message, which only the calling thread can read."""
    status = function(*arguments)
    return status, c.last_error() if status != c.OK else b""


def call(
    function: Function, *arguments: Any, allow: Sequence[int] = (), owner: object = None
) -> int:
    """Call a function of `c` that returns a status, and raise unless that is OK or allowed.

    `owner` is kept for as long as the call runs, which after Ctrl-C may be past its return.
    """
    error, message = None, None
    try:
        if callbacks := _callbacks(arguments):
            status, error = run_with(callbacks, lambda: function(*arguments))
        elif is_long(function.__name__, arguments):
            work = functools.partial(_outcome, function, arguments)
            work.__dict__["owner"] = owner
            status, message = leavable(function.__name__, work)
        else:
            status = function(*arguments)
    except ctypes.ArgumentError as wrong:
        raise ArgumentError(str(wrong)) from None
    if error is not None:
        raise error
    if status != c.OK and status not in allow:
        raise BY_STATUS.get(status, Error)(decode(message or c.last_error()))
    return int(status)


def waiting(function: Function) -> Function:
    """The same function, for one that waits on another program: Ctrl-C then ends the wait."""

    def interruptible(*arguments: Any) -> int:
        try:
            c.set_interrupt(SIGNAL_CHECK, None)
            status, error = run_with([SIGNAL_CHECK], lambda: function(*arguments))
        finally:
            c.set_interrupt(None, None)
        if error is not None:
            raise error
        return status

    return cast(Function, interruptible)


def get(function: Function, *arguments: Any, allow: Sequence[int] = ()) -> Any:
    """Call a getter, and give what it stores through its remaining parameters.

    Several come as a tuple. Strings are copied, and other lent pointers come as addresses.
    """
    slots = [pointer.item() for pointer in function.argtypes[len(arguments) :]]
    call(function, *arguments, *slots, allow=allow)
    values = [decode(s.value) if isinstance(s.value, bytes) else s.value for s in slots]
    return values[0] if len(values) == 1 else tuple(values)


class Handle:
    """Owns one reference to a handle of the library. It can be passed to any function of `c`."""

    _pointer: ctypes.c_void_p | None = None
    _kept: tuple[object, ...] = ()
    _stands_alone = False  # whether C's object is independent of the arguments that made it

    def _open(self, function: Function, *arguments: Any) -> None:
        """Become the handle that function(&out, *arguments) makes.

        An exception that leaves a handle all the same carries this object as its `result`.
        """
        self._release = c.release  # modules may be gone by the time of __del__
        self._pointer = ctypes.c_void_p()
        if not self._stands_alone:
            self._keep(*arguments)
        try:
            call(function, self._pointer, *arguments, owner=self)
        except BaseException as error:
            if self._pointer:
                error.__dict__["result"] = self
            raise

    @classmethod
    def _create(cls: type[H], function: Function, *arguments: Any) -> H:
        """The same for a new object, without running __init__."""
        self = cls.__new__(cls)
        self._open(function, *arguments)
        return self

    def _set(self, function: Function, *arguments: Any) -> None:
        """Call function(self, *arguments), which may hold on to the arguments."""
        self._keep(*arguments)
        call(function, self, *arguments)

    def _keep(self, *values: object) -> None:
        """Keep alive the callbacks that C may reach from this handle."""
        self._kept += tuple(value for value in values if _callbacks([value]))

    @property
    def _as_parameter_(self) -> ctypes.c_void_p | None:
        return self._pointer

    def __del__(self) -> None:
        pointer, self._pointer = self._pointer, None
        if pointer:
            self._release(pointer)

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} lives in C, so it cannot be copied or pickled")


def masked_array(values: ArrayLike, name: str, like: Layout | None = None) -> NDArray[Any]:
    """Real `values` with any mask, and in the order of `like` if they have labels."""
    given = values if type(values) is np.ndarray else with_mask(values)
    if given.dtype.kind not in "biuf":
        raise ArgumentError(f"{name} must hold real numbers, not {given.dtype}")
    order = None if like is None else order_of(values, name, like)
    return given if order is None else given.ravel()[order]


def array(
    values: ArrayLike,
    name: str,
    *shape: int | None,
    like: Layout | None = None,
    masked: float | None = None,
) -> Array:
    """`values` as contiguous doubles, in the shape if one is given. None stands for any length.

    Labelled values are put in the order of `like`. Masked ones become `masked`, or are refused.
    """
    given = masked_array(values, name, like)
    if type(given) is not np.ndarray and np.ma.is_masked(given):
        if masked is None:
            raise ArgumentError(f"{name} has masked values")
        given = np.ma.filled(given.astype(float), masked)
    result: Array = np.ascontiguousarray(given, np.float64)
    if not result.flags.aligned:
        result = result.copy()
    if shape and (
        result.ndim != len(shape)
        or any(n not in (None, m) for n, m in zip(shape, result.shape, strict=True))
    ):
        wanted = ", ".join("any" if n is None else str(n) for n in shape)
        raise ArgumentError(f"{name} has shape {result.shape}, but must have shape ({wanted})")
    return result


def view(
    address: int | None, *shape: int, owner: Handle | None = None, dtype: Any = float
) -> NDArray[Any]:
    """The C array at an address. What an `owner` lends is read-only, and keeps it alive."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not size:
        return np.empty(shape, dtype)
    if not address:
        raise ValueError("the array is NULL")
    memory = (ctypes.c_char * size).from_address(address)
    memory.__dict__["owner"] = owner
    return np.ndarray(shape, dtype, memoryview(memory).toreadonly() if owner else memory)


def write(
    address: int, values: ArrayLike, name: str, *shape: int, like: Layout | None = None
) -> None:
    """Store in a C array what the user's function `name` returned."""
    result = array(values, f"what {name} returned", like=like)
    if result.size != math.prod(shape) or (len(shape) > 1 and len(result) != shape[0]):
        raise ArgumentError(f"{name} returned shape {result.shape}, but must return {shape}")
    view(address, *shape)[...] = result.reshape(shape)


def by_row(
    function: Function,
    handle: Handle,
    x: ArrayLike,
    n_in: int,
    *each: int,
    like: Layout | None = None,
) -> Array:
    """function(handle, count, x, y) on one vector or on each row, whose result has shape `each`."""
    rows, values = points(x, "the input", n_in, like)
    y = np.empty(rows + each)
    call(function, handle, math.prod(rows), values, y)
    return y


def points(
    x: ArrayLike, name: str, size: int, like: Layout | None
) -> tuple[tuple[int, ...], Array]:
    """The leading shape of one vector or of many, and their values."""
    values = array(x, name, like=like)
    rows = values.shape[:-1]
    return rows, values if values.shape[-1] == size else array(values, name, *rows, size)


def texts(address: int | None, count: int) -> list[str] | None:
    """A lent list of strings, or None for NULL."""
    if not address:
        return None
    return [decode(text or b"") for text in (ctypes.c_char_p * count).from_address(address)]


def _spell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, numbers.Real):
        return repr(float(value)).removesuffix(".0")  # so that 1e6 serves as an integer
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, list | tuple | np.ndarray):
        return ",".join(map(_spell, value))
    raise ArgumentError(f"an option cannot be {value!r}")


def option_text(options: Mapping[str, Option]) -> str:
    """Keyword arguments as the library's option string. None leaves an option at its default."""
    pairs = []
    for key, value in options.items():
        if not key.isidentifier():
            raise ArgumentError(f"{key!r} is not the name of an option")
        if value is not None:
            quoted = _spell(value).replace("\\", "\\\\").replace("'", "\\'")
            pairs.append(f"{key}='{quoted}'")
    return " ".join(pairs)
