"""An HDF5 file's arrays, by key, decompressed on all cores. It needs a build with HDF5."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from . import _patchfeed
from ._batch import TensorKind, converter
from ._errors import Error, Failure, failure
from ._recipe import Path

__all__ = ["AVAILABLE", "Key", "iterate", "load", "names"]

Key: TypeAlias = str | tuple[str, int]
"""A dataset's path, or that and one index of its first axis."""

AVAILABLE: bool = _patchfeed.HAS_HDF5


def names(path: Path) -> list[str]:
    """The paths of the file's datasets."""
    file = _name_of(path)
    return _patchfeed.array_names(file)


def iterate(
    path: Path,
    keys: Iterable[Key],
    *,
    return_tensors: TensorKind = None,
    workers: int | None = None,
    timeout: float | None = None,
    max_array_bytes: int | None = None,
) -> Iterator[Any]:
    """Each key's array or `Failure`, in order. Only a few are read ahead."""
    if isinstance(keys, str):
        raise TypeError("keys is a list of keys, not one")
    file, convert = _name_of(path), converter(return_tensors)
    pairs = [(key, None) if isinstance(key, str) else key for key in keys]
    options = {"workers": workers, "timeout": timeout, "max_array_bytes": max_array_bytes}
    outcomes = iter(_patchfeed.Arrays(file, pairs, options).next, None)
    return (failure(json.loads(it)) if isinstance(it, str) else convert(it) for it in outcomes)


def load(
    path: Path,
    keys: Iterable[Key] | None = None,
    *,
    progress: Callable[[int, int], object] | None = None,
    return_exceptions: bool = False,
    **options: Any,
) -> list[Any]:
    """One array for each key, in order, or for each of `names(path)`. `options` are `iterate`'s.

    It calls `progress(done, total)` after each key. A key that fails raises its `Failure`, or with
    `return_exceptions` has it in its place.
    """
    listed = names(path) if keys is None else keys if isinstance(keys, str) else list(keys)
    arrays = []
    for outcome in iterate(path, listed, **options):
        if isinstance(outcome, Failure) and not return_exceptions:
            raise outcome
        arrays.append(outcome)
        if progress is not None:
            progress(len(arrays), len(listed))
    return arrays


def _name_of(path: Path) -> str:
    if not AVAILABLE:
        raise Error(
            "this patchfeed was built without HDF5; install it again with "
            'MATURIN_PEP517_ARGS="--features hdf5-static" in the environment'
        )
    return os.fsdecode(path)
