"""Layouts for tables that go together row by row, such as the inputs and outputs of runs."""

from typing import Any

import numpy as np

from ._align import order_of
from ._labels import Axis, Layout, is_labelled, last_axis, layout_of


def _is_transposed(values: Any, layout: Layout | None) -> bool:
    """Whether putting a labelled table in this order swaps its axes."""
    order = order_of(values, "the table", layout) if np.ndim(values) == 2 else None
    if order is None or not order.size:
        return False
    given_rows = order[0] // values.shape[1]
    return len(order) != len(values) or bool(given_rows.min() != given_rows.max())


def _row_axis(values: Any, last: Layout | None) -> Axis:
    layout = layout_of(values)
    if not layout or not layout.axes:
        return Axis()
    return layout.axes[1 if _is_transposed(values, last) else 0]


def rows_of(values: Any) -> Layout | None:
    """For a last axis that has an entry for each row of `values`."""
    return Layout((_row_axis(values, None),)) if is_labelled(values) else None


def rows_like(
    first: Any, values: Any, last: Layout | None = None, first_last: Layout | None = None
) -> Layout | None:
    """For `values` that have a row for each of `first`. The last axis of either may be known."""
    if not is_labelled(values):
        return None
    axes = [_row_axis(first, first_last)] + [Axis()] * (np.ndim(values) - 1)
    if last and last.axes and len(axes) > 1:
        axes[-1] = last.axes[-1]
    return Layout(tuple(axes))


def columns_of(first: Any, values: Any) -> Layout | None:
    """For the last axis that a table has once its rows are those of `first`."""
    layout = layout_of(values)
    if not layout or len(layout.axes) != 2:
        return last_axis(values)
    return Layout((layout.axes[0 if _is_transposed(values, rows_like(first, values)) else 1],))
