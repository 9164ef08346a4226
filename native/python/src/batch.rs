//! A batch on its way to Python.

use std::collections::BTreeMap;

use patchfeed::{Array, DType, Failure, Fields, Info, Span, TensorBatch};
use pyo3::prelude::*;
use serde::Serialize;

use crate::records::Records;
use crate::tensor::{Named, Tensor, lend, own};

/// All of a batch but its tensors and infos.
#[derive(Default, Serialize)]
pub struct Report {
    pub keys: Vec<String>,
    pub indices: Vec<u64>,
    pub fields: Vec<Fields>,
    pub picture_counts: Vec<usize>,
    pub token_counts: Vec<usize>,
    pub spans: Vec<Span>,
    pub errors: Vec<Failure>,
    pub failed: Vec<u64>,
    pub epoch: u64,
    pub number: u64,
    /// What was left out or changed, as lines to show.
    pub notes: Vec<String>,
    /// What a transformers image processor returns as lists.
    pub lists: serde_json::Map<String, serde_json::Value>,
}

type Parts = Vec<BTreeMap<String, Vec<u8>>>;

/// Its tensors, targets, repeats and parts; its [`Report`] as JSON; and its infos.
#[derive(IntoPyObject)]
pub struct Delivery(Named, Named, Tensor, Parts, String, Records);

impl Delivery {
    pub fn new(tensors: Named, report: &Report, infos: &[&Info]) -> Self {
        let samples = report.keys.len();
        let (repeats, parts) = (flags(&vec![false; samples]), vec![BTreeMap::new(); samples]);
        Self(
            tensors,
            Vec::new(),
            repeats,
            parts,
            json(report),
            Records(infos.iter().copied().cloned().collect()),
        )
    }

    pub fn with_targets(mut self, targets: Named) -> Self {
        self.1 = targets;
        self
    }
}

impl From<TensorBatch> for Delivery {
    fn from(batch: TensorBatch) -> Self {
        let report = Report {
            keys: batch.keys,
            indices: batch.indices,
            fields: batch.fields,
            picture_counts: batch.picture_counts,
            token_counts: batch.token_counts,
            spans: batch.spans,
            errors: batch.errors,
            failed: batch.failed,
            epoch: batch.epoch,
            number: batch.number,
            notes: batch.notes,
            lists: Default::default(),
        };
        let (tensors, targets) = (lend(batch.tensors), own(batch.targets));
        Self(
            tensors,
            targets,
            flags(&batch.repeats),
            batch.parts,
            json(&report),
            Records(batch.infos),
        )
    }
}

fn flags(flags: &[bool]) -> Tensor {
    let mut array = Array::zeros(DType::Bool, vec![flags.len()]);
    array.bytes_mut().iter_mut().zip(flags).for_each(|(byte, &flag)| *byte = flag.into());
    array.into()
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}
