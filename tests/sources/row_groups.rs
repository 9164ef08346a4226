//! Parquet files.
#![cfg(feature = "parquet")]

use std::path::Path;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, FixedLenByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use patchfeed::{Dataset, DatasetOptions, Kind};
use serde_json::json;
use tempfile::tempdir;

use crate::{keys, load, load_dataset, picture, write};

/// What one leaf column holds in row `n`.
type Leaf = fn(u8) -> Option<Vec<u8>>;

const HUB: &str = "required group image { optional binary bytes; optional binary path (UTF8); }";
const PICTURE: Leaf = |n| Some(picture(n));
const NAME: Leaf = |n| Some(format!("{n}.png").into());

/// Row groups of four rows, with `columns` and then the row's number as `label`.
fn file(columns: &str, leaves: &[Leaf], groups: u8, compression: Compression) -> Vec<u8> {
    written(
        columns,
        leaves,
        groups,
        WriterProperties::builder().set_compression(compression).build(),
    )
}

fn written(columns: &str, leaves: &[Leaf], groups: u8, properties: WriterProperties) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ {columns} required int64 label; }}"));
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema.unwrap()), properties.into())
            .unwrap();
    for rows in (0..groups).map(|group| 4 * group..4 * group + 4) {
        let mut group = writer.next_row_group().unwrap();
        for leaf in leaves {
            let levels = Vec::from_iter(rows.clone().map(|n| i16::from(leaf(n).is_some())));
            let values = Vec::from_iter(rows.clone().filter_map(leaf).map(ByteArray::from));
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<ByteArrayType>().write_batch(&values, Some(&levels), None).unwrap();
            column.close().unwrap();
        }
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<Int64Type>()
            .write_batch(&Vec::from_iter(rows.map(i64::from)), None, None)
            .unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

/// Each picture's level, which must be its label, or the kind of its failure.
fn outcomes(folder: &Path, file: &[u8]) -> Vec<Result<u8, Kind>> {
    let path = tempfile::Builder::new().suffix(".parquet").tempfile_in(folder).unwrap();
    write(&path, file);
    let level = |item: patchfeed::Loaded| {
        assert_eq!(json!(item.fields), json!({ "label": item.patches.pixels()[0] }));
        item.patches.pixels()[0]
    };
    load(path.path()).into_iter().map(|found| found.map(level).map_err(|why| why.kind)).collect()
}

#[test]
fn rows_load_with_their_fields_under_each_compression() {
    let (root, wanted) = (tempdir().unwrap(), Vec::from_iter((0..12).map(Ok)));
    let (zstd, gzip) = (Compression::ZSTD(<_>::default()), Compression::GZIP(<_>::default()));
    for compression in [Compression::SNAPPY, zstd, gzip] {
        assert_eq!(outcomes(root.path(), &file(HUB, &[PICTURE, NAME], 3, compression)), wanted);
    }
}

#[test]
fn pictures_that_are_left_in_their_pages_are_read_again_right() {
    use parquet::basic::Encoding::{DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY, PLAIN};
    use parquet::file::properties::WriterVersion::{PARQUET_1_0, PARQUET_2_0};
    // Each spans blocks of Snappy, and its checksum covers all of it.
    let large: Leaf = |n| {
        let mut random = fastrand::Rng::with_seed(n.into());
        let pixel = |at: usize| if (at / 999).is_multiple_of(2) { n } else { random.u8(..) };
        let (pixels, mut bytes) = (Vec::from_iter((0..256 * 256).map(pixel)), Vec::new());
        let mut encoder = png::Encoder::new(&mut bytes, 256, 256);
        encoder.set_compression(png::Compression::NoCompression);
        encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
        Some(bytes)
    };
    let root = tempdir().unwrap();
    for compression in
        [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::GZIP(<_>::default())]
    {
        for (version, encoding) in [
            (PARQUET_1_0, None),
            (PARQUET_1_0, Some(PLAIN)),
            (PARQUET_2_0, Some(PLAIN)),
            (PARQUET_2_0, Some(DELTA_LENGTH_BYTE_ARRAY)),
            (PARQUET_2_0, Some(DELTA_BYTE_ARRAY)),
        ] {
            let plain = WriterProperties::builder()
                .set_compression(compression)
                .set_writer_version(version);
            let mut properties = plain.set_write_batch_size(3).set_data_page_row_count_limit(3);
            if let Some(encoding) = encoding {
                let bytes = vec!["image".into(), "bytes".into()].into();
                properties =
                    properties.set_dictionary_enabled(false).set_column_encoding(bytes, encoding);
            }
            let file = written(HUB, &[large, NAME], 2, properties.build());
            assert_eq!(
                outcomes(root.path(), &file),
                Vec::from_iter((0..8).map(Ok)),
                "{encoding:?}"
            );
        }
    }
}

#[test]
fn a_row_without_bytes_is_read_from_its_path_or_fails_alone() {
    let root = tempdir().unwrap();
    write(root.path().join("1.png"), picture(1));
    let leaves: [Leaf; 2] = [|n| (n == 0).then(|| picture(0)), |n| NAME(n).filter(|_| n < 3)];
    let wanted = [Ok(0), Ok(1), Err(Kind::NotFound), Err(Kind::NotFound)];
    assert_eq!(outcomes(root.path(), &file(HUB, &leaves, 1, Compression::SNAPPY)), wanted);
}

#[test]
fn the_column_is_told_by_what_it_holds() {
    let root = tempdir().unwrap();
    let (hash, plain): (Leaf, _) = (|n| Some(vec![n; 16]), Compression::UNCOMPRESSED);
    let hashed = file("optional binary md5; optional binary a;", &[hash, PICTURE], 1, plain);
    assert_eq!(outcomes(root.path(), &hashed), [Ok(0), Ok(1), Ok(2), Ok(3)]);
    write(root.path().join("0.png"), picture(0));
    let named = file("optional binary md5; optional binary a (UTF8);", &[hash, NAME], 1, plain);
    assert_eq!(outcomes(root.path(), &named)[0], Ok(0));

    let path = root.path().join("pair.parquet");
    write(
        &path,
        file("optional binary a; optional binary b;", &[PICTURE, |_| PICTURE(9)], 1, plain),
    );
    assert!(Dataset::open([&path]).unwrap_err().to_string().contains("several columns: a, b;"));
    let dataset =
        Dataset::open_with([&path], &DatasetOptions::default().image_column("b")).unwrap();
    assert_eq!(load_dataset(&dataset)[0].as_ref().unwrap().patches.pixels()[0], 9);
    assert!(dataset.notes()[0].ends_with("left out the column a, which holds bytes"));
    assert_eq!(keys(&dataset, root.path())[3], "pair.parquet[3]");
}

#[test]
fn a_shuffle_mixes_all_local_row_groups_or_the_window_that_is_named() {
    let root = tempdir().unwrap();
    for name in ["a.parquet", "b.parquet", "c.parquet", "d.parquet"] {
        write(root.path().join(name), file(HUB, &[PICTURE, NAME], 48, Compression::SNAPPY));
    }
    let order = Dataset::open([root.path()]).unwrap().order().shuffle(1);
    for (order, groups) in [(order.clone(), 192), (order.window(3), 3)] {
        let indices = order.indices(0).unwrap();
        assert!(!indices.is_sorted());
        for window in indices.chunks(4 * groups) {
            let mixed = std::collections::BTreeSet::from_iter(window.iter().map(|n| n / 4));
            assert_eq!(mixed.len(), groups);
        }
    }
}

#[test]
fn damage_costs_its_row_group_and_a_cut_file_fails_once() {
    let (root, whole) = (tempdir().unwrap(), file(HUB, &[PICTURE, NAME], 2, Compression::SNAPPY));
    // The first page's header follows the four bytes of the signature; this is its unpacked size.
    let mut inflated = whole.clone();
    inflated[7..12].copy_from_slice(&[0xfe, 0xff, 0xff, 0xff, 0x0f]);
    let wanted = Vec::from_iter((0..8).map(|n| if n < 4 { Err(Kind::Damaged) } else { Ok(n) }));
    assert_eq!(outcomes(root.path(), &inflated), wanted);

    assert_eq!(outcomes(root.path(), &whole[..whole.len() - 1]), [Err(Kind::CutShort)]);
    let vast = [&whole[..whole.len() - 8], b"\xff\xff\xff\x7fPAR1"].concat();
    assert_eq!(outcomes(root.path(), &vast), [Err(Kind::TooLarge)]);
}

#[test]
fn a_filter_keeps_rows_with_their_fields() {
    let root = tempdir().unwrap();
    write(root.path().join("a.parquet"), file(HUB, &[PICTURE, NAME], 3, Compression::SNAPPY));
    let dataset = Dataset::open([root.path()]).unwrap();
    let kept = dataset.filter(|sample| sample.key().ends_with("1]")).unwrap();
    let labels = load_dataset(&kept).into_iter().map(|item| item.unwrap().fields["label"].clone());
    assert_eq!(Vec::from_iter(labels), [1, 11]);
}

#[test]
fn asking_for_labels_leaves_a_rows_own_label_and_makes_no_note() {
    let root = tempdir().unwrap();
    let path = root.path().join("cats/rows.parquet");
    write(&path, file(HUB, &[PICTURE, NAME], 1, Compression::SNAPPY));
    let dataset = Dataset::open_with([&path], &DatasetOptions::default().labels(true)).unwrap();
    assert_eq!(dataset.notes(), [""; 0]);
    assert_eq!(json!(load_dataset(&dataset)[2].as_ref().unwrap().fields), json!({ "label": 2 }));
}

/// The definition levels, repetition levels and values of one leaf of whole numbers.
type Levels<'a> = (&'a [i16], &'a [i16], &'a [i64]);

/// The column `a` in each row of a file of two pictures and `column`.
fn values(column: &str, leaves: &[Levels<'_>]) -> Result<serde_json::Value, Kind> {
    let schema = parse_message_type(&format!("message m {{ required binary image; {column} }}"));
    let pages =
        WriterProperties::builder().set_write_batch_size(1).set_data_page_row_count_limit(1);
    let mut writer =
        SerializedFileWriter::new(Vec::new(), schema.unwrap().into(), pages.build().into())
            .unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let pictures = [0, 1].map(|n| ByteArray::from(picture(n)));
    column.typed::<ByteArrayType>().write_batch(&pictures, None, None).unwrap();
    column.close().unwrap();
    for (defined, repeated, values) in leaves {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int64Type>().write_batch(values, Some(defined), Some(repeated)).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let path = tempfile::Builder::new().suffix(".parquet").tempfile().unwrap();
    write(&path, writer.into_inner().unwrap());
    let rows = load(path.path()).into_iter();
    rows.map(|row| row.map(|row| row.fields["a"].clone()).map_err(|why| why.kind)).collect()
}

/// The forms are those of LogicalTypes.md in the format's specification.
#[test]
fn lists_of_each_older_form_have_the_levels_that_the_format_gives_them() {
    let flat: Levels<'_> = (&[2, 2, 1], &[0, 1, 0], &[1, 2]);
    let nested: Levels<'_> = (&[3, 3, 2, 0], &[0, 2, 1, 0], &[1, 2]);
    let (plain, structs) = (json!([[1, 2], []]), json!([[{ "x": 1 }, { "x": 2 }], []]));
    for (list, leaves, wanted) in [
        ("repeated group list { required int64 element; }", vec![flat], plain.clone()),
        ("repeated group bag { required int64 item; }", vec![flat], plain.clone()),
        ("repeated int64 array;", vec![flat], plain.clone()),
        ("repeated group array { required int64 x; }", vec![flat], structs.clone()),
        ("repeated group a_tuple { required int64 x; }", vec![flat], structs),
        ("repeated group b_tuple { required int64 x; }", vec![flat], plain.clone()),
        (
            "repeated group element { required int64 x; required int64 y; }",
            vec![flat, flat],
            json!([[{ "x": 1, "y": 1 }, { "x": 2, "y": 2 }], []]),
        ),
        (
            "repeated group array (LIST) { repeated int64 array; }",
            vec![nested],
            json!([[[1, 2], []], null]),
        ),
        (
            "repeated group b { repeated int64 x; }",
            vec![nested],
            json!([[{ "x": [1, 2] }, { "x": [] }], null]),
        ),
    ] {
        assert_eq!(
            values(&format!("optional group a (LIST) {{ {list} }}"), &leaves),
            Ok(wanted),
            "{list}"
        );
    }
    assert_eq!(values("repeated int64 a;", &[(&[1, 1, 0], &[0, 1, 0], &[1, 2])]), Ok(plain));
}

#[test]
fn the_parts_of_a_struct_must_agree_on_their_lists() {
    let leaves: [Levels<'_>; 2] =
        [(&[1; 3], &[0, 1, 0], &[1, 2, 3]), (&[1; 3], &[0, 0, 1], &[1, 2, 3])];
    let column = "repeated group a { required int64 x; required int64 y; }";
    assert_eq!(values(column, &leaves), Err(Kind::Damaged));
}

#[test]
fn an_interval_is_a_field() {
    let schema =
        "message m { required binary image; required fixed_len_byte_array(12) a (INTERVAL); }";
    let schema = parse_message_type(schema).unwrap().into();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, <_>::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(&[picture(0).into()], None, None).unwrap();
    column.close().unwrap();
    let (mut column, value) =
        (group.next_column().unwrap().unwrap(), [1, 2, 3].map(u32::to_le_bytes));
    column
        .typed::<FixedLenByteArrayType>()
        .write_batch(&[value.concat().into()], None, None)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let path = tempfile::Builder::new().suffix(".parquet").tempfile().unwrap();
    write(&path, writer.into_inner().unwrap());
    let wanted = json!({ "months": 1, "days": 2, "nanoseconds": 3_000_000 });
    assert_eq!(load(path.path())[0].as_ref().unwrap().fields["a"], wanted);
}
