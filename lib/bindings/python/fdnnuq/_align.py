"""Putting values in a layout's order. What has no labels, on either side, goes by position."""

import itertools
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._labels import Axis, Layout, axes_of, flattened, is_default, is_labelled
from .errors import ArgumentError

Order = NDArray[np.intp]

# Real labels match to this share of their spacing, since 0.1 * 3 is not 0.3.
_ROUNDING = 1e-3


class _Mismatch(Exception):
    """Why two axes do not go together."""


def _some(labels: Sequence[Any]) -> str:
    return ", ".join(map(repr, labels[:5])) + (", ..." if len(labels) > 5 else "")


def _places(given: Any, wanted: Any) -> Order:
    """Where each wanted label is among the given, which are unique, or -1."""
    places: Order = given.get_indexer(wanted)
    if (places < 0).any() and given.dtype.kind == wanted.dtype.kind == "f" and len(given) > 1:
        ascending = given.dropna().sort_values()
        tolerance = _ROUNDING * np.diff(ascending).min(initial=math.inf)
        near = ascending.get_indexer(wanted, method="nearest", tolerance=tolerance)
        places = np.where(near < 0, places, given.get_indexer(ascending)[near])
    return places


def _every_level_order(labels: Any) -> list[Any]:
    if labels.nlevels == 1:
        return [labels]
    orders = itertools.permutations(range(labels.nlevels))
    return [labels.reorder_levels(list(order)) for order in orders]


def _level_orders(given: Any, wanted: Any) -> list[Any]:
    """The ways to read a MultiIndex, whose levels may stand in another order."""
    if given.nlevels == 1 or given.nlevels != wanted.nlevels:
        return [given]
    if None not in given.names and set(given.names) == set(wanted.names):
        return [given.reorder_levels(wanted.names)]
    return _every_level_order(given)


def _by_labels(given: Any, wanted: Any) -> Order:
    readings = _level_orders(given, wanted)
    if readings[0].equals(wanted):
        return np.arange(len(given))
    if not given.is_unique:
        repeated = _some(given[given.duplicated()].tolist())
        raise _Mismatch(f"it repeats {repeated}, so its labels must be the same and in one order")
    places = max((_places(each, wanted) for each in readings), key=lambda at: (at >= 0).sum())
    unused = np.bincount(places[places >= 0], minlength=len(given)) == 0
    faults = {"it lacks": wanted[places < 0], "it has the extra": given[unused]}
    if found := [f"{what} {_some(each.tolist())}" for what, each in faults.items() if len(each)]:
        raise _Mismatch(", and ".join(found))
    return places


def _by_names(given: Any, names: Sequence[str]) -> Order | None:
    """None if no label is among the names, whose case matters only where it tells two apart."""
    if is_default(given):
        return None
    folded = {name.casefold(): place for place, name in enumerate(names)}
    exact = {name: place for place, name in enumerate(names)}
    readings = (
        [exact.get(text, folded.get(text.casefold(), -1)) for text in map(str, reading)]
        for reading in _every_level_order(given)
    )
    places = min(readings, key=lambda each: each.count(-1))
    unknown = [label for label, place in zip(given.tolist(), places, strict=True) if place < 0]
    if len(unknown) == len(places):
        return None
    if unknown:
        raise _Mismatch(f"it has {_some(unknown)}, but the names are {_some(list(names))}")
    if len(set(places)) < len(places):
        raise _Mismatch("it repeats a name")
    return np.argsort(places)


def _joined(axis: Axis, names: Sequence[Any]) -> Any:
    """Labels for a dimension that has no index, from these coordinates along it."""
    columns = [(axis.coordinates or {})[name].values for name in names]
    return sys.modules["pandas"].MultiIndex.from_arrays(columns, names=names)


def _match(given: Axis, wanted: Axis) -> Order | None:
    """The given entries in the wanted order, or None if labels do not decide it."""
    if given.is_dimension and wanted.is_dimension and given.name != wanted.name:
        raise _Mismatch(f"it has the dimension {given.name!r} where {wanted.name!r} is wanted")
    if given.labels is not None and wanted.names is not None:
        return _by_names(given.labels, wanted.names)
    if given.labels is not None and wanted.labels is not None:
        try:
            return _by_labels(given.labels, wanted.labels)
        except _Mismatch:
            # pandas' own numbering says nothing about names or times, but may about other numbers.
            pair = given.labels, wanted.labels
            if not any(map(is_default, pair)) or all(each.dtype.kind in "iu" for each in pair):
                raise
    elif shared := [name for name in given.coordinates or () if name in (wanted.coordinates or ())]:
        return _by_labels(_joined(given, shared), _joined(wanted, shared))
    if wanted.size not in (None, given.size):
        raise _Mismatch(f"it has an axis of {given.size} entries where {wanted.size} are wanted")
    return None


def _pairings(given: Sequence[Axis], wanted: Sequence[Axis]) -> list[tuple[int, ...]]:
    """The places that the given axes may take: NumPy's first, and by name where one is shared."""
    names = [axis.name for axis in wanted]
    usual = tuple(range(len(wanted) - len(given), len(wanted)))
    every = [
        usual,
        *(p for p in itertools.permutations(range(len(wanted)), len(given)) if p != usual),
    ]
    known = [(i, axis.name) for i, axis in enumerate(given) if axis.name is not None]
    fitting = [p for p in every if all(names[p[i]] == name for i, name in known if name in names)]
    return fitting or every


def _choose_pairing(
    given: Sequence[Axis], wanted: Sequence[Axis]
) -> tuple[tuple[int, ...], list[Order | None]]:
    """The first of those that labels decide the most. Sizes alone never swap two axes."""
    found, faults = [], []
    is_column = [axis.size == 1 for axis in given] == [False, True] and wanted[-1].size == given[
        0
    ].size
    for rank, pairing in enumerate(_pairings(given, wanted)):
        try:
            orders = [_match(axis, wanted[to]) for axis, to in zip(given, pairing, strict=True)]
        except _Mismatch as fault:
            faults.append(fault)
            continue
        decided = sum(order is not None for order in orders)
        if decided == len(given):
            return pairing, orders
        if decided or not rank or is_column:
            found.append((decided, pairing, orders))
    if not found:
        raise faults[0]
    return max(found, key=lambda each: each[0])[1:]


def _arrange(given: Sequence[Axis], wanted: Sequence[Axis]) -> Order:
    pairing, orders = _choose_pairing(given, wanted)
    shape = [axis.size or 0 for axis in given]
    places = np.arange(math.prod(shape)).reshape(shape)
    for i, order in enumerate(orders):
        places = places if order is None else places.take(order, axis=i)
    absent = tuple(sorted(set(range(len(wanted))) - set(pairing)))
    return np.expand_dims(places.transpose(np.argsort(pairing)), absent)


def _is_stacked(axis: Axis, levels: int) -> bool:
    return axis.labels is not None and axis.labels.nlevels == levels > 1


def _order(given: Sequence[Axis], wanted: Sequence[Axis]) -> Order:
    """Also matches a table with its stacked form, and a single column with a vector."""
    if len(given) == 1 and _is_stacked(given[0], len(wanted)):
        whole = flattened(Layout(tuple(wanted)))
        if whole.size is not None:
            return _arrange(given, [whole]).reshape([axis.size or 0 for axis in wanted])
    if len(wanted) == 1 and _is_stacked(wanted[0], len(given)):
        whole = flattened(Layout(tuple(given)))
        if whole.size is not None:
            return _arrange([whole], wanted)
    if len(given) <= len(wanted):
        return _arrange(given, wanted)
    return _arrange(given, [Axis()] * (len(given) - len(wanted)) + list(wanted))


def order_of(values: Any, name: str, layout: Layout | None) -> Order | None:
    """Where each entry of the result is in `values` laid flat. None if position is all there is.

    Axes that the layout lacks come first, and those that `values` lacks have length 1.
    """
    if layout is None or not is_labelled(values):
        return None
    if isinstance(values, list | tuple):
        return _order_of_items(values, name, layout)
    if layout.parts:
        return None
    try:
        return _order(axes_of(values), layout.axes)
    except _Mismatch as fault:
        raise ArgumentError(
            f"the labels of {name} do not match: {fault}. To match by position, pass .to_numpy()"
        ) from None


def _order_of_items(items: Sequence[Any], name: str, layout: Layout) -> Order | None:
    parts = layout.parts
    if len(parts) != len(items):
        parts = (Layout(layout.axes[-np.ndim(items[0]) :]) if layout.axes else None,) * len(items)
    orders, start = [], 0
    for item, part in zip(items, parts, strict=True):
        order = order_of(item, name, part)
        plain = np.arange(np.size(item)).reshape(np.shape(item))
        orders.append(start + (plain if order is None else order))
        start += plain.size
    return np.array(orders)


def order_for_names(layout: Layout | None, name: str, names: Sequence[str] | None) -> Order | None:
    """How to put labelled entries in the order of the library's names. None if they may stay."""
    labels = flattened(layout).labels
    if labels is None or names is None:
        return None
    try:
        order = _by_names(labels, names)
    except _Mismatch as fault:
        raise ArgumentError(f"the labels of {name} do not match the model's: {fault}") from None
    return None if order is None or (np.diff(order) > 0).all() else order
