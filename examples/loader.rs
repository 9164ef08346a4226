//! A training loop over a source of one's own, stopped in mid-epoch and resumed.
//!
//! `cargo run --example loader`. Under `mpirun -n 2` or `torchrun`, each rank takes its share.

use patchfeed::{Draw, Error, Fault, Load, Loader, Order, Pool, Shard, Stage, WorkerInfo};

/// Parses each key as a number.
struct Numbers;

impl Load for Numbers {
    type Key = &'static str;
    type Item = f32;
    type State = ();

    fn start(&self, _: WorkerInfo) -> Result<(), Fault> {
        Ok(())
    }

    fn load(&self, (): &mut (), key: &&str, _: Draw) -> Result<f32, Fault> {
        key.parse().map_err(|error| Fault::new(Stage::Decode, error))
    }

    fn name(&self, key: &&str) -> String {
        key.to_string()
    }
}

fn main() -> Result<(), Error> {
    let keys = ["1", "2", "3", "four", "5", "6", "7", "8", "9", "10", "11", "12"];
    let shard = Shard::from_env()?;
    let order = Order::new(keys).shuffle(42).shard(shard);
    let pool = Pool::builder().build(Numbers)?;
    let builder = || {
        let sum = |items: Vec<f32>| items.iter().sum::<f32>();
        Loader::builder(pool.clone(), order.clone()).batch_size(3).collate(sum)
    };

    let mut loader = builder().start()?;
    let first = loader.epoch().next().transpose()?;
    let position = loader.position()?;
    loader.close();
    println!("rank {shard} stopped after {:?}, at {position:?}", first.map(|batch| batch.keys));

    let mut loader = builder().resume(position).start()?;
    for epoch in position.epoch..2 {
        for batch in loader.epoch() {
            let batch = batch?;
            println!("rank {shard}, epoch {epoch}: {:?} sum to {}", batch.keys, batch.items);
            batch.errors.iter().for_each(|failure| eprintln!("{failure}"));
        }
    }
    println!("rank {shard}: {:?}", loader.stats());
    Ok(())
}
