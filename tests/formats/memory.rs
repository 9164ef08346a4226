//! Memory follows the data that a file holds, not the size that it declares.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use jpeg_encoder::ColorType;
use patchfeed::{Draw, Fault, Kind, Preprocessor, Recipe, Stage};

use crate::write::{Tiff, bmp, chunk, gif, jpeg, png};
use crate::{Picture, every_host, pillow};

const SIDE: u16 = 13_000;

thread_local! {
    /// The largest block that this thread has asked for.
    static LARGEST: Cell<usize> = const { Cell::new(0) };
}

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

#[expect(unsafe_code, reason = "an allocator is the one way to see what is asked for")]
// SAFETY: both calls go to the system's allocator as they came.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}

fn overwrite(mut file: Vec<u8>, after: &[u8], skip: usize, bytes: &[u8]) -> Vec<u8> {
    let at = file.windows(after.len()).position(|window| window == after).unwrap() + after.len();
    file[at + skip..][..bytes.len()].copy_from_slice(bytes);
    file
}

fn huge_jpeg(name: &str, frame: u8) -> Vec<u8> {
    let size = [SIDE.to_be_bytes(); 2];
    overwrite(pillow::file(&format!("jpeg: {name}")), &[0xFF, frame], 3, size.as_flattened())
}

/// Small files that declare 13,000 x 13,000 pixels.
fn boasts() -> Vec<(String, Vec<u8>)> {
    let (side, small) = (u32::from(SIDE), Picture::waves((9, 7), 1));
    let mut files = Vec::new();
    for (name, frame) in [
        ("CMYK, progressive True", 0xC2),
        ("RGB, progressive True", 0xC2),
        ("CMYK, progressive False", 0xC0),
        ("lossless", 0xC3),
    ] {
        files.push((format!("JPEG, {name}"), huge_jpeg(name, frame)));
    }
    for compression in [1, 5, 8, 32773] {
        let tags = vec![
            (256, vec![side]),
            (257, vec![side]),
            (278, vec![side]),
            (258, vec![32; 8]),
            (277, vec![8]),
        ];
        files.push((
            format!("TIFF, {compression}"),
            Tiff { compression, tags, ..Tiff::default() }.write(&small, 2),
        ));
    }
    let one_strip =
        |compression| Tiff { compression, tags: vec![(278, vec![side])], ..Tiff::default() };
    let inner = huge_jpeg("CMYK, progressive True", 0xC2);
    files.push(("TIFF, JPEG".into(), one_strip(7).file([side, side, 4, 8], 5, &[inner])));
    files.push(("TIFF, fax".into(), one_strip(4).file([side, side, 1, 1], 0, &[vec![255; 9]])));

    let header =
        chunk(b"IHDR", &[[side.to_be_bytes(); 2].as_flattened(), &[16, 6, 0, 0, 1]].concat());
    files.push(("PNG".into(), overwrite(png(&small, true, &[], &[]), b"\x1a\n", 0, &header)));
    let file = gif(&small, (9, 7), &[0; 768], |_| {});
    files.push((
        "GIF".into(),
        overwrite(file, b",\0\0\0\0", 0, [SIDE.to_le_bytes(); 2].as_flattened()),
    ));
    let runs = [9, 1, 0, 2, 255, 255, 9, 1];
    files.push(("BMP".into(), bmp(40, (SIDE.into(), SIDE.into()), 8, 1, &[0; 1024], &runs)));
    let canvas = &(side - 1).to_le_bytes()[..3];
    let file = overwrite(pillow::file("webp: alpha"), b"VP8X", 8, &[canvas, canvas].concat());
    files.push((
        "WebP".into(),
        overwrite(file, b"\x9d\x01\x2a", 0, [SIDE.to_le_bytes(); 2].as_flattened()),
    ));
    files
}

#[every_host]
fn a_small_file_that_declares_a_huge_picture_fails_without_its_memory() {
    for (name, file) in boasts() {
        LARGEST.set(0);
        let fault = Preprocessor::new(Recipe::jtp3()).process(&file).err().unwrap();
        assert_eq!(fault.kind, Kind::CutShort, "{name}: {fault}");
        assert!(LARGEST.get() < 8 << 20, "{name} asked for {} bytes", LARGEST.get());
    }
}

#[every_host]
fn arithmetic_coding_that_would_fill_more_than_the_budget_from_nothing_is_refused() {
    let mut file = huge_jpeg("arithmetic", 0xC9);
    let frame = file.windows(2).position(|pair| pair == [0xFF, 0xC9]).unwrap();
    file[frame + 1] = 0xCA;
    let fault = Preprocessor::new(Recipe::jtp3()).prepare(&file, Draw::default()).err().unwrap();
    assert!(
        fault.kind == Kind::TooLarge && fault.message.contains("max_decoding_bytes"),
        "{fault}"
    );
}

#[every_host]
fn a_progressive_jpeg_is_charged_for_its_coefficients_only_when_they_are_held() {
    let picture = Picture::waves((256, 2048), 3);
    let regular = jpeg(&picture, ColorType::Rgb, |encoder| encoder.set_progressive(true));
    let last_scan = regular.windows(2).rposition(|pair| pair == [0xFF, 0xDA]).unwrap();
    // Our own decoder gives up on a file that leaves detail out.
    let unfinished = [&regular[..last_scan], b"\xff\xd9"].concat();
    let coefficients = 2 * picture.samples.len() as u64;
    let mut preprocessor = Preprocessor::new(Recipe::named("vit").unwrap());
    for (file, holds) in [(&regular, false), (&unfinished, true)] {
        let prepared = preprocessor.prepare(file, Draw::default()).unwrap();
        assert!(prepared.memory_bytes() < coefficients / 2);
        let mut more = 0;
        let reserve = |bytes| {
            more = bytes;
            Ok(())
        };
        prepared.run_within(reserve).unwrap();
        assert_eq!(more >= coefficients, holds);
    }
    let prepared = preprocessor.prepare(&unfinished, Draw::default()).unwrap();
    let refused = prepared.run_within(|_| Err(Fault::new(Stage::Limits, "no room")));
    assert_eq!(refused.err().unwrap().message, "no room");
}
