//! Turns a folder of pictures into batches of tensors: `cargo run --release --example folder -- samples`.

use std::error::Error;

use patchfeed::{Images, Loader, Order, Padding, Pool, Recipe, walk};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).ok_or("usage: folder FOLDER")?;
    let readable = walk(folder).filter_map(|found| found.inspect_err(|e| eprintln!("{e}")).ok());
    let order = Order::new(readable);

    let recipe = Recipe::jtp3();
    let pool = Pool::builder().build(Images::new(recipe.clone()))?;
    let mut loader = Loader::builder(pool, order).batch_size(8).epochs(1).start()?;
    for batch in loader.epoch() {
        let batch = batch?;
        let tensors = recipe.collate(&batch.items, Padding::Budget)?;
        println!("batch {}: patches {:?}", batch.number, tensors["patches"].shape());
        for (path, item) in batch.keys.iter().zip(&batch.items) {
            println!("  {}: {} to {}", path.display(), item.info().source, item.size());
        }
        for failure in &batch.errors {
            eprintln!("{failure}");
        }
    }
    Ok(())
}
