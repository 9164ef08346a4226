//! Zip archives.

use std::collections::HashSet;
use std::io::Write;

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, IBM866, SHIFT_JIS, UTF_8, WINDOWS_1252};
use flate2::Compression;
use flate2::write::DeflateEncoder;
use patchfeed::{Dataset, DatasetOptions, Kind};
use rawzip::extra_fields::ExtraFieldId;
use rawzip::{CompressionMethod, Header, ZipArchiveWriter};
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

/// The labels of a zip that has a picture in each of these folders, whose names it does not flag.
fn labels(folders: &[Vec<u8>], separator: u8, field: impl Fn(&[u8]) -> Vec<u8>) -> Vec<String> {
    let stand_in = |at: usize| {
        format!("{}/0.png", char::from(b'A' + at as u8).to_string().repeat(folders[at].len()))
    };
    let name = |at: usize| [&folders[at][..], &[separator], b"0.png"].concat();
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for at in 0..folders.len() {
        let (id, stand_in) = (ExtraFieldId::INFO_ZIP_UNICODE_PATH, stand_in(at));
        let file = archive.new_file(&stand_in).extra_field(id, &field(&name(at)), Header::CENTRAL);
        let (mut entry, config) = file.unwrap().start().unwrap();
        let descriptor = config.wrap(&mut entry).finish().unwrap().1;
        entry.finish(descriptor).unwrap();
    }
    let mut bytes = archive.finish().unwrap();
    for at in 0..folders.len() {
        let old = stand_in(at).into_bytes();
        while let Some(start) = bytes.windows(old.len()).position(|found| found == old) {
            bytes[start..][..old.len()].copy_from_slice(&name(at));
        }
    }
    let root = tempdir().unwrap();
    write(root.path().join("a.zip"), bytes);
    let options = DatasetOptions::default().labels(true);
    let dataset = Dataset::open_with([root.path().join("a.zip")], &options).unwrap();
    let label = |at| dataset.sample(at).fields()["label"].as_str().unwrap().to_owned();
    (0..dataset.len()).map(label).collect()
}

fn encoded(names: &str, encoding: &'static Encoding) -> Vec<Vec<u8>> {
    names.split(' ').map(|name| encoding.encode(name).0.into()).collect()
}

#[test]
fn names_in_a_code_page_are_read_in_it() {
    for separator in [b'/', b'\\'] {
        for (names, encoding) in [
            ("plain ソファ ミソファ 表 図表", SHIFT_JIS),
            ("イヌ ネコ", SHIFT_JIS),
            ("犬 猫 鳥 馬 能面", SHIFT_JIS),
            ("学校 汽车 飞机 小狗 乗客", GBK),
            ("小猫 狗 正常", GBK),
            ("馬 構造", SHIFT_JIS),
            ("許可 許", BIG5),
            ("許可 功能 成功 蓋子 餐廳", BIG5),
            ("고양이 강아지 자동차", EUC_KR),
            ("кошка собака птица", IBM866),
            ("café Bär niño", WINDOWS_1252),
            ("café 猫 кот", UTF_8),
        ] {
            let found = labels(&encoded(names, encoding), separator, |_| Vec::new());
            assert_eq!(found.join(" "), names, "{}", encoding.name());
        }
        for (dos, names) in [
            (&b"caf\x82 Gr\x94\xe1e a\xa4o"[..], "café Größe año"),
            (b"\x81ber \x8epfel", "über Äpfel"),
            (b"\x82t\x82", "été"),
        ] {
            let folders = Vec::from_iter(dos.split(|&byte| byte == b' ').map(Vec::from));
            assert_eq!(labels(&folders, separator, |_| Vec::new()).join(" "), names);
        }
    }
}

#[test]
fn names_that_mislead_the_guess_stay_apart() {
    for folders in [
        encoded("表 能 十 図表 代表", SHIFT_JIS),
        encoded("表a 能a", SHIFT_JIS),
        encoded("功 許 成功", BIG5),
        encoded("乗 昞 俓", GBK),
        // Shift-JIS has two codes for one sign, and none that ends in 0xFF.
        [encoded("ソファ テーブル", SHIFT_JIS), vec![vec![0x81, 0xE0], vec![0x87, 0x90]]].concat(),
        vec![vec![0x81, 0xFF], vec![0x82, 0xFF], vec![0x81, 0xFF, b'\\']],
    ] {
        let found = labels(&folders, b'/', |_| Vec::new());
        assert_eq!(HashSet::<&String>::from_iter(&found).len(), folders.len(), "{found:?}");
    }
}

#[test]
fn the_unicode_field_names_a_member_unless_it_is_of_an_older_name() {
    let field = |name: &[u8]| {
        let mut crc = flate2::Crc::new();
        crc.update(if name.starts_with(b"new") { b"old/0.png" } else { name });
        [&[1], &crc.sum().to_le_bytes()[..], "ไก่/0.png".as_bytes()].concat()
    };
    let folders = [b"???".to_vec(), b"\xe4\xa1\xe8".to_vec(), b"new".to_vec()];
    assert_eq!(labels(&folders, b'/', field), ["ไก่", "ไก่", "new"]);
}
