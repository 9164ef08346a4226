"""Numbered samples, listed once, for any number of loaders."""

import copy
import json
import operator
import os
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

from . import _patchfeed
from ._batch import tell
from ._errors import OptionError
from ._recipe import Path

Inputs: TypeAlias = Path | Iterable[Path]
Same = TypeVar("Same", bound="Dataset")


def names_of(inputs: Inputs) -> list[str]:
    listed = [inputs] if isinstance(inputs, str | bytes | os.PathLike) else inputs
    return [os.fsdecode(name) for name in listed]


class Dataset:
    """The samples of files, folders, `@LIST`s, archives, tables and HDF5 datasets, local or remote.

    With `labels`, the name of the folder that directly holds a picture is its field `label`.
    `image_column` names the column, or the tar member's extension, that holds the picture.
    """

    def __init__(
        self, inputs: Inputs, *, labels: bool = False, image_column: str | None = None
    ) -> None:
        options = {"labels": labels, "image_column": image_column}
        self._listed = _patchfeed.Dataset(names_of(inputs), options)
        tell(self.notes, [])

    @property
    def notes(self) -> list[str]:
        """What the listing left out."""
        return self._listed.notes

    def __len__(self) -> int:
        return len(self._listed)

    def __getitem__(self, index: int) -> tuple[str, dict[str, Any]]:
        """A sample's key and fields. Those of a tar, Parquet or HDF5 file come only in a batch."""
        key, fields = self._listed.sample(range(len(self))[operator.index(index)])
        return key, json.loads(fields)

    def select(self: Same, indices: Iterable[int]) -> Same:
        """The samples with these indices, each once and in their listed order, numbered anew."""
        wanted = set(map(operator.index, indices))
        if min(wanted, default=0) < 0:
            raise OptionError(f"there is no sample {min(wanted)}")
        selected = copy.copy(self)
        selected._listed = self._listed.select(wanted)
        return selected


class ClassFolder(Dataset):
    """torchvision's `ImageFolder`: each picture's field `label` is the number of its top folder."""

    classes: list[str]
    """The folders' names, by number."""

    def __init__(self, root: Path) -> None:
        self._listed, self.classes = _patchfeed.Dataset.of_classes(os.fsdecode(root))
        tell(self.notes, [])
