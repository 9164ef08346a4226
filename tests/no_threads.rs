//! The loader with no workers, which is all that wasm32 has. It runs there and natively.

use std::time::Duration;

use futures_lite::future::{block_on, poll_once};
use patchfeed::{
    Fault, Images, InMemory, Kind, Loader, MemoryImages, Order, Padding, Pool, Preprocessor,
    Recipe, Stage, Stream,
};
#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

const ICON: &[u8] = include_bytes!("../samples/icon.png");

fn recipe() -> Recipe {
    Recipe::jtp3().max_seq_len(4).unwrap()
}

fn pool() -> Pool<MemoryImages> {
    let pool = Pool::builder();
    let pool = if cfg!(target_arch = "wasm32") { pool } else { pool.workers(0) };
    pool.build(Images::new(recipe()).in_memory()).unwrap()
}

#[test]
fn a_loader_shuffles_fails_one_key_and_resumes() {
    let keys = (0..6).map(|n| InMemory::new(n, if n == 4 { &ICON[..60] } else { ICON }));
    let order = Order::new(keys).shuffle(42);
    let start = || Loader::builder(pool(), order.clone()).batch_size(2);
    let mut loader = start().start().unwrap();
    let first = loader.epoch().next().unwrap().unwrap();
    loader.close();
    let mut resumed = start().resume(loader.position().unwrap()).start().unwrap();
    let batches = Vec::from_iter([first].into_iter().chain(resumed.epoch().map(Result::unwrap)));

    let mut expected = order.indices(0).unwrap();
    expected.retain(|&index| index != 4);
    assert_eq!(Vec::from_iter(batches.iter().flat_map(|batch| batch.indices.clone())), expected);
    let errors = batches.iter().flat_map(|batch| &batch.errors);
    assert_eq!(
        Vec::from_iter(errors.map(|error| (&*error.key, error.stage))),
        [("4", Stage::Decode)]
    );
    let alone = Preprocessor::new(recipe()).process(ICON).unwrap();
    let collate = |items| recipe().collate(items, Padding::Budget).unwrap();
    assert_eq!(collate(&batches[0].items[..1]), collate(&[alone]));
}

#[test]
fn an_awaited_load_is_ready_at_once() {
    let results = block_on(poll_once(pool().load_async([InMemory::new("icon", ICON)])));
    assert!(results.unwrap()[0].is_ok());
}

#[test]
fn the_callers_reads_are_tried_again() {
    let tries = std::sync::atomic::AtomicU32::new(0);
    let read = move |_: &u32| match tries.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
        0 => {
            let mut fault = Fault::new(Stage::Read, "busy").of(Kind::Unavailable);
            fault.retry_after = Some(Duration::from_millis(1));
            Err(fault)
        }
        _ => Ok(ICON.to_vec()),
    };
    let pool = Pool::builder().workers(0).build(Images::new(recipe()).reading(read)).unwrap();
    drop(pool.pause().unwrap());
    assert!(pool.load([7])[0].is_ok());
}

#[test]
fn a_stream_gives_each_epoch() {
    struct Epochs(std::ops::Range<u64>);

    impl Stream for Epochs {
        type Item = u64;

        fn begin(&mut self, epoch: u64) -> Result<(), Fault> {
            self.0 = epoch..epoch + 2;
            Ok(())
        }

        fn next(&mut self) -> Option<(String, Result<u64, Fault>)> {
            self.0.next().map(|number| (number.to_string(), Ok(number)))
        }
    }

    let mut loader = Loader::stream(|_| Ok(Epochs(0..0))).workers(0).batch_size(2).start().unwrap();
    let items = (0..2).flat_map(|_| loader.epoch()).map(|batch| batch.unwrap().items);
    assert_eq!(Vec::from_iter(items), [[0, 1], [1, 2]]);
}
