//! Datasets whose elements lie in other files: virtual ones, and those with external storage.

use std::ffi::CStr;
use std::fs;

use hdf5::globals::H5T_STD_U16LE;
use hdf5::plist::dataset_create::DatasetCreateBuilder;
use hdf5::types::VarLenArray;
use hdf5::{Dataspace, Hyperslab, Selection, SliceOrIndex};
use hdf5_sys::h5p::H5Pset_virtual;
use hdf5_sys::h5s::{H5S_SELECT_SET, H5S_UNLIMITED, H5Sselect_hyperslab};
use patchfeed::Kind;
use patchfeed::hdf5::Key;

use crate::files::{Fixture, assert_says, create_as, put};

fn rows(start: usize, step: usize, count: usize) -> Hyperslab {
    vec![SliceOrIndex::SliceCount { start, step, count, block: 1 }].into()
}

/// A space in which blocks are selected without end.
#[allow(unsafe_code)]
fn endless(start: u64, step: u64, block: u64) -> Dataspace {
    let space = Dataspace::try_new(0..).unwrap();
    // SAFETY: The lock is held, and the space has one axis.
    let status = hdf5::sync::sync(|| unsafe {
        H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, &start, &step, &H5S_UNLIMITED, &block)
    });
    assert_eq!(status, 0);
    space
}

/// A file whose dataset `v` grows with the datasets `x` of these files, each with its selection in
/// `v` and in `x`. The `hdf5` crate would cut an endless selection short.
#[allow(unsafe_code)]
fn growing_file(sources: &[(&CStr, Dataspace, Dataspace)]) -> Fixture {
    let properties = DatasetCreateBuilder::new().finish().unwrap();
    for (file, here, there) in sources {
        // SAFETY: The lock is held, the ids are open, and the names are C strings.
        let status = hdf5::sync::sync(|| unsafe {
            H5Pset_virtual(properties.id(), here.id(), file.as_ptr(), c"x".as_ptr(), there.id())
        });
        assert_eq!(status, 0);
    }
    Fixture::new(|file| drop(create_as(file, "v", *H5T_STD_U16LE, 0.., &properties)))
}

/// A file with the virtual dataset `v` of `u16`s, whose fill value is 99.
fn virtual_file(len: usize, map: impl Fn(&mut DatasetCreateBuilder)) -> Fixture {
    Fixture::new(|file| {
        let mut properties = DatasetCreateBuilder::new();
        map(properties.fill_value(99_u16));
        create_as(file, "v", *H5T_STD_U16LE, [len], &properties.finish().unwrap());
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
    let fixture = virtual_file(5, |it| {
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
    let fixture = growing_file(&[
        (c"a.h5", endless(0, 4, 2), endless(0, 1, 1)),
        (c"b.h5", endless(2, 4, 2), endless(0, 1, 1)),
    ]);
    assert_says(fixture.read("v").unwrap_err(), "a.h5::x: no such file");
    add_source(&fixture, "a.h5", "x", &[0, 1, 4]);
    let gone = Err(Kind::NotFound);
    assert_eq!(by_row(&fixture, "v", 5), [Ok(0), Ok(1), gone, gone, Ok(4)]);
    add_source(&fixture, "b.h5", "x", &[2, 3]);
    assert_eq!(fixture.read("v").unwrap().as_slice::<u16>().unwrap(), [0, 1, 2, 3, 4]);
}

#[test]
fn a_gap_among_numbered_sources_is_an_error_and_not_the_end() {
    let fixture = growing_file(&[(c"%%%b.h5", endless(0, 2, 2), Dataspace::try_new(2).unwrap())]);
    add_source(&fixture, "%0.h5", "x", &[0, 1]);
    add_source(&fixture, "%2.h5", "x", &[4, 5]);
    assert_says(fixture.read("v").unwrap_err(), "%1.h5::x: no such file");
    assert_eq!(by_row(&fixture, "v", 6)[4..], [Ok(4), Ok(5)]);
}

#[test]
fn a_dataset_that_is_its_own_source_is_refused() {
    let fixture = virtual_file(2, |it| {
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
