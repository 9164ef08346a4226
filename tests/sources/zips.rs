//! Zip archives.

use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use patchfeed::{Dataset, DatasetOptions, Kind};
use rawzip::{CompressionMethod, ZipArchiveWriter};
use tempfile::tempdir;

use crate::{keys, load, load_dataset, picture, write};

/// Every other member is deflated.
pub fn zip(members: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (number, (name, bytes)) in members.into_iter().enumerate() {
        let deflated = number % 2 == 1 && !bytes.is_empty();
        let method = if deflated { CompressionMethod::DEFLATE } else { CompressionMethod::STORE };
        let (mut entry, config) =
            archive.new_file(&name).compression_method(method).start().unwrap();
        let packer: Box<dyn Write> = match deflated {
            true => Box::new(DeflateEncoder::new(&mut entry, Compression::default())),
            false => Box::new(&mut entry),
        };
        let mut writer = config.wrap(packer);
        writer.write_all(&bytes).unwrap();
        let descriptor = writer.finish().unwrap().1;
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

fn three() -> Vec<u8> {
    zip((0..3).map(|n| (format!("{n}.png"), picture(n))))
}

/// Each picture's level, or the kind of its failure.
fn outcomes(archive: &[u8]) -> Vec<Result<u8, Kind>> {
    let root = tempdir().unwrap();
    write(root.path().join("a.zip"), archive);
    let outcomes = load(&root.path().join("a.zip")).into_iter();
    outcomes
        .map(|found| found.map(|item| item.patches.pixels()[0]).map_err(|why| why.kind))
        .collect()
}

#[test]
fn pictures_come_as_stored_with_their_folders_as_labels() {
    let root = tempdir().unwrap();
    let names = ["owl/1.png", "pets/cat/é.PNG", "README.txt", "__MACOSX/owl/._1.png"];
    write(
        root.path().join("a.zip"),
        zip(names.iter().zip(0..).map(|(name, n)| (name.to_string(), picture(n)))),
    );
    let options = DatasetOptions::default().labels(true);
    let dataset = Dataset::open_with([root.path().join("a.zip")], &options).unwrap();
    assert_eq!(keys(&dataset, root.path()), ["a.zip::owl/1.png", "a.zip::pets/cat/é.PNG"]);
    assert!(dataset.notes()[0].ends_with("a.zip: left out 1 .txt, 1 hidden"));
    let items = load_dataset(&dataset).into_iter().map(Result::unwrap);
    let found = items.map(|item| (item.patches.pixels()[0], item.fields["label"].clone()));
    assert_eq!(Vec::from_iter(found), [(0, "owl".into()), (1, "cat".into())]);
}

#[test]
fn a_zip64_directory_is_read_piece_by_piece() {
    let root = tempdir().unwrap();
    let name = |n| format!("{n:070}.png");
    let bytes = |n| if n == 69_999 { picture(7) } else { Vec::new() };
    write(root.path().join("a.zip"), zip((0..70_000).map(|n| (name(n), bytes(n)))));
    let dataset = Dataset::open([root.path().join("a.zip")]).unwrap();
    let wanted = (0..70_000).map(|n| format!("a.zip::{}", name(n)));
    assert!(keys(&dataset, root.path()).into_iter().eq(wanted));
}

#[test]
fn a_damaged_member_costs_itself_and_a_cut_archive_fails_once() {
    let whole = three();
    assert_eq!(outcomes(&[b"#!/bin/sh\n", &whole[..]].concat()), [Ok(0), Ok(1), Ok(2)]);
    let find = |mark: &[u8], nth| {
        let found = whole.windows(4).enumerate().filter(|(_, bytes)| *bytes == mark).nth(nth);
        found.unwrap().0
    };
    let (local, central) = (|nth| find(b"PK\x03\x04", nth), find(b"PK\x01\x02", 1));
    for (at, byte, kind) in [
        (local(1) + 50, 0x55, Kind::Damaged),
        (local(1), 0, Kind::Damaged),
        (central + 8, 1, Kind::Unsupported),
        (central + 10, 12, Kind::Unsupported),
        (central + 26, 0x70, Kind::Damaged),
        (central + 27, 0xf0, Kind::TooLarge),
    ] {
        let mut damaged = whole.clone();
        damaged[at] = byte;
        assert_eq!(outcomes(&damaged), [Ok(0), Err(kind), Ok(2)], "byte {at}");
    }
    assert_eq!(outcomes(&whole[..central]), [Err(Kind::CutShort)]);
}
