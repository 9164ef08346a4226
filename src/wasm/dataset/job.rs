//! A rule under way, whose questions JavaScript answers.

use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use super::{Thrown, parse, place};
use crate::StoredFile;
use crate::dataset::parquet::RowGroup;
use crate::dataset::relay::{Ask, Relay, Step, Task};
use crate::wasm::{fault_from, to_json};

/// See [`Task`].
#[wasm_bindgen]
pub struct Job(Task<Result<JsValue, Thrown>>);

impl Job {
    pub(super) fn new<T: Into<JsValue>>(
        rule: impl AsyncFnOnce(Relay) -> Result<T, Thrown> + 'static,
    ) -> Self {
        Self(Task::new(async |host| rule(host).await.map(T::into)))
    }
}

#[wasm_bindgen]
impl Job {
    /// The new questions as JSON or, once it is done, its result, which is never a string.
    pub fn step(&mut self) -> Result<JsValue, Thrown> {
        match self.0.step() {
            Step::Asks(asks) => {
                let asks = asks.iter().map(|(number, ask)| (number, spell(ask)));
                Ok(to_json(&Vec::from_iter(asks)).into())
            }
            Step::Done(result) => result,
        }
    }

    /// Answers a question.
    pub fn answer(&mut self, number: u32, json: &str, bytes: Vec<u8>) {
        self.0.answer(number, parse(json).map(|json| (json, bytes)));
    }

    /// Says why a question has no answer.
    pub fn fail(&mut self, number: u32, fault: &str) {
        self.0.answer(number, Err(fault_from(fault)));
    }
}

fn spell(ask: &Ask) -> Value {
    let stored =
        |file: &StoredFile| json!({ "place": place(file.location()), "version": file.version() });
    match ask {
        Ask::Open(file) => json!(["open", place(file)]),
        Ask::Read(file, range) => json!(["read", stored(file), range.start, range.end]),
        Ask::ReadWhole(file, max_bytes) => json!(["readWhole", place(file), max_bytes]),
        Ask::List(folder) => json!(["list", place(folder)]),
        Ask::Node(path) => json!(["node", path.to_string_lossy()]),
        Ask::Entries(path) => json!(["entries", path.to_string_lossy()]),
        Ask::Resolve(path) => json!(["resolve", path.to_string_lossy()]),
        Ask::Layout(file) => json!(["layout", stored(file)]),
        Ask::Peek { file, group, column, rows } => {
            json!(["peek", stored(file), group, column, rows])
        }
        Ask::Row(RowGroup { file, number, picture, fields, .. }, row) => {
            json!(["row", stored(file), number, picture, fields, row])
        }
    }
}
