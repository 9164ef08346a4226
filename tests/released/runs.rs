//! Runs that the release and today's code both make, in names that the release documents.

use patchfeed::{
    Draw, Fault, Load, Loader, Order, Pool, Position, Preprocessor, Recipe, Shard, Weights,
    WorkerInfo,
};

pub const ORDERS: [&str; 6] = ["plain", "shuffled", "sharded", "weighted", "sampler", "batches"];

struct Draws;

impl Load for Draws {
    type Key = u64;
    type Item = Draw;
    type State = ();

    fn start(&self, _: WorkerInfo) -> Result<(), Fault> {
        Ok(())
    }

    fn load(&self, (): &mut (), _: &u64, draw: Draw) -> Result<Draw, Fault> {
        Ok(draw)
    }

    fn name(&self, key: &u64) -> String {
        key.to_string()
    }
}

/// Takes `count` batches of an order. Gives their keys with what they drew, and the position then.
pub fn run(order: &str, from: Option<Position>, count: usize) -> (Vec<String>, Position) {
    let all = Order::range(23);
    let weights = Weights::with_replacement((1..=23).map(f64::from).collect(), 17).unwrap();
    let batch_size = (order != "batches").then_some(3);
    let order = match order {
        "plain" => all,
        "shuffled" => all.shuffle(42),
        "sharded" => all.shuffle(7).shard(Shard::new(1, 2).unwrap()),
        "weighted" => all.seed(9).weighted(weights),
        "sampler" => all.seed(1).sampler(|_, epoch| (epoch..23).rev().collect()),
        "batches" => {
            all.batch_sampler(|_, epoch| (1..7).map(|end| (epoch..epoch + end).collect()).collect())
        }
        _ => panic!("no order is named {order}"),
    };
    let mut builder = Loader::builder(Pool::builder().workers(0).build(Draws).unwrap(), order);
    if let Some(size) = batch_size {
        builder = builder.batch_size(size);
    }
    if let Some(position) = from {
        builder = builder.resume(position);
    }
    let mut loader = builder.start().unwrap();
    let mut batches = Vec::new();
    while batches.len() < count {
        for batch in loader.epoch().take(count - batches.len()).map(Result::unwrap) {
            let draws: Vec<_> = batch.items.iter().map(|d| (d.seed, d.epoch, d.index)).collect();
            batches.push(format!("{:?} {draws:?}", batch.keys));
        }
    }
    (batches, loader.position().unwrap())
}

/// The names, shapes and FNV-1a hashes of the tensors that a recipe gives for a picture.
pub fn tensors(recipe: Recipe, picture: &str) -> Vec<String> {
    let bytes = std::fs::read(format!("samples/{picture}")).unwrap();
    let mut preprocessor = Preprocessor::new(recipe);
    let draw = Draw { seed: 42, epoch: 1, index: bytes.len() as u64 };
    let tensors = preprocessor.prepare(&bytes, draw).unwrap().run().unwrap().tensors();
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let described = tensors.iter().map(|(name, array)| {
        let hash = array.bytes().iter().fold(0xcbf2_9ce4_8422_2325, step);
        format!("{name} {} {:?} {hash:016x}", array.dtype(), array.shape())
    });
    described.collect()
}
