//! Bad keys and bad files.

use hdf5::filters::Filter;
use hdf5::plist::DatasetCreate;
use hdf5::types::{FixedAscii, VarLenArray, VarLenUnicode};
use patchfeed::Stage;
use patchfeed::hdf5::{File, Key};

use crate::files::{Fixture, assert_says, create_as, put, write_first_chunk};

#[derive(hdf5::H5Type, Clone, Copy)]
#[repr(C)]
struct Record {
    id: u8,
}

#[test]
#[allow(unsafe_code)]
fn each_bad_key_fails_alone_and_says_why() {
    let fixture = Fixture::new(|file| {
        put(file, "group/good", &[7_u8, 8]);
        put(file, "text", &["a".parse::<VarLenUnicode>().unwrap()]);
        put(file, "fixed", &[FixedAscii::<4>::from_ascii("ab").unwrap()]);
        put(file, "records", &[Record { id: 1 }]);
        file.new_dataset::<u8>().create("scalar").unwrap();
        file.new_dataset::<u8>().shape(hdf5::Extents::Null).create("null").unwrap();
        file.link_soft("/gone", "dangling").unwrap();
        file.link_soft("/circle", "circle").unwrap();
        file.link_external("gone.h5", "/x", "elsewhere").unwrap();

        let exotic = DatasetCreate::build().chunk(4).finish().unwrap();
        // SAFETY: The lock is held, and the filter has no values. 1 marks it as optional.
        hdf5::sync::sync(|| unsafe {
            hdf5_sys::h5p::H5Pset_filter(exotic.id(), 499, 1, 0, std::ptr::null())
        });
        write_first_chunk(
            &create_as(file, "exotic", *hdf5::globals::H5T_STD_U8LE, 4, &exotic),
            b"????",
        );
    });
    let mut reader = fixture.open().reader();
    for (key, words) in [
        (Key::new("absent"), "no such dataset"),
        (Key::new("absent/deeper"), "no such dataset"),
        (Key::new("group/absent"), "no such dataset"),
        (Key::new("group/good/deeper"), "no such dataset"),
        (Key::new(""), "empty"),
        (Key::new("a\0b"), "zero byte"),
        (Key::new("group"), "a group"),
        (Key::new("/"), "a group"),
        (Key::new("dangling"), "the link dangling dangles"),
        (Key::new("dangling/x"), "the link dangling dangles"),
        (Key::new("circle"), "leads to itself"),
        (Key::new("elsewhere"), "another file"),
        (Key::new("text"), "unsupported type: it holds strings"),
        (Key::new("fixed"), "unsupported type: it holds strings"),
        (Key::new("records"), "unsupported type: it holds compound"),
        (Key::new("null"), "hold nothing"),
        (Key::new("exotic"), "needs the filter 499"),
        (Key::row("scalar", 0), "no rows"),
        (Key::row("group/good", 2), "no row 2: it has 2"),
        (Key::row("group/good", u64::MAX), "no row"),
    ] {
        assert_says(format!("{key} {}", reader.read(&key).unwrap_err()), words);
        assert_eq!(reader.read(&"group/good".into()).unwrap().bytes(), [7, 8]);
    }
}

/// The words are the fast path's own, which also shows that it is taken.
#[test]
fn a_damaged_chunk_fails_the_rows_in_it_and_no_others() {
    for (filter, stored, words) in [
        (Filter::Fletcher32, &b"12345678sum?"[..], "fails its Fletcher-32 checksum"),
        (Filter::Fletcher32, b"1", "fails its Fletcher-32 checksum"),
        (Filter::Deflate(1), b"not gzip", "has damaged gzip data"),
        (Filter::LZF, &[0x20, 9], "has damaged LZF data"),
        (Filter::LZF, &[0, 9], "is not of its declared size"),
        (Filter::Shuffle, b"123456789", "is not of its declared size"),
    ] {
        let fixture = Fixture::new(|file| {
            let dataset =
                file.new_dataset::<u16>().shape([2, 4]).chunk([1, 4]).set_filters(&[filter]);
            let dataset = dataset.create("x").unwrap();
            dataset.write_slice(&[5_u16; 4], (1, ..)).unwrap();
            write_first_chunk(&dataset, stored);
        });
        assert_eq!(
            fixture.read("x").unwrap_err().to_string(),
            format!("decode: the chunk at [0, 0] {words}")
        );
        assert_eq!(fixture.read(Key::row("x", 1)).unwrap().as_slice::<u16>().unwrap(), [5; 4]);
    }
}

#[test]
fn a_size_just_past_the_limit_is_refused() {
    let fixture = Fixture::new(|file| {
        put(file, "array", &[0_u16; 50]);
        put(file, "lists", &[VarLenArray::from_slice(&[0_u16; 50])]);
        file.new_dataset::<u16>().shape(1..).chunk(50).lzf().create("chunk").unwrap();
    });
    for key in [Key::new("array"), Key::row("lists", 0), Key::new("chunk")] {
        assert!(fixture.open().max_array_bytes(100).reader().read(&key).is_ok());
        let fault = fixture.open().max_array_bytes(99).reader().read(&key).unwrap_err();
        assert_eq!(fault.stage, Stage::Limits);
        assert_says(fault, "100 bytes, over max_array_bytes (99)");
    }
}

#[test]
fn a_petabyte_is_refused_but_its_rows_load() {
    let fixture = Fixture::new(|file| {
        let huge = file.new_dataset::<f64>().shape([1_usize << 40, 128]).chunk([1, 128]);
        huge.fill_value(1.5).lzf().create("x").unwrap();
    });
    assert_eq!(fixture.read("x").unwrap_err().stage, Stage::Limits);
    assert_eq!(
        fixture.read(Key::row("x", 1 << 39)).unwrap().as_slice::<f64>().unwrap(),
        [1.5; 128]
    );
}

#[test]
fn a_row_that_lies_about_its_length_is_refused_before_libhdf5_allocates_it() {
    let mut offset = 0;
    let fixture = Fixture::new(|file| {
        offset = put(file, "x", &[VarLenArray::from_slice(&[1_u64])]).offset().unwrap() as usize;
    });
    fixture.edit(|bytes| bytes[offset..offset + 4].fill(0xff));
    assert_says(fixture.read(Key::row("x", 0)).unwrap_err(), "[4294967295]");
}

#[test]
fn a_file_that_cannot_be_used_is_named_with_the_reason() {
    let fixture = Fixture::new(|file| drop(put(file, "x", &[1_u8; 20_000])));
    let refusal = || File::open(&fixture.path).unwrap_err();
    fixture.edit(|bytes| bytes.truncate(10_000));
    assert_says(refusal(), "test.h5: the file is cut short");
    fixture.edit(|bytes| bytes.truncate(20));
    assert_says(refusal(), "test.h5: ");
    fixture.edit(|bytes| *bytes = b"just some text".repeat(200));
    assert_says(refusal(), "test.h5: not an HDF5 file");
    fixture.edit(Vec::clear);
    assert_says(refusal(), "test.h5: not an HDF5 file");
    assert_says(File::open(fixture.folder.path()).unwrap_err(), "not a regular file");
    assert_says(File::open(fixture.folder.path().join("absent.h5")).unwrap_err(), "absent.h5: ");
}

#[test]
fn a_file_that_is_being_written_is_refused() {
    let fixture = Fixture::new(|file| drop(put(file, "x", &[1_u8])));
    let writer = std::fs::File::open(&fixture.path).unwrap();
    writer.lock().unwrap();
    assert_says(File::open(&fixture.path).unwrap_err(), "open for writing");
}
