"""Python functions that C calls, and the way back for their exceptions."""

import contextlib
import ctypes
import functools
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Collection, Iterator
from types import FrameType
from typing import Any

from . import c
from .errors import NoSolution

# The signals whose handlers commonly raise.
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGALRM, signal.SIGHUP)


class _Thread(threading.local):
    """On a thread that has called the library, the exceptions that its innermost call has met."""

    errors: list[BaseException] | None = None


_thread = _Thread()


class Callback:
    """`body` as a C function of type `prototype`, which gets its arguments after `user`.

    Pointers arrive as addresses. The C function returns body's result, or 0 for None. An
    exception makes it return `stop`, and is raised again by the call of the library that was given
    this object, or a handle that keeps it. With the usual `stop`, NoSolution only returns 1.
    """

    def __init__(self, prototype: Any, body: Callable[..., int | None], stop: int = -1) -> None:
        self.strays: list[BaseException] = []  # raised on the library's own threads
        self.pointer = prototype(functools.partial(_enter, body, stop, self.strays))
        self._as_parameter_ = ctypes.cast(self.pointer, ctypes.c_void_p)


def _enter(
    body: Callable[..., int | None], stop: int, strays: list[BaseException], _: int, *values: Any
) -> int:
    try:
        return stop if _thread.errors else body(*values) or 0
    except BaseException as error:
        return _fail(error, stop, strays)


def _fail(error: BaseException, stop: int, strays: list[BaseException]) -> int:
    if isinstance(error, NoSolution) and stop == -1:
        c.callback_explain(_one_text(str(error)))
        return 1
    # A worker process can send back nothing but this text.
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = "".join(f"\n  at {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames)
    c.callback_explain(_one_text(traceback.format_exception_only(error)[-1].strip() + places))
    (strays if _thread.errors is None else _thread.errors).append(error)
    return stop


def _one_text(text: str) -> bytes:
    return text.replace("\0", " ").encode(errors="replace")


def _would_be_caught(frame: FrameType | None) -> bool:
    """Whether an exception raised in this frame would land inside the try block of _enter."""
    for depth, (each, _) in enumerate(traceback.walk_stack(frame)):
        if each.f_code is _fail.__code__ or each.f_code is _enter.__code__:
            return depth > 0 and each.f_code is _enter.__code__
    return False


@contextlib.contextmanager
def _defer_signals(errors: list[BaseException]) -> Iterator[None]:
    """A signal that arrives in C is handled as the next callback starts, before its try block,
    where ctypes would discard the exception. Such an exception goes to `errors` instead."""

    def handle(handler: Callable[..., Any], number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            if _would_be_caught(frame):
                raise
            errors.append(error)

    with contextlib.ExitStack() as undo:
        for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                wrapped = functools.partial(handle, handler)
                undo.callback(_restore, number, wrapped, handler)
                signal.signal(number, wrapped)
        yield


def _restore(number: int, wrapped: object, handler: Callable[..., Any]) -> None:
    if signal.getsignal(number) is wrapped:
        signal.signal(number, handler)


def _fork() -> int:
    """For processes=True. A fork in C could come while another thread holds the GIL."""
    streams = [each for each in (sys.stdout, sys.stderr) if isinstance(each, io.TextIOWrapper)]
    for stream in streams:
        stream.flush()
    if not (child := os.fork()):
        for stream in streams:
            stream.reconfigure(line_buffering=True)  # a worker ends without flushing
    return child


_FORK = Callback(c.fork_fn, _fork)


@contextlib.contextmanager
def _hosting(errors: list[BaseException]) -> Iterator[None]:
    with _defer_signals(errors):
        try:
            c.set_fork(_FORK, None)
            yield
        finally:
            c.set_fork(None, None)


def run_with(
    callbacks: Collection[Callback], function: Callable[[], int]
) -> tuple[int, BaseException | None]:
    """Call the library. Gives its status, and the first exception of a callback or a signal."""
    errors: list[BaseException] = []
    outer, _thread.errors = _thread.errors, errors
    try:
        with _hosting(errors) if outer is None else contextlib.nullcontext():
            status = function()
    finally:
        _thread.errors = outer
    for callback in callbacks:
        errors += callback.strays
        callback.strays.clear()
    return status, errors[0] if errors else None
