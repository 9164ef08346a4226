//! A rule under way, whose questions JavaScript answers.

use std::collections::HashMap;

use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use super::{Thrown, parse, place};
use crate::StoredFile;
use crate::dataset::relay::{Ask, Relay, Step, Task};
use crate::wasm::{fault_from, to_json};

/// A [`Task`], and the bytes that go with its questions.
#[wasm_bindgen]
pub struct Job(Task<Result<JsValue, Thrown>>, HashMap<u32, Vec<u8>>);

impl Job {
    pub(super) fn new<T: Into<JsValue>>(
        rule: impl AsyncFnOnce(Relay) -> Result<T, Thrown> + 'static,
    ) -> Self {
        Self(Task::new(async |host| rule(host).await.map(T::into)), HashMap::new())
    }
}

#[wasm_bindgen]
impl Job {
    /// The new questions as JSON or, once it is done, its result, which is never a string.
    pub fn step(&mut self) -> Result<JsValue, Thrown> {
        match self.0.step() {
            Step::Asks(asks) => {
                let spelled =
                    Vec::from_iter(asks.iter().map(|(number, ask)| (*number, spell(ask))));
                for (number, ask) in asks {
                    if let Ask::Keep(bytes) | Ask::Table(_, bytes) | Ask::Disk(_, Some(bytes)) = ask
                    {
                        self.1.insert(number, bytes);
                    }
                }
                Ok(to_json(&spelled).into())
            }
            Step::Done(result) => result,
        }
    }

    /// The bytes that go with a question, if any do.
    #[wasm_bindgen(js_name = takeBytes)]
    pub fn take_bytes(&mut self, number: u32) -> Option<Vec<u8>> {
        self.1.remove(&number)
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
        Ask::Keep(_) => json!(["keep"]),
        Ask::Kept(range) => json!(["kept", range.start, range.end]),
        Ask::Layout(file) => json!(["layout", to_json(file)]),
        Ask::Rows(group, rows) => json!(["rows", to_json(group), rows.start, rows.end]),
        Ask::Table(file, _) => json!(["table", to_json(file)]),
        Ask::Disk(question, _) => question.clone(),
    }
}
