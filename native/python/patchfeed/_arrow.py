"""The Arrow files that hold a `datasets.Dataset`'s rows, for the compiled part to read."""

import sys
import tempfile
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ._batch import log
from ._errors import OptionError

ROWS_PER_BATCH = 256


@dataclass(frozen=True)
class Rows:
    files: list[str]
    indices: list[int] | None = None
    """Its rows among those of the files, unless it has them all, in order."""
    copy: "tempfile.TemporaryDirectory[str] | None" = None
    """Where the files are, if they had to be written. It goes with the last reference to it."""


def rows_of(inputs: Any, split: str | None) -> Rows | None:
    """Gives `None` for what is not from `datasets`."""
    datasets = sys.modules.get("datasets")
    if not hasattr(datasets, "DatasetDict") or datasets is None:
        return None
    if isinstance(inputs, datasets.IterableDataset | datasets.IterableDatasetDict):
        raise OptionError("a streaming dataset is not taken; give its name, with stream=True")
    if isinstance(inputs, datasets.DatasetDict):
        if split not in inputs and (split or len(inputs) != 1):
            raise OptionError(f"name a split of the DatasetDict, one of: {', '.join(inputs)}")
        return rows_of(inputs[split or next(iter(inputs))], None)
    if not isinstance(inputs, datasets.Dataset):
        return None
    if split is not None:
        raise OptionError("a datasets.Dataset is one split already")
    if inputs.format["type"] == "custom":
        log.warning("patchfeed: the dataset's transform is not applied; the model's recipe is")
    return in_place(inputs, datasets) or copied(inputs, datasets)


def in_place(dataset: Any, datasets: Any) -> Rows | None:
    """Its own files, if it is no more than a choice of their rows."""
    files = []
    for blocks in getattr(dataset.data, "blocks", [[dataset.data]]):
        if len(blocks) != 1 or not isinstance(blocks[0], datasets.table.MemoryMappedTable):
            return None
        if any(replay[0] != "replace_schema_metadata" for replay in blocks[0].replays):
            return None
        files.append(blocks[0].path)
    if not all(file.endswith(".arrow") for file in files) or has_relative_paths(dataset, datasets):
        return None
    chosen = dataset._indices
    return Rows(files, None if chosen is None else chosen.column(0).to_pylist())


def picture_columns(dataset: Any, datasets: Any) -> list[str]:
    """Those of one picture, and those of a list of them."""

    def item(kind: Any) -> Any:
        return kind[0] if isinstance(kind, list) else getattr(kind, "feature", kind)

    features = dataset.features.items()
    return [name for name, kind in features if isinstance(item(kind), datasets.Image)]


def pictures_in(cells: Any) -> Any:
    return cells.flatten() if hasattr(cells, "value_lengths") else cells


def is_relative(path: str | None) -> bool:
    return path is not None and "://" not in path and not Path(path).is_absolute()


def has_relative_paths(dataset: Any, datasets: Any) -> bool:
    """They start at the working directory, where a table's start at the table."""
    columns = (dataset.data.column(name) for name in picture_columns(dataset, datasets))
    return any(
        is_relative(path)
        for column in columns
        for chunk in map(pictures_in, column.chunks)
        if chunk.field("bytes").null_count
        for path in chunk.field("path").filter(chunk.field("bytes").is_null()).to_pylist()
    )


def copied(dataset: Any, datasets: Any) -> Rows:
    """Pictures that are files stay where they are."""
    arrow, folder = import_module("pyarrow"), tempfile.TemporaryDirectory(prefix="patchfeed-")
    file, schema = f"{folder.name}/rows.arrow", dataset.features.arrow_schema
    with arrow.ipc.new_stream(file, schema) as writer:
        for table in dataset.with_format("arrow").iter(ROWS_PER_BATCH):
            columns = {name: table[name] for name in schema.names}
            for name in picture_columns(dataset, datasets):
                columns[name] = with_absolute_paths(columns[name].combine_chunks(), arrow)
            writer.write_table(arrow.table(columns, schema))
    return Rows([file], copy=folder)


def with_absolute_paths(cells: Any, arrow: Any) -> Any:
    if not any(map(is_relative, pictures_in(cells).field("path").to_pylist())):
        return cells

    def absolute(cell: Any) -> Any:
        if isinstance(cell, list):
            return [*map(absolute, cell)]
        is_changed = cell and is_relative(cell["path"])
        return cell | {"path": str(Path.cwd() / cell["path"])} if is_changed else cell

    return arrow.array(map(absolute, cells.to_pylist()), cells.type)
