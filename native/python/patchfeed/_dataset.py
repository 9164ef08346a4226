"""Numbered samples, listed once, for any number of loaders."""

import copy
import json
import operator
import os
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, TypeVar

from . import _patchfeed
from ._arrow import rows_of
from ._batch import tell
from ._errors import OptionError
from ._recipe import Path, to_json

Inputs: TypeAlias = Path | Iterable[Path]
Task: TypeAlias = Literal["detection", "segmentation", "any"]
BoxFormat: TypeAlias = Literal[
    "xywh", "xyxy", "cxcywh", "yxyx", "xywhn", "xyxyn", "cxcywhn", "yxyxn"
]
Same = TypeVar("Same", bound="Dataset")


def names_of(inputs: Inputs) -> list[str]:
    listed = [inputs] if isinstance(inputs, str | bytes | os.PathLike) else inputs
    return [os.fsdecode(name) for name in listed]


def cache_of(cache: Path | bool) -> str | bool:
    return os.fsdecode(cache) if isinstance(cache, bytes | os.PathLike) else cache


class Dataset:
    """The samples of a dataset's name, files, folders, `@LIST`s, archives, tables and HDF5
    datasets, local or remote; or of a `datasets.Dataset`.

    `config` and `split` choose among a dataset's. Without a split it has them all, and if there are
    several no loader starts on it. With `labels`, the name of the folder that directly holds a
    picture is its field `label`. `image_column` names the column, or the tar member's extension,
    that holds the picture; in a tar, `"*"` or `"*.jpg"` makes one sample of all such pictures that
    share a name. `parts` names the members whose bytes come with it, and with `parse_json` its
    `json` members are fields as the values that they spell. The listing
    waits `patience` seconds for a server that is away. Remote files are kept on disk, up to
    `cache_bytes`; `cache` names another folder for them, or is `False`.

    `target` names the field, column, tar member or folder of the boxes or masks. Without it, `task`
    says which to look for; a `Loader` takes that from its model. `box_format` says what a box's
    numbers are, where a final `n` means shares of the picture. With `object_masks`, each box comes
    with its object's mask.
    """

    def __init__(
        self,
        inputs: Inputs,
        *,
        config: str | None = None,
        split: str | None = None,
        labels: bool = False,
        image_column: str | None = None,
        parts: Iterable[str] = (),
        parse_json: bool = False,
        target: str | None = None,
        task: Task | None = None,
        box_format: BoxFormat | None = None,
        object_masks: bool = False,
        patience: float | None = None,
        cache: Path | bool = True,
        cache_bytes: int | None = None,
        _model: _patchfeed.Recipe | None = None,
    ) -> None:
        options: dict[str, Any] = {"config": config, "labels": labels, "image_column": image_column}
        options["parts"] = [parts] if isinstance(parts, str) else list(parts)
        options["parse_json"] = parse_json
        options |= {"cache": to_json(cache_of(cache)), "cache_bytes": cache_bytes}
        options |= {"target": target, "task": task, "box_format": box_format}
        options["object_masks"] = object_masks
        rows = self._rows = rows_of(inputs, split)
        if rows is None:
            options |= {"split": split, "patience": patience, "for_loader": _model is not None}
            self._listed = _patchfeed.Dataset(names_of(inputs), options, _model)
        else:
            self._listed = _patchfeed.Dataset(rows.files, options | {"as_datasets": True}, _model)
            if rows.indices is not None:
                self._listed = self._listed.take(rows.indices)
        tell(self.notes, [])

    @property
    def notes(self) -> list[str]:
        """What the listing left out."""
        return self._listed.notes

    @property
    def configs(self) -> list[str]:
        """The variants of a dataset by name. Other inputs have none."""
        return self._listed.configs

    @property
    def splits(self) -> list[str]:
        """All the splits of its config, whichever was taken."""
        return self._listed.splits

    @property
    def classes(self) -> list[str] | None:
        """The class names of the field `label`, or else of the only field that has any."""
        return self._listed.classes

    @property
    def class_names(self) -> dict[str, list[str]]:
        """The class names of every field that has any, by number."""
        return self._listed.class_names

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
        selected._listed = self._listed.take(sorted(wanted))
        return selected


class ClassFolder(Dataset):
    """torchvision's `ImageFolder`: each picture's field `label` is the number of its top folder."""

    def __init__(self, root: Path) -> None:
        self._listed = _patchfeed.Dataset.of_classes(os.fsdecode(root))
        tell(self.notes, [])
