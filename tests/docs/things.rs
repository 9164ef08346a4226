//! What the pages take for granted: files, and sources of the reader's own.

use std::fs;
use std::path::{Path, PathBuf};

use patchfeed::{Draw, Fault, Load, Shard, Stream, WorkerInfo};

use crate::Outcome;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples");

/// A worker process runs its example's set-up again, and must leave the files alone.
pub fn file(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Outcome {
    let path = Path::new(".").join(path);
    if !path.exists() {
        fs::create_dir_all(path.parent().ok_or("no folder")?)?;
        fs::write(path, bytes)?;
    }
    Ok(())
}

pub fn photo() -> Outcome<Vec<u8>> {
    Ok(fs::read(Path::new(SAMPLES).join("planet.jpg"))?)
}

/// Copies the project's pictures to `folder`.
pub fn pictures(folder: impl AsRef<Path>) -> Outcome {
    for entry in fs::read_dir(SAMPLES)? {
        let entry = entry?;
        file(folder.as_ref().join(entry.file_name()), fs::read(entry.path())?)?;
    }
    Ok(())
}

/// A WebDataset shard of two labelled pictures.
pub fn shard(path: &str) -> Outcome {
    let mut archive = tar::Builder::new(Vec::new());
    let (photo, label) = (photo()?, b"7".to_vec());
    for (name, bytes) in
        [("0.cls", &label), ("0.jpg", &photo), ("1.cls", &label), ("1.jpg", &photo)]
    {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..])?;
    }
    file(path, archive.into_inner()?)
}

/// A model's folder, with this image processor at its defaults. Under `hub/`, it is on the hub.
pub fn model(folder: &str, processor: &str) -> Outcome {
    let config = serde_json::json!({"image_processor_type": processor});
    file(format!("{folder}/preprocessor_config.json"), config.to_string())
}

/// Arrays of (1, L, 1280), by these names.
#[cfg(feature = "hdf5")]
pub fn embeddings(path: &str, names: &[&str]) -> Outcome {
    let file = hdf5::File::create(path)?;
    for (length, name) in (3..).zip(names) {
        let dataset = file.new_dataset::<f32>().shape([1, length, 1280]).create(*name)?;
        dataset.write_raw(&vec![0.5; length * 1280])?;
    }
    Ok(())
}

/// A stream of a shard's lines of a file.
pub struct Lines {
    lines: Vec<String>,
    next: usize,
}

impl Lines {
    pub fn open(path: &str, shard: Shard) -> Result<Self, Fault> {
        let text = fs::read_to_string(path)?;
        let own = (0..).zip(text.lines()).filter(|(number, _)| shard.takes(*number));
        Ok(Self { lines: own.map(|(_, line)| line.into()).collect(), next: 0 })
    }
}

impl Stream for Lines {
    type Item = String;

    fn begin(&mut self, _: u64) -> Result<(), Fault> {
        self.next = 0;
        Ok(())
    }

    fn next(&mut self) -> Option<(String, Result<String, Fault>)> {
        let line = self.lines.get(self.next)?.clone();
        self.next += 1;
        Some((self.next.to_string(), Ok(line)))
    }
}

/// A source of files' lengths.
pub struct MySource;
pub type MyItem = u64;

impl MySource {
    pub fn new() -> Self {
        Self
    }
}

impl Load for MySource {
    type Key = PathBuf;
    type Item = MyItem;
    type State = ();

    fn start(&self, _: WorkerInfo) -> Result<(), Fault> {
        Ok(())
    }

    fn load(&self, (): &mut (), path: &PathBuf, _: Draw) -> Result<MyItem, Fault> {
        Ok(fs::metadata(path)?.len())
    }

    fn name(&self, path: &PathBuf) -> String {
        patchfeed::path_key(path)
    }
}
