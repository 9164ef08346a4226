//! Datasets whose elements lie in other files: virtual ones, and those with external storage.

use std::fs;

use hdf5::plist::dataset_create::DatasetCreateBuilder;
use hdf5::types::VarLenArray;
use hdf5::{Extent, Hyperslab, Selection, SliceOrIndex};
use patchfeed::Kind;
use patchfeed::hdf5::Key;

use crate::files::{Fixture, assert_says, create_as, put};

fn rows(start: usize, step: usize, count: usize) -> Hyperslab {
    vec![SliceOrIndex::SliceCount { start, step, count, block: 1 }].into()
}

fn endless(start: usize, step: usize, block: usize) -> Hyperslab {
    vec![SliceOrIndex::Unlimited { start, step, block }].into()
}

/// A file with the virtual dataset `v` of `u16`s, whose fill value is 99.
fn virtual_file(len: Extent, map: impl Fn(&mut DatasetCreateBuilder)) -> Fixture {
    Fixture::new(|file| {
        let mut properties = DatasetCreateBuilder::new();
        map(properties.fill_value(99_u16));
        create_as(file, "v", *hdf5::globals::H5T_STD_U16LE, [len], &properties.finish().unwrap());
    })
}

fn add_source(fixture: &Fixture, file: &str, name: &str, values: &[u16]) {
    put(&hdf5::File::create(fixture.folder.path().join(file)).unwrap(), name, values);
}

/// Each row's value, or its fault's kind.
fn by_row(fixture: &Fixture, name: &str, len: u64) -> Vec<Result<u16, Kind>> {
    let mut reader = fixture.open().reader();
    let read = |row| reader.read(&Key::row(name, row)).map_err(|fault| fault.kind);
    (0..len).map(read).map(|row| row.map(|array| array.as_slice().unwrap()[0])).collect()
}

#[test]
fn a_source_that_is_missing_or_short_fails_the_rows_that_need_it_and_is_named() {
    let fixture = virtual_file(5.into(), |it| {
        it.virtual_map("a.h5", "x", 2, Selection::All, 5, rows(0, 2, 2));
        it.virtual_map("/moved/b.h5", "x", 3, rows(1, 1, 2), 5, rows(1, 2, 2));
    });
    add_source(&fixture, "a.h5", "x", &[10, 12]);
    let gone = Err(Kind::NotFound);
    assert_eq!(by_row(&fixture, "v", 5), [Ok(10), gone, Ok(12), gone, Ok(99)]);
    assert_says(fixture.read("v").unwrap_err(), "/moved/b.h5::x: no such file");

    add_source(&fixture, "b.h5", "other", &[0, 11, 13]);
    assert_says(fixture.read("v").unwrap_err(), "b.h5::x: no such dataset");
    fs::write(fixture.folder.path().join("b.h5"), "text".repeat(999)).unwrap();
    assert_says(fixture.read("v").unwrap_err(), "b.h5::x: not an HDF5 file");
    add_source(&fixture, "b.h5", "x", &[0, 11]);
    assert_eq!(by_row(&fixture, "v", 4), [Ok(10), Ok(11), Ok(12), Err(Kind::CutShort)]);

    add_source(&fixture, "b.h5", "x", &[0, 11, 13]);
    let by_library =
        hdf5::File::open(&fixture.path).unwrap().dataset("v").unwrap().read_raw::<u16>();
    assert_eq!(by_library.unwrap(), [10, 11, 12, 13, 99]);
    assert_eq!(fixture.read("v").unwrap().as_slice::<u16>().unwrap(), [10, 11, 12, 13, 99]);
}

#[test]
fn a_missing_source_does_not_shorten_a_dataset_that_grows_with_it() {
    let growing = Extent::resizable(0);
    let fixture = virtual_file(growing, |it| {
        it.virtual_map("a.h5", "x", [growing], endless(0, 1, 1), [growing], endless(0, 4, 2));
        it.virtual_map("b.h5", "x", [growing], endless(0, 1, 1), [growing], endless(2, 4, 2));
    });
    assert_says(fixture.read("v").unwrap_err(), "a.h5::x: no such file");
    add_source(&fixture, "a.h5", "x", &[0, 1, 4]);
    let gone = Err(Kind::NotFound);
    assert_eq!(by_row(&fixture, "v", 5), [Ok(0), Ok(1), gone, gone, Ok(4)]);
    add_source(&fixture, "b.h5", "x", &[2, 3]);
    assert_eq!(fixture.read("v").unwrap().as_slice::<u16>().unwrap(), [0, 1, 2, 3, 4]);
}

#[test]
fn a_gap_among_numbered_sources_is_an_error_and_not_the_end() {
    let growing = Extent::resizable(0);
    let fixture = virtual_file(growing, |it| {
        it.virtual_map("%%%b.h5", "x", 2, Selection::All, [growing], endless(0, 2, 2));
    });
    add_source(&fixture, "%0.h5", "x", &[0, 1]);
    add_source(&fixture, "%2.h5", "x", &[4, 5]);
    assert_says(fixture.read("v").unwrap_err(), "%1.h5::x: no such file");
    assert_eq!(by_row(&fixture, "v", 6)[4..], [Ok(4), Ok(5)]);
}

#[test]
fn a_dataset_that_is_its_own_source_is_refused() {
    let fixture = virtual_file(2.into(), |it| {
        it.virtual_map(".", "v", 2, Selection::All, 2, Selection::All);
    });
    assert_says(fixture.read("v").unwrap_err(), "nested more than 8 deep");
}

#[test]
fn lists_come_from_their_source_too() {
    let fixture = Fixture::new(|file| {
        put(file, "x", &[VarLenArray::from_slice(&[7_u8, 8])]);
        let builder = file.new_dataset::<VarLenArray<u8>>();
        let builder = builder.virtual_map(".", "x", 1, Selection::All, 2, rows(0, 1, 1));
        let builder = builder.virtual_map("gone.h5", "x", 1, Selection::All, 2, rows(1, 1, 1));
        builder.shape(2).create("v").unwrap();
    });
    assert_eq!(fixture.read(Key::row("v", 0)).unwrap().bytes(), [7, 8]);
    assert_says(fixture.read(Key::row("v", 1)).unwrap_err(), "gone.h5");
}

#[test]
fn external_storage_that_is_missing_or_cut_short_fails_the_rows_in_it_and_is_named() {
    let data = tempfile::tempdir().unwrap();
    let [a, b] = ["a.raw", "b.raw"].map(|name| data.path().join(name).display().to_string());
    let fixture = Fixture::new(|file| {
        let builder = file.new_dataset::<u16>().external(&a, 0, 4).external(&b, 10, 4);
        builder.shape(4).create("x").unwrap().write_raw(&[1_u16, 2, 3, 4]).unwrap();
        let builder = file.new_dataset::<u16>();
        builder
            .virtual_map(".", "x", 4, rows(2, 1, 2), 2, Selection::All)
            .shape(2)
            .create("v")
            .unwrap();
    });
    assert_eq!(by_row(&fixture, "x", 4), [1, 2, 3, 4].map(Ok));
    fs::File::options().write(true).open(b).unwrap().set_len(13).unwrap();
    assert_says(fixture.read("x").unwrap_err(), "b.raw: cut short: it has 13 bytes of 14");
    assert_eq!(by_row(&fixture, "v", 2), [Ok(3), Err(Kind::CutShort)]);
    fs::remove_file(a).unwrap();
    assert_says(fixture.read("x").unwrap_err(), "a.raw: No such file");
    let gone = Err(Kind::NotFound);
    assert_eq!(by_row(&fixture, "x", 4), [gone, gone, Ok(3), Err(Kind::CutShort)]);
}
