"""Datasets by name give what `datasets` gives, and its own objects are inputs."""

import io
import json
import tarfile
import zipfile

import datasets
import numpy as np
import patchfeed
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import transformers
from PIL import Image
from support import assert_same, draw

FEATURES = datasets.Features(
    image=datasets.Image(), label=datasets.ClassLabel(names=["owl", "cat", "eel"])
)


def encoded(picture, **options):
    picture.save(buffer := io.BytesIO(), "PNG", **options)
    return buffer.getvalue()


def numbered(number):
    return encoded(Image.new("RGB", (16, 16), (number, 0, 0)))


def table(numbers):
    images = [{"bytes": numbered(number), "path": None} for number in numbers]
    labels = [number % 3 for number in numbers]
    return datasets.Dataset.from_dict({"image": images, "label": labels}, FEATURES)


def write(root, files, card="pretty_name: Birds"):
    """A file is a name, whose extension tells what it holds, or a name and its contents."""
    numbers = iter(range(256))

    def contents(file):
        name, given = (file, None) if isinstance(file, str) else file
        buffer = io.BytesIO()
        if name.endswith(".png"):
            buffer.write(numbered(next(numbers)))
        elif name.endswith(".zip"):
            with zipfile.ZipFile(buffer, "w") as archive:
                for member in given:
                    archive.writestr(*contents(member))
        elif name.endswith((".tar", ".tar.gz")):
            with tarfile.open(fileobj=buffer, mode="w:gz" if "gz" in name else "w") as archive:
                for member, data in map(contents, ["1.png", "0.png"]):
                    header = tarfile.TarInfo(member)
                    header.size = len(data)
                    archive.addfile(header, io.BytesIO(data))
        elif name.endswith("metadata.parquet"):
            pq.write_table(pa.Table.from_pylist(given), buffer)
        elif name.endswith(".parquet"):
            table([next(numbers), next(numbers)]).to_parquet(buffer)
        elif name.endswith(".jsonl"):
            buffer.write("\n".join(map(json.dumps, given)).encode())
        else:
            buffer.write(given.encode())
        return name, buffer.getvalue()

    for name, data in map(contents, [("README.md", f"---\n{card}\n---\n"), *files]):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return str(root)


def ours(inputs, **options):
    with patchfeed.Loader(inputs, "jtp3", max_seq_len=1, **options) as loader:
        return [
            (patches[0, 0], fields)
            for batch in loader
            for patches, fields in zip(batch.tensors["patches"], batch.fields, strict=True)
        ]


def theirs(rows):
    (column,) = (name for name, kind in rows.features.items() if isinstance(kind, datasets.Image))
    others = [name for name in rows.features if name != column and not name.startswith("__")]
    return [(row[column].getpixel((0, 0))[0], {name: row[name] for name in others}) for row in rows]


ROWS = [{"file_name": "b/1.png", "n": [1.5]}, {"file_name": "0.png", "n": []}]
PICTURES = ["0.png", "b/1.png", "unnamed.png"]
LAYOUTS = {
    "numbered": (["data/extra-00000-of-00001-ab.parquet", "data/train-00000-of-00001.parquet"],),
    "order of keywords": (
        ["val/0.parquet", "dev/0.parquet", "x_valid/0.parquet", "train/0.parquet"],
    ),
    "file names": (["b/train2.parquet", "a.training.parquet", "my eval.parquet", "rest.parquet"],),
    "commonest kind": (["0.tar", "1.tar", "0.parquet", "teaser.png"],),
    "compressed": (["train.tar.gz", "test.tar.gz"],),
    "classes": (["train/b/0.png", "train/a b/0.png", "train/a/1.png", "test/b/0.png"],),
    "uneven depths": (["a/0.png", "b/c/0.png"],),
    "order in a zip": ([("a.zip", ["b/c/0.png", "b/1.png", "z.png", "a-b/0.png", "a/0.png"])],),
    "metadata": ([*PICTURES, ("metadata.parquet", ROWS)],),
    "zipped lines": ([("a.zip", [*PICTURES, ("metadata.jsonl", ROWS)])],),
    "zipped parquet": ([("a.zip", [*PICTURES, ("metadata.parquet", ROWS)])],),
    "folder of a config": (
        ["x/train.parquet", "x/test.parquet", "y/train.parquet"],
        "configs: [{config_name: x, data_dir: x}]",
    ),
    "patterns": (
        ["a/0.parquet", "b/c/0.parquet", "b/1.parquet", "c.parquet"],
        "configs: [{config_name: x, data_files: ['b/**', 'a/*']}]",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_split_has_the_rows_and_classes_of_load_dataset(layout, tmp_path):
    name = write(tmp_path / "set", *LAYOUTS[layout])
    splits = datasets.load_dataset(name, cache_dir=str(tmp_path / "cache"))
    assert patchfeed.Dataset(name).splits == list(splits)
    for split, rows in splits.items():
        assert ours(name, split=split) == theirs(rows)
        classes = getattr(rows.features.get("label"), "names", None)
        assert patchfeed.Dataset(name, split=split).classes == classes


def test_several_splits_are_refused_or_all_named_in_a_stream_too(tmp_path):
    name = write(tmp_path, ["train.parquet", "test.parquet"])
    for inputs, stream in (name, False), (name, True), (patchfeed.Dataset(name), False):
        with pytest.raises(patchfeed.Error, match="one of: train, test; or all"):
            patchfeed.Loader(inputs, stream=stream)
    for stream in False, True:
        splits = [fields["split"] for _, fields in ours(name, split="all", stream=stream)]
        assert splits == ["train", "train", "test", "test"]


def test_partitions_are_columns_of_one_type(tmp_path):
    columns = {"year": [7, 10, None], "code": ["007", "10", "a/b"]}
    rows = pa.table({"image": [numbered(n) for n in range(3)], **columns})
    pq.write_to_dataset(rows, tmp_path, list(columns))
    expected = list(enumerate(rows.drop_columns("image").to_pylist()))
    for inputs, stream in (tmp_path, False), (tmp_path, True), (tmp_path / "**/*.parquet", False):
        assert sorted(ours(inputs, stream=stream), key=lambda row: row[0]) == expected


def test_inputs_that_number_their_classes_differently_have_none(tmp_path):
    table([0]).to_parquet(tmp_path / "0.parquet")
    renamed = table([1]).cast_column("label", datasets.ClassLabel(names=["cat", "owl"]))
    renamed.to_parquet(tmp_path / "1.parquet")
    dataset = patchfeed.Dataset(tmp_path)
    assert dataset.classes is None
    assert "1.parquet: its classes in label are not those" in dataset.notes[0]


def test_a_saved_dataset_and_any_view_of_it_are_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(range(9)).save_to_disk("saved", num_shards=2)
    saved = datasets.load_from_disk("saved")
    (tmp_path / "7.png").write_bytes(numbered(7))
    views = [
        saved,
        saved.shuffle(1).select([4, 0, 0]),
        saved.select(range(2, 7)),
        saved.filter(lambda row: row["label"]),
        saved.map(lambda row: {"twice": 2 * row["label"]}),
        saved.rename_column("image", "photo").add_column("n", range(9)),
        table(range(3)),
        datasets.Dataset.from_dict({"image": ["7.png"], "label": [1]}, FEATURES),
    ]
    for view in views:
        assert ours(view) == theirs(view)
        assert patchfeed.Dataset(view).classes == ["owl", "cat", "eel"]
    # Its caches now lie beside its own files.
    assert ours("saved") == theirs(saved)
    assert patchfeed.Dataset(views[1])[0][0].startswith(str(tmp_path / "saved"))
    both = datasets.DatasetDict(train=saved, test=views[1])
    assert ours(both, split="test") == theirs(views[1])
    with pytest.raises(patchfeed.Error, match="one of: train, test"):
        patchfeed.Loader(both)


@pytest.mark.parametrize("family", ["CLIP", "Qwen2VL", "Idefics3", "Siglip"])
def test_a_cell_is_opened_as_datasets_opens_it(family, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    (path := tmp_path / "a.png").write_bytes(encoded(draw(90, 60, channels=4), exif=exif))
    cells = [{"bytes": path.read_bytes(), "path": "b.png"}, {"bytes": None, "path": str(path)}]
    original = getattr(transformers, f"{family}ImageProcessor")()
    processor = patchfeed.Preprocessor(original)
    for cell in cells:
        expected = original(datasets.Image().decode_example(cell), return_tensors="pt")
        assert_same(processor(cell, return_tensors="pt"), expected)
        rows = datasets.Dataset.from_dict({"image": [cell]}).cast_column("image", datasets.Image())
        (batch,) = patchfeed.Loader(rows, original)
        assert np.array_equal(batch.tensors["pixel_values"], expected["pixel_values"])
