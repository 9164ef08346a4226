//! How time and peak heap grow with ten times the pixels, in each format, and with ten times the files.
//!
//! `cargo bench --bench formats` prints the table in docs/formats.md.

#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/formats/write/mod.rs"]
mod write;

use std::time::Instant;

use image_webp::EncoderParams;
use jpeg_encoder::ColorType;
use patchfeed::{Images, Loader, Order, Pool, Preprocessor, Recipe, walk};
use write::{Picture, Tiff};

mod heap {
    //! Counts the bytes that are allocated, which needs an allocator of its own.
    #![expect(unsafe_code, reason = "GlobalAlloc is an unsafe trait")]

    use std::alloc::{GlobalAlloc, Layout, System};
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static LIVE: AtomicUsize = AtomicUsize::new(0);
    static PEAK: AtomicUsize = AtomicUsize::new(0);

    struct Counting;

    #[global_allocator]
    static ALLOCATOR: Counting = Counting;

    // SAFETY: every call goes to the system allocator unchanged.
    unsafe impl GlobalAlloc for Counting {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
            // SAFETY: the caller keeps the same contract.
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
            LIVE.fetch_sub(layout.size(), Relaxed);
            // SAFETY: the caller keeps the same contract.
            unsafe { System.dealloc(pointer, layout) }
        }
    }

    /// The most that `work` held at once, in bytes.
    pub fn peak(work: impl FnOnce()) -> usize {
        let before = LIVE.load(Relaxed);
        PEAK.store(before, Relaxed);
        work();
        PEAK.load(Relaxed) - before
    }
}

type Size = (usize, usize);
type Writer = fn(Size) -> Vec<u8>;

const PICTURES: [(&str, Writer); 9] = [
    ("JPEG", |size| write::jpeg(&grainy(size, 3), ColorType::Rgb, |_| {})),
    ("JPEG, progressive", |size| {
        write::jpeg(&grainy(size, 3), ColorType::Rgb, |encoder| encoder.set_progressive(true))
    }),
    ("JPEG, CMYK", |size| write::jpeg(&grainy(size, 4), ColorType::Cmyk, |_| {})),
    ("PNG", |size| write::png(&grainy(size, 3), false, &[], &[])),
    ("WebP, lossy", |size| {
        let mut lossy = EncoderParams::default();
        (lossy.use_lossy, lossy.lossy_quality) = (true, 80);
        write::webp(&grainy(size, 3), |encoder| encoder.set_params(lossy))
    }),
    ("WebP, lossless", |size| write::webp(&grainy(size, 3), |_| {})),
    ("GIF", |size| write::gif(&grainy(size, 1), size, &grainy((256, 1), 3).bytes(), |_| {})),
    ("BMP", |size| {
        write::bmp(40, (size.0 as i32, size.1 as i32), 24, 0, &[], &grainy(size, 3).bytes())
    }),
    ("TIFF, deflate", |size| Tiff { compression: 8, ..Tiff::default() }.write(&grainy(size, 3), 2)),
];

fn grainy(size: Size, channels: usize) -> Picture {
    let (mut picture, mut rng) = (Picture::waves(size, channels), fastrand::Rng::with_seed(1));
    picture.samples.iter_mut().for_each(|sample| *sample += rng.u16(..8));
    picture
}

/// The best time of three runs in milliseconds, and the peak heap in megabytes.
fn measure(work: impl Fn()) -> (f64, f64) {
    (0..3).fold((f64::MAX, 0.0), |(best, _), _| {
        let start = Instant::now();
        let peak = heap::peak(&work);
        (best.min(start.elapsed().as_secs_f64() * 1e3), peak as f64 / 1e6)
    })
}

fn report(name: &str, [(ms, mb), (more_ms, more_mb)]: [(f64, f64); 2]) {
    let (time, memory) = (more_ms / ms, more_mb / mb);
    println!(
        "| {name} | {ms:.0} | {more_ms:.0} | {time:.1} | {mb:.1} | {more_mb:.1} | {memory:.1} |"
    );
}

fn load_folder(files: usize) -> (f64, f64) {
    let folder = tempfile::tempdir().unwrap();
    let file = write::jpeg(&grainy((160, 120), 3), ColorType::Rgb, |_| {});
    (0..files).for_each(|index| {
        std::fs::write(folder.path().join(format!("{index}.jpg")), &file).unwrap()
    });
    measure(|| {
        let order = Order::new(walk(folder.path()).map(Result::unwrap));
        let pool = Pool::builder().workers(1).build(Images::new(Recipe::jtp3())).unwrap();
        let mut loader = Loader::builder(pool, order).batch_size(32).epochs(1).start().unwrap();
        assert_eq!(loader.epoch().map(|batch| batch.unwrap().items.len()).sum::<usize>(), files);
    })
}

fn main() {
    println!(
        "| input | ms | ms at 10× | ratio | heap MB | heap MB at 10× | ratio |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for (name, write) in PICTURES {
        let process = |file: Vec<u8>| {
            measure(|| drop(Preprocessor::new(Recipe::jtp3()).process(&file).unwrap()))
        };
        report(name, [(1264, 950), (4000, 3000)].map(write).map(process));
    }
    report("1,000 small files", [1000, 10_000].map(load_folder));
}
