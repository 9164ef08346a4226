//! The machine as JavaScript offers it to the rules that find a recipe.

use std::path::Path;

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;

use super::fault_from;
use crate::store::Host;
use crate::store::host::{Credentials, Found, Get};
use crate::store::hub::cache::Entry;
use crate::store::reply::Reply;
use crate::{Error, Fault, Stage};

#[wasm_bindgen]
extern "C" {
    /// `Machine` of src/js/bindings.d.ts. In place of a result, a method may give a fault's JSON.
    pub type Machine;

    #[wasm_bindgen(method)]
    fn variable(this: &Machine, name: &str) -> Option<String>;
    #[wasm_bindgen(method)]
    fn decode(this: &Machine, bytes: &[u8]) -> Option<String>;
    #[wasm_bindgen(method, js_name = isFolder)]
    fn is_folder(this: &Machine, path: &str) -> Option<bool>;
    #[wasm_bindgen(method, js_name = read)]
    fn read_file(this: &Machine, path: &str) -> JsValue;
    #[wasm_bindgen(method, js_name = get)]
    fn fetch(
        this: &Machine,
        method: &str,
        url: &str,
        callers: bool,
        token: Option<&str>,
        patient: bool,
    ) -> JsValue;
    #[wasm_bindgen(method, js_name = keep)]
    fn write(this: &Machine, path: &str, bytes: &[u8], target: Option<&str>);
}

fn unless_fault<T: JsCast>(answer: JsValue) -> Result<T, Fault> {
    answer.as_string().map_or_else(|| Ok(answer.unchecked_into()), |json| Err(fault_from(&json)))
}

impl Host for Machine {
    fn var(&self, name: &str) -> Option<String> {
        self.variable(name)
    }

    fn text(&self, bytes: &[u8]) -> Result<String, Error> {
        self.decode(bytes).ok_or_else(|| Error::Io("not UTF-8 or UTF-16 text".into()))
    }

    fn exists(&mut self, path: &Path) -> Option<Found> {
        let is_folder = self.is_folder(&path.to_string_lossy())?;
        Some(if is_folder { Found::Folder } else { Found::Other })
    }

    fn read(&mut self, path: &Path) -> Result<Vec<u8>, Fault> {
        Ok(unless_fault::<Uint8Array>(self.read_file(&path.to_string_lossy()))?.to_vec())
    }

    fn get(&mut self, request: Get<'_>) -> Result<(Reply, Vec<u8>), Fault> {
        let Get { url, head, credentials, patient } = request;
        let method = if head { "HEAD" } else { "GET" };
        let token = if let Credentials::Bearer(token) = credentials { Some(token) } else { None };
        let callers = credentials == Credentials::Callers;
        let answer: Array = unless_fault(self.fetch(method, url, callers, token, patient))?;
        let reply = serde_json::from_str(&answer.get(0).as_string().unwrap_or_default());
        let reply = reply.map_err(|error| Fault::new(Stage::Read, error))?;
        Ok((reply, answer.get(1).unchecked_into::<Uint8Array>().to_vec()))
    }

    fn keep(&mut self, entry: Entry<'_>) {
        let (path, bytes, target) = match &entry {
            Entry::File { path, bytes } => (path, bytes, None),
            Entry::Link { path, target, bytes } => (path, bytes, target.to_str()),
        };
        self.write(&path.to_string_lossy(), bytes, target);
    }
}
