//! A batch on its way to Python.

use patchfeed::{Failure, Fields};
use pyo3::prelude::*;
use serde::Serialize;

use crate::tensor::Tensor;

/// All of a batch but its tensors.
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

/// Its tensors, and its [`Report`] as JSON.
#[derive(IntoPyObject)]
pub struct Delivery(Vec<(String, Tensor)>, String);

impl Delivery {
    pub fn new(tensors: Vec<(String, Tensor)>, report: &Report) -> Self {
        Self(tensors, json(report))
    }
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}
