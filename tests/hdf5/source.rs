//! Types, keys and links, and the source under a pool.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use hdf5::globals::{H5T_IEEE_F64BE, H5T_STD_I16BE, H5T_STD_I32LE};
use hdf5::plist::DatasetCreate;
use hdf5::types::VarLenArray;
use patchfeed::hdf5::{Key, load, pad};
use patchfeed::{Array, DType, Loader, Order, Pool};

use crate::files::{Fixture, assert_says, create_as, put};

#[test]
fn booleans_scalars_and_empty_arrays_keep_their_type_and_shape() {
    let fixture = Fixture::new(|file| {
        put(file, "flags", &[true, false, true]);
        file.new_dataset::<f64>().create("scalar").unwrap().write_scalar(&2.5).unwrap();
        file.new_dataset::<u64>().shape((0.., 8)).chunk([4, 8]).lzf().create("empty").unwrap();
    });
    assert_eq!(fixture.read("flags"), Ok(Array::from_slice([3], &[true, false, true]).unwrap()));
    assert_eq!(fixture.read("scalar"), Ok(Array::from_slice([], &[2.5_f64]).unwrap()));
    assert_eq!(fixture.read("empty"), Ok(Array::from_slice::<u64>([0, 8], &[]).unwrap()));
}

#[test]
fn an_enum_reads_as_its_integers() {
    #[derive(hdf5::H5Type, Clone, Copy)]
    #[repr(i16)]
    enum Label {
        Cat = -3,
        Dog = 400,
    }
    let fixture = Fixture::new(|file| drop(put(file, "labels", &[Label::Dog, Label::Cat])));
    assert_eq!(fixture.read("labels").unwrap().as_slice::<i16>().unwrap(), [400, -3]);
}

#[test]
#[allow(unsafe_code)]
fn big_endian_and_narrow_numbers_are_converted_on_both_paths() {
    let packed = DatasetCreate::build().chunk(2).shuffle().deflate(1).finish().unwrap();
    for how in [DatasetCreate::try_new().unwrap(), packed] {
        let fixture = Fixture::new(|file| {
            // SAFETY: The lock is held, and nothing else owns the copy.
            let three_bytes: hdf5::Datatype = hdf5::sync::sync(|| unsafe {
                let copy = hdf5_sys::h5t::H5Tcopy(*H5T_STD_I32LE);
                hdf5_sys::h5t::H5Tset_size(copy, 3);
                hdf5::from_id(copy).unwrap()
            });
            for (name, id) in
                [("i16", *H5T_STD_I16BE), ("f64", *H5T_IEEE_F64BE), ("i24", three_bytes.id())]
            {
                create_as(file, name, id, 3, &how).write(&[1_i16, -2, 300]).unwrap();
            }
        });
        assert_eq!(fixture.read("i16").unwrap().as_slice::<i16>().unwrap(), [1, -2, 300]);
        assert_eq!(fixture.read("f64").unwrap().as_slice::<f64>().unwrap(), [1.0, -2.0, 300.0]);
        assert_eq!(fixture.read("i24").unwrap().as_slice::<i32>().unwrap(), [1, -2, 300]);
    }
}

#[test]
fn rows_of_different_lengths_load_one_at_a_time() {
    let rows = [vec![1.5_f32, 2.5], vec![], vec![3.0; 5000]];
    let fixture = Fixture::new(|file| {
        let stored = rows.each_ref().map(|row| VarLenArray::from_slice(row));
        put(file, "plain", &stored);
        let packed = file.new_dataset::<VarLenArray<f32>>().shape(6).chunk(2).deflate(1);
        packed.create("packed").unwrap().write_slice(&stored, 0..3).unwrap();
    });
    for name in ["plain", "packed"] {
        for (row, expected) in (0..).zip(&rows) {
            let expected = Array::from_slice([expected.len()], expected).unwrap();
            assert_eq!(fixture.read(Key::row(name, row)), Ok(expected));
        }
        assert_says(fixture.read(name).unwrap_err(), "one row at a time");
    }
    assert_eq!(fixture.read(Key::row("packed", 5)).unwrap().shape(), [0]);
}

#[test]
fn listing_follows_other_files_and_survives_loops() {
    let fixture = Fixture::new(|file| {
        put(file, "b/c/x", &[1_u8]);
        put(file, "é |.", &[2_u8]);
        file.link_hard("b/c/x", "again").unwrap();
        file.link_hard("b", "b/c/loop").unwrap();
        file.link_soft("/b/c", "alias").unwrap();
        file.link_external("part.h5", "/", "part").unwrap();
    });
    let part = hdf5::File::create(fixture.folder.path().join("part.h5")).unwrap();
    // Its chunk's address means nothing in the first file.
    part.new_dataset_builder().with_data(&[3_u8]).chunk(1).shuffle().create("y").unwrap();
    part.link_external("part.h5", "/", "itself").unwrap();
    drop(part);

    assert_eq!(fixture.open().names().unwrap(), ["again", "b/c/x", "part/y", "é |."]);
    assert!(
        fixture.open().entries().unwrap().iter().any(|it| it.name == "alias" && it.is_soft_link)
    );
    for (key, value) in [("/b/c/x", 1), ("alias/x", 1), ("é |.", 2), ("part/y", 3)] {
        assert_eq!(fixture.read(key).unwrap().bytes(), [value]);
    }
}

fn sequences(count: usize) -> (Fixture, Vec<String>) {
    let names: Vec<String> = (1..=count).map(|len| format!("P{len}")).collect();
    let fixture = Fixture::new(|file| {
        for (len, name) in (1..).zip(&names) {
            let dataset = file.new_dataset::<f32>().shape([1, len, 4]).chunk([1, 1, 4]).lzf();
            dataset.create(name.as_str()).unwrap().write_raw(&vec![len as f32; len * 4]).unwrap();
        }
    });
    (fixture, names)
}

#[test]
fn a_kept_pool_gives_results_in_key_order_call_after_call() {
    let (fixture, _) = sequences(30);
    let pool = Pool::builder().workers(3).build(fixture.open()).unwrap();
    for seed in 0..3 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let lengths: Vec<usize> = (0..100).map(|_| rng.usize(1..=30)).collect();
        let keys = lengths.iter().map(|len| Key::new(format!("P{len}")));
        let mut reported = 0;
        let results = pool.load_with_progress(keys, |done, _| reported = done);
        assert_eq!((results.len(), reported), (100, 100));
        for (len, array) in lengths.into_iter().zip(results) {
            assert_eq!(array.unwrap().as_slice::<f32>().unwrap(), vec![len as f32; len * 4]);
        }
    }
}

#[test]
fn a_loader_pads_each_batch_to_its_longest() {
    let (fixture, names) = sequences(5);
    let pool = Pool::builder().workers(2).build(fixture.open()).unwrap();
    let order = Order::new(names.into_iter().map(Key::new).collect::<Vec<_>>());
    let mut loader = Loader::builder(pool, order).batch_size(3).start().unwrap();
    let shapes =
        loader.epoch().map(|batch| pad(&batch.unwrap().items, 1).unwrap().values.shape().to_vec());
    assert_eq!(shapes.collect::<Vec<_>>(), [[3, 1, 3, 4], [2, 1, 5, 4]]);
}

#[test]
fn the_one_call_form_names_a_failed_key_and_closes_the_file() {
    let (fixture, _) = sequences(2);
    let results = load(&fixture.path, ["P2", "P9", "P1"]).unwrap();
    assert_eq!(results[0].as_ref().unwrap().shape(), [1, 2, 4]);
    assert_eq!(results[1].as_ref().unwrap_err().to_string(), "P9: read: no such dataset");
    assert_eq!(results[2].as_ref().unwrap().dtype(), DType::F32);
    // libhdf5 refuses this while the file is open read-only.
    hdf5::File::open_rw(&fixture.path).unwrap();
}

#[test]
fn a_file_is_opened_read_only_and_left_unchanged() {
    let (fixture, _) = sequences(2);
    let before = fs::read(&fixture.path).unwrap();
    fs::set_permissions(&fixture.path, fs::Permissions::from_mode(0o444)).unwrap();
    let file = fixture.open();
    file.reader().read(&"P2".into()).unwrap();
    assert!(hdf5::File::open_rw(&fixture.path).is_err());
    assert!(fs::read(&fixture.path).unwrap() == before);
}

#[test]
fn a_file_that_the_program_already_has_open_can_be_read() {
    let (fixture, _) = sequences(2);
    let _theirs = hdf5::File::open(&fixture.path).unwrap();
    assert_eq!(fixture.read("P2").unwrap().len(), 8);
}

#[test]
fn a_group_with_two_names_is_listed_under_both_up_to_a_limit() {
    let doubling = |depth: usize| {
        Fixture::new(|file| {
            put(file, &format!("{}x", "a/".repeat(depth)), &[1_u8]);
            for above in (0..depth).map(|level| "a/".repeat(level)) {
                file.link_hard(&format!("{above}a"), &format!("{above}b")).unwrap();
            }
        })
    };
    assert_eq!(doubling(2).open().names().unwrap(), ["a/a/x", "a/b/x", "b/a/x", "b/b/x"]);
    let refusal = doubling(30).open().names().unwrap_err().to_string();
    assert!(refusal.contains("repeat more than 1000000 names"), "{refusal}");
}
