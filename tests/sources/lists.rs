//! `@LIST` inputs, and the dataset that any inputs make.

use std::path::Path;

use patchfeed::{Dataset, DatasetOptions, Error, List};
use tempfile::tempdir;

use crate::{keys, load_dataset, picture, tar, write};

fn at(list: &Path) -> String {
    format!("@{}", list.display())
}

fn names_in(list: &Path) -> Result<Vec<String>, Error> {
    let names = List::named_by(at(list).as_ref()).unwrap().names(|_| false)?;
    names.map(|name| Ok(name?.into_string().unwrap())).collect()
}

fn names(bytes: &[u8]) -> Vec<String> {
    let root = tempdir().unwrap();
    write(root.path().join("list"), bytes);
    names_in(&root.path().join("list")).unwrap()
}

#[test]
fn short_names_between_zero_bytes_are_not_utf16() {
    for wanted in [&["001", "002", "003"][..], &["1", "2", "3"], &["a.png", "b.png"]] {
        assert_eq!(names(format!("{}\0", wanted.join("\0")).as_bytes()), wanted);
    }
}

#[test]
fn the_documented_encodings_give_the_same_names() {
    let wanted = [
        "in/café’s.png",
        "año.jpg",
        "Größe.jpg",
        "naïve.jpg",
        "blåbær.png",
        "são joão.jpg",
        "é.jpg",
        "più.jpg",
        "œuf.png",
        "€5 – 10.jpg",
        "smørrebrød.jpg",
        "þórður.jpg",
        "20°.jpg",
        "è.png",
    ];
    let text = wanted.join("\r\n");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for list in [
        text.clone().into_bytes(),
        encoding_rs::WINDOWS_1252.encode(&text).0.into(),
        utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ] {
        assert_eq!(names(&list), wanted);
    }
}

#[test]
fn utf16_without_its_mark_and_utf32_are_refused() {
    let root = tempdir().unwrap();
    for list in [&b"a\0/\0b\0"[..], b"\0a\0.\0b", b"\xff\xfe\0\0a\0\0\0/\0\0\0"] {
        write(root.path().join("list"), list);
        let refusal = names_in(&root.path().join("list")).unwrap_err().to_string();
        assert!(refusal.contains("save it as UTF-8"), "{refusal}");
    }
}

#[test]
fn a_list_that_never_names_anything_is_refused() {
    let refusal = names_in("/dev/zero".as_ref()).unwrap_err().to_string();
    assert!(refusal.contains("/dev/zero") && refusal.contains("limit"), "{refusal}");
}

#[test]
fn many_samples_keep_their_places_on_any_thread() {
    let root = tempdir().unwrap();
    let wanted = Vec::from_iter((0..6000).map(|n| format!("{n:0200}.png")));
    write(root.path().join("list"), wanted.join("\n"));
    let dataset = Dataset::open([at(&root.path().join("list"))]).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(dataset.sample(3).key(), wanted[3]));
        assert_eq!(keys(&dataset, root.path()), wanted);
    });
}

#[test]
fn the_digest_is_the_one_in_stored_exports() {
    // FNV-1a of each key, a zero, and its count in eight bytes, worked out in Python.
    assert_eq!(Dataset::open(["a.png", "b/c.jpg"]).unwrap().digest(), 0x10f5_51d6_73ae_23e0);
}

#[test]
fn notes_say_what_was_left_out_and_what_gave_nothing() {
    let root = tempdir().unwrap();
    let path = |name| root.path().join(name).display().to_string();
    for name in ["in/a.png", "in/b.dng", "in/c.DNG", "in/d.psd", "in/.x", "none/Makefile", "list"] {
        write(path(name), "");
    }
    write(path("s.tar"), tar([("README", "notes"), ("0.png", "")]));
    let inputs =
        [path("in"), path("none"), format!("@{}", path("list")), path("s.tar"), path("gone")];
    let dataset = Dataset::open(inputs).unwrap();
    let notes = dataset.notes().iter().map(|note| note.replace(&path(""), ""));
    let wanted = [
        "in: left out 2 .dng, 1 .psd, 1 hidden",
        "none: left out 1 without an extension",
        "none gave no pictures",
        "@list gave no pictures",
        "s.tar: left out 1 without an extension",
    ];
    assert_eq!(Vec::from_iter(notes), wanted);
    assert_eq!(dataset.missing(), [path("gone")]);
    assert_eq!(keys(&dataset, root.path()), ["in/a.png", "s.tar::0.png", "gone"]);
}

#[test]
fn a_label_is_the_folder_that_directly_holds_the_picture() {
    let root = tempdir().unwrap();
    write(root.path().join("in/pets/007/a.png"), picture(0));
    write(root.path().join("s.tar"), tar([("./birds/owl/0.png", picture(0))]));
    let inputs = ["in", "s.tar", "in/pets/007/../007/./a.png"].map(|name| root.path().join(name));
    let dataset = Dataset::open_with(inputs, &DatasetOptions::default().labels(true)).unwrap();
    let labels =
        load_dataset(&dataset).into_iter().map(|item| item.unwrap().fields["label"].clone());
    assert_eq!(Vec::from_iter(labels), ["007", "owl", "007"]);
}

#[test]
#[cfg(feature = "hdf5")]
fn the_arrays_beside_hdf5_pictures_are_their_fields() {
    let root = tempdir().unwrap();
    let path = root.path().join("a.h5");
    let file = hdf5::File::create(&path).unwrap();
    let pictures = file.new_dataset::<u8>().shape([2, 16, 16]).create("x").unwrap();
    pictures.write_raw(&[[5_u8; 256], [6; 256]].concat()).unwrap();
    file.new_dataset_builder().with_data(&[5_i64, 6]).create("label").unwrap();
    drop((pictures, file));
    let items = load_dataset(&Dataset::open([format!("{}::x", path.display())]).unwrap());
    let found = items
        .iter()
        .flatten()
        .map(|item| (item.patches.pixels()[0], item.fields["label"].as_i64()));
    assert_eq!(Vec::from_iter(found), [(5, Some(5)), (6, Some(6))]);
}
