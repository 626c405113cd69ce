"""Matching what a user's model returns to the data."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._align import Order, order_of
from ._core import Array, ArrayLike, masked_array
from ._labels import Axis, Layout, last_axis, layout_of
from .errors import ArgumentError

_NAME = "what the model returned"


class Data(NamedTuple):
    """What a model's results are matched to."""

    shape: tuple[int, ...] | None = None
    layout: Layout | None = None
    ignored: NDArray[np.bool_] | None = None  # laid flat: the outputs that have no datum


class Results:
    """Turns what the user's functions return into the library's order.

    It is apart from the model, so as to make no cycle with its callbacks.
    """

    def __init__(self, data: Data) -> None:
        self.data = data
        self.inputs: Layout | None = None
        self.outputs: Layout | None = None  # the model's own names, if the data have no labels
        self.seen = False
        self.own: Layout | None = None  # of the first result, if there was nothing to match it to
        self.order: Order | None = None  # of the latest result at one point

    def convert(self, result: Any, *rows: int) -> ArrayLike:
        """`rows` is the number of points, if the result is for several."""
        shape, layout = self.data.shape, self.data.layout or self.outputs
        values = masked_array(result, _NAME)
        if not (layout or self.seen):
            self.own = last_axis(result) if rows else layout_of(result)
        if layout and layout.axes and rows:
            layout = Layout((Axis(rows[0]), *layout.axes))
        order = order_of(result, _NAME, layout) if layout else None
        if order is not None:
            values = values.ravel()[order]
            # A row's entries ascend in the order that a result at one point would have.
            order = np.unique(order[0], return_inverse=True)[1] if rows else order
        elif shape and values.ndim > len(rows) + 1:
            self._check_table(values.shape[len(rows) :], shape)
        self.seen, self.order = True, order
        return values if type(values) is np.ndarray else self._unmasked(values, rows)

    @staticmethod
    def _check_table(each: tuple[int, ...], shape: tuple[int, ...]) -> None:
        """Outputs are matched to a table in order, so its transpose must not pass for it."""
        if each != shape and sum(size > 1 for size in shape) > 1:
            raise ArgumentError(f"the model returned shape {each}, but the data have shape {shape}")

    def _unmasked(self, values: NDArray[Any], rows: tuple[int, ...]) -> NDArray[Any]:
        """The library needs a number even for an output that is not fitted."""
        ignored = self.data.ignored
        mask = np.ma.getmaskarray(values).reshape(*rows, -1)
        if ignored is None or mask.shape[-1] != ignored.size or (mask & ~ignored).any():
            return values
        return np.asarray(np.ma.filled(values, 0))

    def cotangent(self, v: Array) -> Array:
        """In the order of the function's own results."""
        if self.order is None:
            return v
        return np.asarray(np.bincount(self.order.ravel(), v), float)
