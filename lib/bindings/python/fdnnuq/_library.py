"""Loads libfdnnuq, and converts the arguments of its functions."""

import ctypes
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np


class Function(Protocol):
    __name__: str
    argtypes: Sequence[Any]

    def __call__(self, *arguments: Any) -> Any: ...


@functools.cache
def _library() -> ctypes.CDLL:
    # CDLL releases the GIL during every call, and keeps the library's symbols local.
    return ctypes.CDLL(str(Path(__file__).with_name("libfdnnuq.so.1")))


def bind(name: str, result: Any, arguments: list[Any]) -> Function:
    function = _library()[name]
    function.restype, function.argtypes = result, arguments
    return function


def encode(text: "str | bytes | os.PathLike[str]") -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a NUL character")
    return encoded


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


class Text:
    """A `const char *`, from a string, a path or None."""

    @staticmethod
    def from_param(value: Any) -> bytes | None:
        return None if value is None else encode(value)


class Texts:
    """A `const char *const *` that ends with NULL, from a list of strings or None."""

    @staticmethod
    def from_param(value: Any) -> Any:
        if isinstance(value, str | bytes):
            raise TypeError(f"expected a list of strings, not the one string {value!r}")
        return None if value is None else (ctypes.c_char_p * (len(value) + 1))(*map(encode, value))


class Pointer:
    """A pointer to `item`, from a contiguous NumPy array, a ctypes object or None."""

    def __init__(self, item: Any, written: bool) -> None:
        self.item, self.written = item, written

    def from_param(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return ctypes.POINTER(self.item).from_param(value)
        dtype = _dtype(self.item)
        if value.dtype != dtype or not (value.flags.c_contiguous and value.flags.aligned):
            raise TypeError(f"expected a C-contiguous array of {dtype}")
        if self.written and not value.flags.writeable:
            raise TypeError("expected a writeable array")
        return ctypes.c_void_p(value.ctypes.data)


_dtype = functools.cache(np.dtype)
