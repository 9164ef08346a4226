//! A batch on its way to Python.

use patchfeed::{Failure, Fields, Info, TensorBatch};
use pyo3::prelude::*;
use serde::Serialize;

use crate::tensor::{Named, lend, own};

/// All of a batch but its tensors and infos.
#[derive(Default, Serialize)]
pub struct Report {
    pub keys: Vec<String>,
    pub indices: Vec<u64>,
    pub fields: Vec<Fields>,
    pub errors: Vec<Failure>,
    pub failed: Vec<u64>,
    pub epoch: u64,
    pub number: u64,
    /// What was left out or changed, as lines to show.
    pub notes: Vec<String>,
    /// What a transformers image processor returns as lists.
    pub lists: serde_json::Map<String, serde_json::Value>,
}

/// Its tensors, its targets, and as JSON its [`Report`] and its infos, which few callers read.
#[derive(IntoPyObject)]
pub struct Delivery(Named, Named, String, String);

impl Delivery {
    pub fn new(tensors: Named, report: &Report, infos: &[&Info]) -> Self {
        Self(tensors, Vec::new(), json(report), json(&infos))
    }
}

impl From<TensorBatch> for Delivery {
    fn from(batch: TensorBatch) -> Self {
        let TensorBatch { keys, indices, fields, errors, failed, epoch, number, notes, .. } = batch;
        let lists = Default::default();
        let report = Report { keys, indices, fields, errors, failed, epoch, number, notes, lists };
        Self(lend(batch.tensors), own(batch.targets), json(&report), json(&batch.infos))
    }
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}
