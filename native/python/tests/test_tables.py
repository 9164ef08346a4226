"""Parquet and Arrow files as pyarrow writes them."""

import contextlib
import io
from decimal import Decimal

import numpy as np
import patchfeed
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

BOX = pa.struct(
    [("id", pa.int32()), ("at", pa.list_(pa.float32(), 2)), ("tags", pa.list_(pa.utf8()))]
)
# Each column's type, a value, and that value as a field.
COLUMNS = {
    "flag": (pa.bool_(), True, True),
    "small": (pa.int8(), -3, -3),
    "unsigned": (pa.uint32(), 2**32 - 1, 2**32 - 1),
    "large": (pa.uint64(), 2**64 - 1, 2**64 - 1),
    "half": (pa.float16(), np.float16(1.5), 1.5),
    "nan": (pa.float64(), float("nan"), None),
    "null": (pa.null(), None, None),
    "text": (pa.large_string(), "é", "é"),
    "view": (pa.string_view(), "over twelve bytes long", "over twelve bytes long"),
    "short": (pa.string_view(), "inline", "inline"),
    "class": (pa.dictionary(pa.int8(), pa.utf8()), "cat", "cat"),
    "price": (pa.decimal128(20, 2), Decimal("-0.05"), "-0.05"),
    "day": (pa.date32(), -1, "1969-12-31"),
    "days": (pa.date64(), 86_400_000, "1970-01-02"),
    "second": (pa.time32("s"), 61, "00:01:01.000"),
    "time": (pa.time64("ns"), 61_000_000_007, "00:01:01.000000007"),
    "micros": (pa.timestamp("us", "UTC"), 7, "1970-01-01 00:00:00.000007 +00:00"),
    "nanos": (pa.timestamp("ns"), -1, "1969-12-31 23:59:59.999999999 +00:00"),
    "duration": (pa.duration("ms"), 5, 5),
    "grid": (pa.large_list(pa.list_(pa.int64())), [[1, None], [], None], [[1, None], [], None]),
    "boxes": (
        pa.list_(BOX),
        *[
            [
                {"id": 1, "at": [0.5, 2.0], "tags": ["a", "b"]},
                {"id": None, "at": [1.0, 1.0], "tags": None},
            ]
        ]
        * 2,
    ),
    "map": (pa.map_(pa.int32(), pa.utf8()), [(1, "a"), (2, None)], {"1": "a", "2": None}),
}


def picture(level):
    file = io.BytesIO()
    Image.new("L", (16, 16), level).save(file, "PNG")
    return file.getvalue()


def numbered(count):
    pictures = [{"bytes": picture(n), "path": None} for n in range(count)]
    return pa.table({"image": pictures, "id": range(count)})


def arrow(new, **options):
    def write(table, path, rows):
        with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, rows)

    return write


def parquet(**options):
    return lambda table, path, rows: pq.write_table(table, path, row_group_size=rows, **options)


WRITERS = {
    "stream.arrow": arrow(pa.ipc.new_stream),
    "file.arrow": arrow(pa.ipc.new_file),
    "snappy.parquet": parquet(max_rows_per_page=1),
    "zstd.parquet": parquet(compression="zstd", data_page_version="2.0", max_rows_per_page=2),
    "gzip.parquet": parquet(compression="gzip", use_dictionary=False, write_page_checksum=True),
}


def outcomes(path, **options):
    """The rows that load, each with its picture's level as its `id`; and the failures."""
    rows, errors = [], []
    for batch in patchfeed.Loader(path, "jtp3", max_seq_len=1, **options):
        levels = batch.tensors["patches"][:, 0, 0].tolist() if batch.keys else []
        assert levels == [int(fields["id"]) for fields in batch.fields]
        rows += batch.fields
        errors += batch.errors
    return rows, errors


@pytest.mark.parametrize("name", WRITERS)
def test_columns_of_every_type_give_the_same_fields(tmp_path, name):
    table = numbered(7)
    for column, (kind, value, _) in COLUMNS.items():
        table = table.append_column(column, pa.array([value, None] * 3 + [value], kind))
    WRITERS[name](table.append_column("hash", pa.array([b"x"] * 7)), tmp_path / name, 4)
    full = {column: field for column, (_, _, field) in COLUMNS.items()}
    wanted = [(dict.fromkeys(full) if n % 2 else full) | {"id": n} for n in range(7)]
    assert outcomes(tmp_path / name) == (wanted, [])
    dataset = patchfeed.Dataset(tmp_path / name)
    assert dataset.notes[0].endswith("left out the column hash, which holds bytes")


@pytest.mark.parametrize("name", ["stream.arrow", "snappy.parquet"])
@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary_view(), pa.utf8()])
def test_a_picture_is_plain_bytes_or_a_path(tmp_path, name, kind):
    for n in range(3):
        (tmp_path / f"{n}.png").write_bytes(picture(n))
    cells = [f"{n}.png" if kind == pa.utf8() else picture(n) for n in range(3)]
    table = pa.table({"md5": [bytes(99)] * 3, "a": pa.array(cells, kind), "id": range(3)})
    WRITERS[name](table, tmp_path / name, 2)
    assert outcomes(tmp_path / name) == ([{"id": n} for n in range(3)], [])


def test_a_list_may_be_longer_than_a_page_and_a_group_than_a_batch(tmp_path):
    rows = [{"image": picture(0), "id": 0, "a": list(range(n % 5))} for n in range(1030)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet", max_rows_per_page=100)
    assert [row["a"] for row in outcomes(tmp_path / "a.parquet")[0]] == [row["a"] for row in rows]


@pytest.mark.parametrize(
    "change", [(b"\x15\x0a\x15", b"\x15\x08\x15"), (b"\x03" + bytes(7), b"\x02" + bytes(7))]
)
def test_a_miscounted_page_or_a_failed_checksum_costs_its_whole_row_group(tmp_path, change):
    path, options = (
        tmp_path / "a.parquet",
        {"compression": "none", "use_dictionary": False, "write_statistics": False},
    )
    parquet(max_rows_per_page=5, write_page_checksum=True, **options)(numbered(20), path, 10)
    data, start = path.read_bytes(), pq.read_metadata(path).row_group(0).column(2).data_page_offset
    path.write_bytes(data[:start] + data[start:].replace(*change, 1))
    rows, errors = outcomes(path)
    assert [row["id"] for row in rows] == list(range(10, 20))
    assert [error.kind for error in errors] == ["damaged"] * 10


def test_arrow_rows_are_shuffled_freely(tmp_path):
    WRITERS["stream.arrow"](numbered(60), tmp_path / "a.arrow", 4)
    ids = [row["id"] for row in outcomes(tmp_path / "a.arrow", shuffle=1)[0]]
    assert sorted(ids) == list(range(60))
    assert len({n // 4 for n in ids[:12]}) > 3


def test_a_cut_arrow_stream_gives_its_whole_batches_and_others_say_what_they_are(tmp_path):
    path = tmp_path / "a.arrow"
    WRITERS["stream.arrow"](numbered(6), path, 4)
    path.write_bytes(path.read_bytes()[:-30])
    arrow(pa.ipc.new_file, compression="zstd")(numbered(1), tmp_path / "b.arrow", 1)
    (tmp_path / "c.arrow").write_text("text")
    rows, errors = outcomes(sorted(tmp_path.iterdir()))
    assert len(rows) == 4
    assert [error.kind for error in errors] == ["cut_short", "unsupported", "unsupported"]
    assert "from row 4 on" in errors[0].message
    assert "compressed" in errors[1].message


@pytest.mark.parametrize("name", ["stream.arrow", "file.arrow"])
def test_no_changed_byte_of_an_arrow_file_makes_its_listing_panic(tmp_path, name):
    table, path = numbered(1), tmp_path / name
    for column in ["view", "class", "price", "boxes", "map"]:
        table = table.append_column(column, pa.array([COLUMNS[column][1]], COLUMNS[column][0]))
    WRITERS[name](table, path, 1)
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(
            whole[:at] + bytes([whole[at] ^ (0xFF if at % 3 else 1)]) + whole[at + 1 :]
        )
        with contextlib.suppress(patchfeed.Error):
            assert len(patchfeed.Dataset(path)) > 0
