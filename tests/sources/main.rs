//! The built-in file sources: folder walks, image files, class folders and tar shards.
#![cfg(all(feature = "threads", unix))]

mod folders;
mod images;
mod shards;

use std::path::Path;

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
