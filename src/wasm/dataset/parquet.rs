//! Decodes Parquet, in an instance that JavaScript replaces if the library panics.

use std::sync::Arc;

use js_sys::{Array, Uint8Array};
use serde_json::json;
use wasm_bindgen::prelude::*;

use super::job::Job;
use super::parse;
use crate::dataset::Host;
use crate::dataset::parquet::decode::{Footer, KEPT_FOOTERS, panicked, table};
use crate::dataset::parquet::recent::Recent;
use crate::dataset::parquet::{KEPT_GROUPS, RowGroup};
use crate::dataset::relay::{PackedRow, Relay};
use crate::wasm::to_json;
use crate::{Fault, Stage, StoredFile};

static FOOTERS: Recent<StoredFile, Footer> = Recent::new(KEPT_FOOTERS, |_| 0);

/// How many row groups to keep, and the fault that a panic stands for, as JSON.
#[wasm_bindgen(js_name = parquetRules)]
pub fn parquet_rules() -> String {
    json!({ "keptGroups": KEPT_GROUPS, "panicked": panicked() }).to_string()
}

/// The job gives a list of one: the JSON that answers `Ask::Layout`.
#[wasm_bindgen(js_name = parquetLayout)]
pub fn parquet_layout(file: String) -> Job {
    Job::new(async move |host| {
        let layout = footer(&host, &parse(&file)?).await?.layout();
        Ok(Array::of1(&to_json(&layout).into()))
    })
}

/// The job gives each row of the group as a [`PackedRow`], outside this instance's memory.
#[wasm_bindgen(js_name = parquetRows)]
pub fn parquet_rows(group: String) -> Job {
    Job::new(async move |host| {
        let group: RowGroup = parse(&group)?;
        let (footer, mut pieces) = (footer(&host, &group.file).await?, Vec::new());
        let ranges = footer.ranges(&group)?;
        let read = async |at: usize| host.read(&group.file, ranges[at].clone()).await;
        for (range, bytes) in ranges.iter().zip(host.together(ranges.len(), read).await) {
            pieces.push((range.start, bytes?.into()));
        }
        let rows = Array::new();
        for (cell, json) in footer.unpack(&group, &pieces)? {
            let row: PackedRow<'_> = (cell.map(|bytes| serde_bytes::Bytes::new(bytes)), &json);
            let row = postcard::to_stdvec(&row).map_err(|why| Fault::new(Stage::Read, why))?;
            rows.push(&Uint8Array::from(&row[..]));
        }
        Ok(rows)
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
    FOOTERS.get(file, || footer)
}
