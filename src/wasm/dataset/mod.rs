//! The second module, which src/js/dataset loads on first use: the rules of datasets and stores.
//!
//! src/js/dataset/bindings.d.ts declares the same interface. A fault is thrown as its JSON.

mod audit;
mod feed;
mod gauge;
mod job;
mod listing;
mod pack;
mod parquet;
mod store;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use super::fault_json;
use crate::{Fault, Location, Stage};

impl From<Fault> for Thrown {
    fn from(fault: Fault) -> Self {
        Self(fault_json(fault).into())
    }
}

impl From<crate::Error> for Thrown {
    fn from(error: crate::Error) -> Self {
        let thrown = js_sys::Error::new(&error.to_string());
        if let crate::Error::Unchosen(choices) = error {
            let choices =
                json!({ "choices": { "option": choices.option, "among": choices.among } });
            js_sys::Object::assign(&thrown, listing::value(&choices).unchecked_ref());
        }
        Self(thrown.into())
    }
}

impl From<Thrown> for JsValue {
    fn from(thrown: Thrown) -> Self {
        thrown.0
    }
}

/// One sample's fault, or the error of the whole job.
pub struct Thrown(JsValue);

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Fault> {
    serde_json::from_str(json).map_err(|error| Fault::new(Stage::Read, error))
}

fn place(location: &Location) -> Value {
    match location.as_path() {
        Some(path) => json!({ "path": path.to_string_lossy() }),
        None => json!({ "url": location.as_url(), "trusted": location.is_trusted() }),
    }
}
