//! Parquet files.
#![cfg(feature = "parquet")]

use std::path::Path;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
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
    let schema = parse_message_type(&format!("message m {{ {columns} required int64 label; }}"));
    let properties = WriterProperties::builder().set_compression(compression).build();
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
fn a_shuffle_mixes_three_row_groups_at_a_time() {
    let root = tempdir().unwrap();
    write(root.path().join("a.parquet"), file(HUB, &[PICTURE, NAME], 12, Compression::SNAPPY));
    let order = Dataset::open([root.path()]).unwrap().order().shuffle(1).indices(0).unwrap();
    assert!(!order.is_sorted());
    for window in order.chunks(12) {
        assert_eq!(std::collections::BTreeSet::from_iter(window.iter().map(|n| n / 4)).len(), 3);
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
