//! The loader's own costs, beside those of PyTorch's DataLoader.
//!
//! `PYTHON=python3 cargo bench -p patchfeed --features process --bench loader`, where that Python
//! has torch.

use std::error::Error;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use patchfeed::{Draw, Fault, Load, Loader, Order, Pool, ProcessSource, WorkerInfo};
use serde_bytes::ByteBuf;

type Outcome<T> = Result<T, Box<dyn Error>>;

const WORKERS: usize = 2;
const CHILD: &str = "--child";
/// One image under the default recipe.
const ITEM_BYTES: usize = 1024 * 16 * 16 * 3;

/// A source made of a function.
struct Source<K, T>(fn(&K) -> T);

impl<K: Clone + Send + Sync + 'static, T: Send + 'static> Load for Source<K, T> {
    type Key = K;
    type Item = T;
    type State = ();

    fn start(&self, _: WorkerInfo) -> Result<(), Fault> {
        Ok(())
    }

    fn load(&self, (): &mut (), key: &K, _: Draw) -> Result<T, Fault> {
        Ok(self.0(key))
    }

    fn name(&self, _: &K) -> String {
        String::new()
    }
}

fn large_items() -> Source<u64, ByteBuf> {
    Source(|&key| ByteBuf::from(vec![key as u8 | 1; ITEM_BYTES]))
}

fn main() -> Outcome<()> {
    if std::env::args().any(|argument| argument == CHILD) {
        return Ok(patchfeed::serve(large_items())?);
    }
    ten_million_keys()?;
    slow_consumer()?;
    processes()?;
    overhead()
}

fn report(what: &str, figure: f64, target: f64) {
    let verdict = if figure < target { "met" } else { "MISSED" };
    println!("{what}: {figure:.4} (target under {target}: {verdict})");
}

fn ten_million_keys() -> Outcome<()> {
    let before = peak_kilobytes();
    let keys: Vec<_> = (0..10_000_000).map(|number| format!("photos/{number:08}.jpg")).collect();
    let (listed, began) = (peak_kilobytes(), Instant::now());
    let pool = Pool::builder().workers(WORKERS).build(Source(String::len))?;
    let mut loader = Loader::builder(pool, Order::new(keys).shuffle(1)).batch_size(32).start()?;
    loader.epoch().next().transpose()?;
    report("ten million keys, seconds to the first batch", began.elapsed().as_secs_f64(), 1.0);
    if let (Some(before), Some(listed), Some(started)) = (before, listed, peak_kilobytes()) {
        report(
            "ten million keys, copies of the list",
            (started - before) / (listed - before),
            1.05,
        );
    }
    Ok(())
}

/// Linux only.
fn peak_kilobytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// The workers make a batch in about 10 ms, and the consumer uses one in 20. Epochs are short, so
/// that a stall at the boundary would show.
fn slow_consumer() -> Outcome<()> {
    let source = Source(|_: &u64| sleep(Duration::from_micros(600)));
    let pool = Pool::builder().workers(WORKERS).build(source)?;
    let mut loader = Loader::builder(pool, Order::range(320).shuffle(1)).batch_size(32).start()?;
    let (mut first_batch, mut working) = (None, Duration::ZERO);
    for batch in (0..20).flat_map(|_| loader.epoch()) {
        batch?;
        let began = Instant::now();
        first_batch.get_or_insert(began);
        sleep(Duration::from_millis(20));
        working += began.elapsed();
    }
    let elapsed = first_batch.ok_or("no batch came")?.elapsed();
    report("slow consumer, share of time waiting", 1.0 - working.div_duration_f64(elapsed), 0.01);
    Ok(())
}

fn overhead() -> Outcome<()> {
    for (workers, batch_size) in [(WORKERS, 1), (WORKERS, 32), (WORKERS, 256), (0, 1), (0, 32)] {
        let pool = Pool::builder().workers(workers).build(Source(|&key: &u64| key))?;
        let ours = microseconds_per_item(pool, batch_size, 10_000 * batch_size as u64)?;
        println!("no-op source, {workers} workers, batches of {batch_size}: {ours:.3} µs an item");
        for (collate, theirs) in ["default", "no"].iter().zip(pytorch(workers, batch_size)?) {
            report(
                &format!("  over PyTorch's {theirs:.3} with {collate} collate"),
                ours / theirs,
                0.1,
            );
        }
    }
    Ok(())
}

fn processes() -> Outcome<()> {
    let mut program = Command::new(std::env::current_exe()?);
    program.arg(CHILD);
    let children =
        Pool::builder().workers(WORKERS).build(ProcessSource::<u64, ByteBuf>::new(program))?;
    let in_children = microseconds_per_item(children, 1, 2000)?;
    let on_threads =
        microseconds_per_item(Pool::builder().workers(WORKERS).build(large_items())?, 1, 2000)?;
    println!(
        "items of {ITEM_BYTES} bytes: {in_children:.0} µs each from processes, {on_threads:.0} from threads"
    );
    Ok(())
}

/// The best of three epochs, after one to warm up.
fn microseconds_per_item<L: Load<Key = u64>>(
    pool: Pool<L>,
    batch_size: usize,
    keys: u64,
) -> Outcome<f64> {
    let mut loader =
        Loader::builder(pool, Order::range(keys).shuffle(1)).batch_size(batch_size).start()?;
    let mut seconds = Vec::new();
    for _ in 0..4 {
        let began = Instant::now();
        loader.epoch().try_for_each(|batch| batch.map(drop))?;
        seconds.push(began.elapsed().as_secs_f64());
    }
    loader.close();
    if loader.stats().items != 4 * keys {
        return Err("some items failed".into());
    }
    Ok(seconds[1..].iter().copied().fold(f64::INFINITY, f64::min) / keys as f64 * 1e6)
}

fn pytorch(workers: usize, batch_size: usize) -> Outcome<Vec<f64>> {
    let python = std::env::var("PYTHON").unwrap_or("python3".into());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/loader.py");
    let numbers = [workers, batch_size, 1000 * batch_size].map(|number| number.to_string());
    let output = Command::new(&python).arg(script).args(numbers).output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{python} failed; set PYTHON to one that has torch: {said}").into());
    }
    Ok(String::from_utf8(output.stdout)?.lines().map(str::parse).collect::<Result<_, _>>()?)
}
