"""Samples of none to many pictures, as pyarrow and `datasets` write them."""

import io
import json
import tarfile

import datasets
import patchfeed
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import transformers
from support import assert_same, delivered, draw, exported

COUNTS = [0, 2, 0, 1, 3, 11]
FILE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
PROCESSOR = transformers.Qwen2VLImageProcessor()


def png(picture):
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


@pytest.fixture
def samples(tmp_path):
    """Each sample's pictures, by the names of their files."""
    made = [
        {f"{n}.{at}.png": draw(60 + 30 * at, 120 - 9 * n, seed=20 * n + at) for at in range(count)}
        for n, count in enumerate(COUNTS)
    ]
    for name, picture in (item for sample in made for item in sample.items()):
        picture.save(tmp_path / name)
    return made


def messages(n):
    return [{"role": "user", "content": f"question {n}"}]


def write(path, table, **options):
    if path.suffix == ".parquet":
        return pq.write_table(table, path, **options)
    with pa.ipc.new_file(path, table.schema) as writer:
        return writer.write_table(table, max_chunksize=4)


def assert_loads(inputs, samples, turns=lambda fields: fields["messages"], **options):
    (batch,) = patchfeed.Loader(inputs, PROCESSOR, return_tensors="pt", **options)
    expected = PROCESSOR([it for sample in samples for it in sample.values()], return_tensors="pt")
    assert_same(batch.tensors, expected)
    assert [*map(turns, batch.fields)] == [*map(messages, range(len(samples)))]
    assert batch.picture_counts == [*map(len, samples)]
    tokens = (expected["image_grid_thw"].prod(1) // 4).split(batch.picture_counts)
    assert batch.token_counts == [own.sum() for own in tokens]


@pytest.mark.parametrize("suffix", [".parquet", ".arrow"])
@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (pa.list_(FILE), lambda name, picture: {"bytes": png(picture), "path": name}),
        (pa.large_list(FILE), lambda name, _: {"bytes": None, "path": name}),
        (None, lambda name, _: {"bytes": None, "path": name}),
        (pa.list_(pa.field("item", pa.binary(), False)), lambda _, picture: png(picture)),
        (pa.list_(pa.string()), lambda name, _: name),
    ],
)
def test_each_form_of_list_gives_the_processors_tensors(samples, tmp_path, suffix, kind, cell):
    lists = [None] + [[cell(*it) for it in sample.items()] for sample in samples[1:]]
    columns = {"images": pa.array(lists, kind), "messages": [*map(messages, range(len(lists)))]}
    table = pa.table(columns | {"tags": [["a", "b"]] * len(lists)})
    write(tmp_path / f"a{suffix}", table, row_group_size=5, data_page_size=1, write_batch_size=1)
    assert_loads(tmp_path / f"a{suffix}", samples)


@pytest.mark.parametrize("suffix", [".parquet", ".arrow"])
def test_a_null_is_no_picture_in_a_conversation_and_a_lost_one_in_a_list(tmp_path, suffix):
    def batch_of(**columns):
        write(path := tmp_path / f"{next(iter(columns))}{suffix}", pa.table(columns))
        (batch,) = patchfeed.Loader(path, PROCESSOR)
        return batch

    file, turns = {"bytes": png(draw(56, 56)), "path": None}, [messages(0)] * 2
    assert batch_of(messages=turns, image=[None, file]).picture_counts == [0, 1]
    assert batch_of(label=[0, 1], image=[None, file]).failed == [0]
    (error,) = batch_of(images=[[file, None], [file]]).errors
    assert "images[1]: the row has nothing" in str(error)
    text = batch_of(conversations=turns, images=[[], []])
    assert (text.picture_counts, text.tensors["pixel_values"].shape) == ([0, 0], (0, 1176))


def test_a_dataset_and_its_folders_give_their_lists(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [{"images": [*sample], "messages": messages(n)} for n, sample in enumerate(samples)]
    dataset = datasets.Dataset.from_list(rows).cast_column(
        "images", datasets.List(datasets.Image())
    )
    assert_loads(dataset, samples)
    dataset.save_to_disk(tmp_path / "saved")
    assert_loads(tmp_path / "saved", samples)

    lines = (json.dumps({"file_names": it["images"], "messages": it["messages"]}) for it in rows)
    (tmp_path / "README.md").write_text("---\nlicense: mit\n---\n")
    (tmp_path / "saved").rename(tmp_path / ".saved")
    (tmp_path / "metadata.jsonl").write_text("\n".join(lines))
    assert_loads(tmp_path, samples)


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_a_tars_members_are_one_sample_here_on_a_server_and_in_exports(samples, server, name):
    with tarfile.open(server.folder / name, "w:gz" if name.endswith("gz") else "w") as archive:
        for n, sample in enumerate(samples):
            (server.folder / f"{n}.json").write_text(json.dumps({"messages": messages(n)}))
            for member in sorted([*sample, f"{n}.json"]):
                archive.add(server.folder / member, member)
    options, url = {"image_column": "*", "parse_json": True}, f"{server.url}/{name}"
    for place, stream in (server.folder / name, False), (url, False), (url, True):
        assert_loads(place, samples, lambda it: it["json"]["messages"], stream=stream, **options)

    options |= {"batch_size": 1, "limits": {"max_pictures": 10}, "max_seq_len": 16}
    found = delivered(patchfeed.Loader(url, return_tensors="pt", **options))
    assert found[1] == [(f"{url}::5", "limits", "too_large")]
    flags = ["--image-column=*", "--parse-json", "--batch-size=1", "--max-pictures=10"]
    assert exported(url, *flags, "--max-seq-len=16", "--processes") == found
