//! Decodes Parquet, in an instance that JavaScript replaces if the library panics.

use std::sync::Arc;

use js_sys::{Array, Uint8Array, Uint32Array};
use wasm_bindgen::prelude::*;

use super::job::Job;
use super::parse;
use crate::dataset::Host;
use crate::dataset::parquet::decode::{Footer, KEPT_FOOTERS, Source, panicked, table};
use crate::dataset::parquet::packed::garbled;
use crate::dataset::parquet::recent::{Recent, Usage};
use crate::dataset::parquet::{Means, RowGroup};
use crate::dataset::relay::Relay;
use crate::wasm::to_json;
use crate::{Fault, StoredFile};

static FOOTERS: Recent<StoredFile, Footer> = Recent::new(KEPT_FOOTERS);

/// The fault that a panic stands for, as JSON.
#[wasm_bindgen(js_name = parquetPanicked)]
pub fn parquet_panicked() -> String {
    to_json(&panicked())
}

/// See [`Usage`], whose methods these are. Its keys are row groups.
#[wasm_bindgen]
pub struct KeptGroups(Usage<String, ()>);

#[wasm_bindgen]
impl KeptGroups {
    /// With the room of a host that has a disk, or of a browser.
    #[wasm_bindgen(constructor)]
    pub fn new(has_disk: bool) -> KeptGroups {
        Self(Usage::new(Means::of(has_disk).room()))
    }

    /// Gives the keys that go.
    pub fn touch(&mut self, key: String) -> Vec<String> {
        self.0.touch(&key).1
    }

    /// The group is unpacked.
    pub fn weigh(&mut self, key: String, bytes: f64) {
        self.0.weigh(&key, bytes as u64);
    }

    /// The size from which a picture is left in its file.
    #[wasm_bindgen(js_name = leastLeft)]
    pub fn least_left(&self) -> usize {
        self.0.least_left()
    }
}

/// The job gives a list of one: the JSON that answers `Ask::Layout`.
#[wasm_bindgen(js_name = parquetLayout)]
pub fn parquet_layout(file: String) -> Job {
    Job::new(async move |host| {
        let layout = footer(&host, &parse(&file)?).await?.layout();
        Ok(Array::of1(&to_json(&layout).into()))
    })
}

/// The job gives the group's packed rows, outside this instance's memory, and where each starts.
#[wasm_bindgen(js_name = parquetRows)]
pub fn parquet_rows(group: String, least_left: usize) -> Job {
    Job::new(async move |host| {
        let group: RowGroup = parse(&group)?;
        let (footer, mut pieces) = (footer(&host, &group.file).await?, Vec::new());
        let ranges = footer.ranges(&group)?;
        let read = async |at: usize| host.read(&group.file, ranges[at].clone()).await;
        for (range, bytes) in ranges.iter().zip(host.together(ranges.len(), read).await) {
            pieces.push((range.start, bytes?.into()));
        }
        let least_left = host.has_on_disk(&group.file).await.then_some(least_left);
        let (mut rows, mut starts) = (Vec::new(), vec![0]);
        footer.unpack(&group, Source::of_pieces(pieces), least_left, |row| {
            postcard::to_io(&row, &mut rows).map_err(garbled)?;
            starts.push(rows.len() as u32);
            Ok(())
        })?;
        Ok(Array::of2(&Uint8Array::from(&rows[..]), &Uint32Array::from(&starts[..])))
    })
}

/// The job gives the JSON of each row's fields.
#[wasm_bindgen(js_name = parquetTable)]
pub fn parquet_table(file: String, bytes: Vec<u8>) -> Job {
    Job::new(async move |_| Ok(table(&parse(&file)?, bytes).await?))
}

async fn footer(host: &Relay, file: &StoredFile) -> Result<Arc<Footer>, Fault> {
    if let Some(known) = FOOTERS.find(file) {
        return known;
    }
    let footer = Footer::read(host, file).await;
    FOOTERS.get(file, || Ok((footer?, 1)))
}
