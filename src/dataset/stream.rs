//! The shards of a stream, which are found by name and opened later.

use super::{Place, Sample, Sink, Unopened};
use crate::Error;

/// Takes the shards that a lister names, unopened.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names(pub Vec<Unopened>);

impl Sink for Names {
    const OPENS_SHARDS: bool = false;

    fn push(&mut self, first: Sample, _: u64) -> Result<(), Error> {
        match (Unopened::of(&first), &first.place) {
            (Some(shard), _) => self.0.push(shard),
            (_, Place::Failed(failure)) => return Err(Error::Io(failure.to_string())),
            _ => {
                let why = format!("{} is not a tar, zip or Parquet file, or a table", first.key());
                return Err(Error::Invalid(why));
            }
        }
        Ok(())
    }

    fn len(&self) -> u64 {
        self.0.len() as u64
    }
}

impl Names {
    /// A digest of each shard's name and that of its folder, so that the data may move.
    pub fn digest(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for shard in &self.0 {
            let key = shard.file.to_string();
            let path = if shard.file.as_url().is_some() { key.split('?').next() } else { None };
            let names = path.unwrap_or(&key).rsplit(['/', '\\']).take(2);
            names.for_each(|name| hasher.update(format!("{name}/").as_bytes()));
        }
        hasher.finalize()
    }
}
