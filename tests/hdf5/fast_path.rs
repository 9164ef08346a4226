//! Whatever the layout, we read what libhdf5 reads.

use fastrand::Rng;
use hdf5::dataset::ChunkOpts;
use hdf5::filters::{Filter, ScaleOffset};
use hdf5::{Extent, H5Type, Hyperslab, SimpleExtents, SliceOrIndex};
use patchfeed::hdf5::ndarray::ArrayD;
use patchfeed::hdf5::{Key, f16};
use patchfeed::{Array, Element};

use crate::files::Fixture;

/// Noise, runs and repeats of earlier bytes, so that the compressors emit every kind of token.
fn values<T: bytemuck::Pod>(rng: &mut Rng, len: usize) -> Vec<T> {
    let (mut bytes, noise) = (vec![rng.u8(..)], rng.f32() * 1.3);
    while bytes.len() < len * size_of::<T>() {
        let count = if rng.u8(..8) == 0 { rng.usize(1..400) } else { rng.usize(1..12) };
        let distance = rng.usize(1..=bytes.len().min(1 << rng.clone().usize(..14)));
        let is_noise = rng.f32() < noise;
        for _ in 0..count {
            bytes.push(if is_noise { rng.u8(..) } else { bytes[bytes.len() - distance] });
        }
    }
    bytes.chunks_exact(size_of::<T>()).take(len).map(bytemuck::pod_read_unaligned).collect()
}

/// A dataset "x" of any rank, chunking and filter order, in either format, perhaps partly written.
fn random_file<T: H5Type + bytemuck::Pod>(rng: &mut Rng) -> Fixture {
    let rank = rng.usize(1..=4);
    let longest = [9000, 90, 16, 7][rank - 1];
    let shape: Vec<usize> = (0..rank).map(|_| rng.usize(1..=longest)).collect();
    let chunk: Vec<usize> = shape.iter().map(|&len| rng.usize(len.div_ceil(30)..=len)).collect();
    let compression = if rng.bool() { Filter::LZF } else { Filter::Deflate(rng.u8(..=9)) };
    let mut filters = vec![Filter::Shuffle, compression];
    filters.insert(rng.usize(..=2), Filter::Fletcher32);
    filters.retain(|_| rng.u8(..4) > 0);

    let mut options = hdf5::File::with_options();
    let is_latest = rng.bool();
    if is_latest {
        options.with_fapl(|access| access.libver_latest());
    }
    if rng.u8(..4) == 0 {
        options.with_fcpl(|creation| creation.userblock(512));
    }
    Fixture::with(&options, |file| {
        let is_chunked = rng.u8(..10) > 0;
        let extent = |&len: &usize| {
            if is_chunked && rng.u8(..4) == 0 { Extent::resizable(len) } else { len.into() }
        };
        let extents = SimpleExtents::from_vec(shape.iter().map(extent).collect());
        let mut builder = file.new_dataset::<T>().shape(extents).fill_value(values::<T>(rng, 1)[0]);
        if is_chunked {
            builder = builder.chunk(chunk).set_filters(&filters);
            if is_latest && rng.u8(..8) == 0 {
                builder = builder.chunk_opts(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS);
            }
        }
        let dataset = builder.create("x").unwrap();
        let is_partial = rng.u8(..3) == 0;
        let from: Vec<usize> =
            shape.iter().map(|&len| rng.usize(..if is_partial { len } else { 1 })).collect();
        let part: Vec<usize> = shape.iter().zip(&from).map(|(len, from)| len - from).collect();
        let data = values::<T>(rng, part.iter().product());
        let slab: Vec<SliceOrIndex> =
            from.iter().zip(&shape).map(|(&from, &to)| (from..to).into()).collect();
        dataset
            .write_slice(&ArrayD::from_shape_vec(part, data).unwrap(), Hyperslab::from(slab))
            .unwrap();
    })
}

fn check<T: H5Type + bytemuck::Pod + Element>(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let fixture = random_file::<T>(rng);
    let expected = hdf5::File::open(&fixture.path).unwrap().dataset("x").unwrap().read_dyn::<T>();
    let expected = Array::from_view(expected.unwrap().view());
    let file = fixture.open();
    let mut reader = file.reader();
    assert_eq!(reader.read(&"x".into()).unwrap(), expected, "seed {seed}");

    let rows = expected.shape()[0];
    let row_bytes = expected.bytes().len() / rows;
    let mut row = 0;
    for _ in 0..12 {
        row = if rng.u8(..4) == 0 { rng.usize(..rows) } else { (row + 1) % rows };
        let bytes = &expected.bytes()[row * row_bytes..][..row_bytes];
        let expected = Array::from_bytes(T::DTYPE, &expected.shape()[1..], bytes).unwrap();
        assert_eq!(reader.read(&Key::row("x", row as u64)).unwrap(), expected, "seed {seed}");
    }

    let one_row = (Key::row("x", row as u64), &expected.bytes()[row * row_bytes..][..row_bytes]);
    for (key, expected) in [(Key::new("x"), expected.bytes()), one_row] {
        let split = file.split(key, expected.len() / rng.usize(1..20)).unwrap();
        let (mut joined, mut placed) = (vec![0; split.bytes() as usize], 0);
        for (piece, bytes) in split.pieces() {
            let array = reader.read(&piece).unwrap();
            assert_eq!(array.bytes().len() as u64, bytes, "seed {seed}");
            let place = |at: u64, run: &[u8]| {
                joined[at as usize..][..run.len()].copy_from_slice(run);
                placed += run.len();
                Ok::<(), ()>(())
            };
            split.place(&piece, &array, place).unwrap();
        }
        assert!(joined == expected && placed == expected.len(), "seed {seed}");
    }
}

#[test]
fn wholes_rows_and_pieces_equal_libhdf5s_own_read() {
    let checks =
        [check::<u8>, check::<f16>, check::<i16>, check::<f32>, check::<i32>, check::<f64>];
    for seed in 0..900 {
        checks[seed % checks.len()](seed as u64);
    }
}

#[test]
fn a_filter_that_only_libhdf5_knows_gives_the_same_values() {
    let data: Vec<i32> = (0..1000).map(|n| n * 7 % 101 - 50).collect();
    let fixture = Fixture::new(|file| {
        let builder = file.new_dataset_builder().with_data(&data).chunk(64);
        builder.scale_offset(ScaleOffset::Integer(0)).shuffle().create("x").unwrap();
    });
    assert_eq!(fixture.open().info("x").unwrap().filters, ["scaleoffset", "shuffle"]);
    assert_eq!(fixture.read("x").unwrap().as_slice::<i32>().unwrap(), data);
}

#[test]
fn checksums_hold_for_long_odd_zero_and_saturated_chunks() {
    for (len, byte) in [(1, 0), (2, 255), (131_071, 255), (131_070, 255), (70_000, 0), (200_001, 7)]
    {
        let data = vec![byte as u8; len];
        let fixture = Fixture::new(|file| {
            file.new_dataset_builder()
                .with_data(&data)
                .chunk(len)
                .fletcher32()
                .create("x")
                .unwrap();
        });
        assert!(fixture.read("x").unwrap().bytes() == data, "{len} of {byte}");
    }
}

#[test]
fn pieces_stay_within_their_size_and_never_share_a_chunk() {
    let fixture = Fixture::new(|file| {
        file.new_dataset::<f32>().shape([1, 5000, 1280]).create("plain").unwrap();
        let packed = file.new_dataset::<u8>().shape([1000, 64, 64, 3]).chunk([500, 8, 8, 1]);
        packed.lzf().create("packed").unwrap();
    });
    let sizes = |name: &str| -> Vec<u64> {
        fixture.open().split(name.into(), 1 << 20).unwrap().pieces().map(|piece| piece.1).collect()
    };
    assert!(sizes("plain").iter().all(|&bytes| bytes <= 1 << 20) && sizes("plain").len() == 25);
    assert_eq!(sizes("packed"), [500 * 8 * 64 * 3; 16]);
}
