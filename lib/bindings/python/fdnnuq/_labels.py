"""The labels of pandas and xarray objects. Neither package is imported: users may lack both.

An object is put in the order of a `Layout`, which is usually that of the object it is paired with.
"""

import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from .errors import ArgumentError

# Made once, since they are tested at every solve whose result is a list.
LISTS, _NUMBERS = (list, tuple), (float, int)


class Axis(NamedTuple):
    size: int | None = None  # None for any
    labels: Any = None  # a pandas Index
    name: Hashable = None
    is_dimension: bool = False  # of xarray, where the name is a label too
    coordinates: Mapping[Hashable, Any] | None = None  # xarray's along it, also those of no index
    # The library's own names for the entries. Unlike labels, they may be of no concern to the user.
    names: Sequence[str] | None = None


class Layout(NamedTuple):
    axes: tuple[Axis, ...]
    parts: tuple["Layout | None", ...] = ()  # of each item, if it came from a list


def may_hold_arrays(items: Sequence[Any]) -> bool:
    """It spares a long list of numbers from being searched."""
    return bool(items) and not isinstance(items[0], _NUMBERS)


def is_labelled(values: Any) -> bool:
    if isinstance(values, LISTS):
        return may_hold_arrays(values) and any(map(is_labelled, values))
    pandas, xarray = sys.modules.get("pandas"), sys.modules.get("xarray")
    return (pandas is not None and isinstance(values, (pandas.Series, pandas.DataFrame))) or (
        xarray is not None and isinstance(values, (xarray.DataArray, xarray.Dataset))
    )


def as_one_array(values: Any) -> Any:
    """A Dataset's variables along a new first axis. Anything else is returned as it is."""
    if not hasattr(type(values), "data_vars"):
        return values
    if len({frozenset(each.dims) for each in values.data_vars.values()}) > 1:
        raise ArgumentError("the variables of a Dataset must all have the same dimensions")
    return values.to_array("variable")


def _dimension(values: Any, place: int) -> Axis:
    dim = values.dims[place]
    labels = values.indexes.get(dim)
    along = {name: each.variable for name, each in values.coords.items() if each.dims == (dim,)}
    is_named = dim != f"dim_{place}"  # which xarray makes up
    return Axis(values.shape[place], labels, dim if is_named else None, is_named, along)


def axes_of(values: Any) -> tuple[Axis, ...]:
    if not hasattr(type(values), "dims"):
        return tuple(Axis(len(index), index, index.name) for index in values.axes)
    values = as_one_array(values)
    return tuple(_dimension(values, place) for place in range(values.ndim))


def layout_of(values: Any) -> Layout | None:
    if not is_labelled(values):
        return None
    if isinstance(values, LISTS):
        return Layout((), tuple(map(layout_of, values)))
    return Layout(axes_of(values))


def named(names: Sequence[str] | None) -> Layout | None:
    """For a last axis whose entries the library knows by these names."""
    return None if names is None else Layout((Axis(names=names),))


def last_axis(values: Any) -> Layout | None:
    """For a last axis like that of `values`, or of each of its items."""
    layout = layout_of(values)
    if layout and layout.parts:
        return last_axis(values[0])
    return Layout(layout.axes[-1:]) if layout and layout.axes else None


def leading(values: Any, *names: str) -> Any:
    """With the axes of these names first, if it has them all."""
    layout = layout_of(values)
    if not layout or not set(names) <= {axis.name for axis in layout.axes}:
        return values
    if layout.axes[0].is_dimension:
        return values.transpose(*names, ...)
    return values if layout.axes[0].name == names[0] else values.T


def flattened(layout: Layout | None) -> Axis:
    """One axis for all the entries, in row-major order."""
    if not layout or not layout.axes or any(axis.labels is None for axis in layout.axes):
        return Axis()
    if len(layout.axes) == 1:
        return Axis(layout.axes[0].size, layout.axes[0].labels)
    labels = sys.modules["pandas"].MultiIndex.from_product([axis.labels for axis in layout.axes])
    return Axis(len(labels), labels)


def is_default(labels: Any) -> bool:
    """Whether pandas numbered the entries for want of labels."""
    is_range = isinstance(labels, sys.modules["pandas"].RangeIndex)
    return is_range and labels.name is None and labels.start == 0 and labels.step == 1


def names_of(layout: Layout | None) -> list[str] | None:
    """The labels as texts, if there are any of the user's own."""
    labels = flattened(layout).labels
    return None if labels is None or is_default(labels) else [str(each) for each in labels]
