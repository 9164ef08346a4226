//! The built-in file sources: folder walks, image files, class folders and tar shards.
#![cfg(all(feature = "threads", unix))]

mod feed;
mod folders;
mod gzipped;
mod images;
mod lists;
mod members;
mod mix;
mod named;
mod parts;
mod patterns;
mod row_groups;
mod several;
mod shards;
mod tables;
mod zips;

use std::path::Path;

use patchfeed::{Dataset, Failure, Images, Loaded, Pool, Recipe, Samples};

/// A flat grey picture that the default recipe leaves as it is, so that `level` tells which it is.
fn picture(level: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let encoder = png::Encoder::new(&mut bytes, 16, 16);
    encoder.write_header().unwrap().write_image_data(&[level; 256]).unwrap();
    bytes
}

fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

fn tar<'a>(members: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.as_ref().len() as u64);
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_cksum();
        archive.append(&header, bytes.as_ref()).unwrap();
    }
    archive.into_inner().unwrap()
}

/// The keys, without `root`.
fn keys(dataset: &Dataset, root: &Path) -> Vec<String> {
    let root = format!("{}/", root.display());
    (0..dataset.len()).map(|index| dataset.sample(index).key().replace(&root, "")).collect()
}

fn load(input: &Path) -> Vec<Result<Loaded, Failure>> {
    load_dataset(&Dataset::open([input]).unwrap())
}

fn load_dataset(dataset: &Dataset) -> Vec<Result<Loaded, Failure>> {
    let source = Samples::new(Images::new(Recipe::jtp3()));
    let pool = Pool::builder().workers(2).build(source).unwrap();
    pool.load((0..dataset.len()).map(|index| dataset.sample(index)))
}
