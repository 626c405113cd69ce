"""Entries that are hidden by NumPy's mask or pandas' NA, which np.asarray would expose."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._labels import LISTS, as_one_array, is_labelled, may_hold_arrays


def with_mask(values: Any) -> NDArray[Any]:
    """As an array, which is a masked one if any entry may be hidden."""
    if isinstance(values, LISTS):
        if may_hold_arrays(values) and _may_be_masked(values):
            return np.ma.stack([with_mask(each) for each in values])
    elif is_labelled(values) and hasattr(type(values), "isna"):
        kinds = list(values.dtypes) if values.ndim == 2 else [values.dtype]
        nullable = [not isinstance(kind, np.dtype) for kind in kinds]
        if any(nullable) and all(kind.kind in "biuf" for kind in kinds):
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
            return np.ma.array(numbers, mask=values.isna().to_numpy() & nullable)
    return values if isinstance(values, np.ma.MaskedArray) else np.asarray(as_one_array(values))


def _may_be_masked(items: Sequence[Any]) -> bool:
    return is_labelled(items) or any(isinstance(each, np.ma.MaskedArray) for each in items)
